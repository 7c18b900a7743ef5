#include "lib/doctor/read/packages/installation.h"

#include <cstddef>
#include <deque>
#include <iterator>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "isaprobe/version.h"
#include "lib/core/elf/image_paths.h"
#include "lib/core/elf/library_search.h"
#include "lib/core/session/session.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/files.h"
#include "lib/core/system/process.h"
#include "lib/core/system/programs.h"
#include "lib/core/system/python.h"
#include "lib/core/system/search.h"
#include "lib/doctor/read/binaries/strings.h"
#include "lib/doctor/read/loader/process.h"
#include "lib/doctor/read/python/conda.h"
#include "lib/doctor/read/python/distributions.h"
#include "lib/doctor/read/python/import_path.h"
#include "lib/doctor/read/python/import_trace.h"
#include "lib/doctor/read/python/source.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/requirement.h"

namespace isaprobe::internal {
namespace {

// Some requirements are only for the first fixes of a release, so its third number matters.
std::optional<Version> FullVersionOf(const PythonEnvironment& python) {
  if (!python.version || python.interpreter.empty()) return python.version;
  const std::string release = python.version->ToString();
  for (const std::string& file :
       {JoinPath(DirName(DirName(RealPath(python.interpreter))),
                 absl::StrCat("include/python", release, "/patchlevel.h")),
        JoinPath(DirName(DirName(python.interpreter)), "pyvenv.cfg")}) {
    const std::optional<Version> full =
        FirstVersion(ReadFile(file).value_or(""),
                     R"((?:PY_VERSION\s+"|(?m)^version(?:_info)? *= *)(\d\.\d{1,2}\.\d{1,3}))");
    if (full && Release(*full) == *python.version) return full;
  }
  return python.version;
}

std::size_t Mismatches(const Distribution& package) {
  return absl::c_count_if(package.compiled,
                          [](const ListedFile& file) { return Stat(file.path).size != file.size; });
}

}  // namespace

Installation::Installation(Session& session, Search& search)
    : session_(session),
      search_(search),
      path_(ReadImportPath(session.Python(), search)),
      distributions_(FindDistributions(path_)),
      markers_{FullVersionOf(session.Python()), session.inventory().host.machine},
      libraries_(search, LibrarySearch::Relative::kFollowed) {
  for (const std::string& site : path_.folders) {
    for (const char* pattern : {"nvidia/*/lib", "nvidia/cuda_nvcc/nvvm/lib64", "cusparselt/lib",
                                "_rocm_sdk_*/lib", "_rocm_sdk_*/lib/rocm_sysdeps/lib"}) {
      absl::c_copy(Glob(site, pattern), std::back_inserter(wheel_folders_));
    }
  }
  if (const std::string& python = session.Python().interpreter; !python.empty()) {
    conda_ = ReadCondaRecords(DirName(DirName(python)), distributions_);
  }
  Choose();
}

Installation::Installation(Session& session, Search& search, std::deque<Distribution> distributions)
    : session_(session),
      search_(search),
      distributions_(std::move(distributions)),
      markers_{session.inventory().host.python, session.inventory().host.machine},
      libraries_(search) {
  Choose();
}

// Of several releases of one package, those in later folders are hidden. An upgrade that was cut
// short leaves two in one folder, and then the files say which one won.
void Installation::Choose() {
  for (Distribution& package : distributions_) {
    Distribution*& known = chosen_[package.name];
    if (known == nullptr || (known->folder == package.folder &&
                             (!known->fault.ok() || Mismatches(package) < Mismatches(*known)))) {
      known = &package;
    }
  }
}

Distribution* Installation::Find(const std::string& name) const {
  const auto found = chosen_.find(name);
  return found != chosen_.end() ? found->second : nullptr;
}

std::set<std::string> Installation::RequiredBy(const Package& package, bool any_extra) const {
  return internal::RequiredBy(package, any_extra, markers_,
                              [&](const std::string& name) { return Find(name); });
}

bool Installation::LacksPythonHeaders() const {
  // A venv has no headers of its own, and takes those of the Python that made it.
  const PythonEnvironment& python = session_.Python();
  if (!python.version || !Stat(python.interpreter).is_file) return false;
  const std::string pattern =
      absl::StrCat("include/python", python.version->ToString(), "*/Python.h");
  const std::string prefix = DirName(DirName(RealPath(python.interpreter)));
  // A wrapper, or a copy of the interpreter, has its files in a place that we may not know.
  const bool is_its_home = !Glob(prefix, "lib*/python3*/os.py").empty();
  return is_its_home && Glob(prefix, pattern).empty();
}

std::string Installation::WheelCopy(const std::string& name) const {
  return FirstFileIn(wheel_folders_, name);
}

std::string Installation::NumberedWheelCopy(const std::string& name) const {
  for (const std::string& folder : wheel_folders_) {
    const std::vector<std::string> found = Glob(folder, name + ".[0-9]*");
    if (!found.empty()) return found[0];
  }
  return "";
}

Process Installation::NewProcess() {
  if (!started_) {
    const std::string& python = session_.Python().interpreter;
    started_.emplace(libraries_, python.empty() ? "" : RealPath(FollowLinks(python, search_)),
                     MachineName());
  }
  return *started_;
}

const TellingStrings& Installation::StringsOf(const std::string& library) {
  const auto [entry, is_new] = strings_.try_emplace(library);
  if (is_new) entry->second = ReadTellingStrings(FollowLinks(library, search_));
  return entry->second;
}

const std::vector<std::string>& Installation::EntryModules(const Distribution& package) {
  const auto [known, is_new] = entry_modules_.try_emplace(&package);
  std::vector<std::string>& entries = known->second;
  if (!is_new) return entries;
  for (const std::string& root : package.roots) {
    const std::size_t before = entries.size();
    if (path_.FindModule(root).path.empty()) {
      // A namespace, such as `nvidia`, is shared with other packages.
      const std::string start = JoinPath(package.folder, root) + "/";
      package.ForEachFile([&](const ListedFile& file) {
        absl::string_view inside = file.path;
        if (absl::ConsumePrefix(&inside, start) && absl::ConsumeSuffix(&inside, "/__init__.py") &&
            !absl::StrContains(inside, '/')) {
          entries.push_back(absl::StrCat(root, ".", inside));
        }
      });
    }
    if (entries.size() == before) entries.push_back(root);
  }
  return entries;
}

ImportTrace& Installation::TraceOf(const Distribution& package) {
  const auto [entry, is_new] = traces_.try_emplace(&package, path_, package.roots);
  if (!is_new) return entry->second;
  const std::vector<std::string>& modules = EntryModules(package);
  // Of several, the one that is named as the package is surely imported, and the rest may be.
  const auto is_main = [&](const std::string& module) {
    return modules.size() == 1 ||
           absl::StartsWith(package.name + "-", NormalPackageName(module) + "-");
  };
  for (const std::string& module : modules) {
    if (is_main(module)) entry->second.Import(module, Statement::Runs::kAlways);
  }
  for (const std::string& module : modules) entry->second.Import(module, Statement::Runs::kMaybe);
  return entry->second;
}

void Installation::AddBareModule(const std::string& name, const std::string& version,
                                 const std::string& folder) {
  Distribution& bare =
      distributions_.emplace_back(Distribution{{name, version, DirName(folder), "pip"}});
  bare.roots = {BaseName(folder)};
  SearchModules(path_, bare);
  chosen_[name] = &bare;
}

}  // namespace isaprobe::internal
