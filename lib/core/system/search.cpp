#include "lib/core/system/search.h"

#include <cerrno>
#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/system/files.h"
#include "lib/core/system/process.h"
#include "lib/core/system/run_tools.h"

namespace isaprobe::internal {

Search::Search(const Options& options)
    : environment_(options.environment ? *options.environment : ProcessEnvironment()),
      sysroot_(AbsolutePath(options.sysroot)),
      own_environment_(options.environment.has_value()),
      had_path_(environment_.count("PATH") > 0) {
  if (options.python.empty()) return;
  // The active environment's tools would not be there for the one that was named.
  const std::string prefix = PythonPrefix(options.python);
  std::vector<std::string> path = AbsoluteEntries(environment_["PATH"]);
  for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const auto active = environment_.extract(name)) {
      path = Without(path, {JoinPath(active.mapped(), "bin")});
    }
  }
  path.insert(path.begin(), JoinPath(prefix, "bin"));
  environment_["PATH"] = absl::StrJoin(path, ":");
  if (Stat(JoinPath(prefix, "conda-meta")).is_folder) environment_["CONDA_PREFIX"] = prefix;
}

std::string PythonPrefix(const std::string& named) {
  const std::string path = JoinPath(AbsolutePath(named), "");
  return Stat(path).is_folder ? path : DirName(DirName(path));
}

std::optional<std::string> Search::Variable(const std::string& name) {
  const auto entry = environment_.find(name);
  if (entry == environment_.end()) return std::nullopt;
  read_.insert(*entry);
  return entry->second;
}

std::vector<Place> Search::Folders(const std::string& name) {
  std::vector<Place> places;
  // Stray space comes from job scripts saved with CRLF.
  const std::string value(absl::StripAsciiWhitespace(Variable(name).value_or("")));
  // In a variable that is no search path, a colon may be part of the one name.
  constexpr absl::string_view kSearchPaths[] = {"PATH", "LD_LIBRARY_PATH", "PYTHONPATH",
                                                "CMAKE_PREFIX_PATH"};
  const bool whole = absl::StrContains(value, ':') && value[0] == '/' &&
                     !absl::c_linear_search(kSearchPaths, name) && Stat(value).Exists();
  for (const std::string& folder : whole ? std::vector{value} : AbsoluteEntries(value)) {
    places.push_back({JoinPath(folder, ""), Origin::Variable(name)});
  }
  return places;
}

Search Search::With(const std::string& name, const std::string& value) const {
  Search copy = *this;
  copy.environment_[name] = value;
  if (value.empty()) copy.environment_.erase(name);
  return copy;
}

std::string Search::System(absl::string_view path) const { return JoinPath(sysroot_, path); }

FileInfo Search::Look(const std::string& path) {
  const FileInfo info = Stat(path);
  const bool plain = info.Exists() || info.error == ENOENT || info.error == ENOTDIR;
  log_.push_back(plain ? path : absl::StrCat(path, " (", ErrorText(info.error), ")"));
  return info;
}

std::vector<std::string> Search::Find(const std::string& base, absl::string_view pattern) {
  log_.push_back(JoinPath(base, pattern));
  return Glob(base, pattern);
}

void Search::Collect(const Place& base, absl::string_view pattern, std::vector<Place>& places) {
  for (std::string& path : Find(base.path, pattern)) {
    places.push_back({std::move(path), base.origin});
  }
}

std::vector<Place> Search::PackagePrefixes() {
  std::vector<Place> places = Folders("CONDA_PREFIX");
  for (const Place& spack : Folders("SPACK_ENV")) Collect(spack, ".spack-env/view", places);
  for (Place& prefix : Folders("CMAKE_PREFIX_PATH")) places.push_back(std::move(prefix));
  for (const Place& home : Folders("HOME")) {
    Collect({home.path, Origin::Kind::kNixProfile}, ".nix-profile", places);
  }
  Collect({System("/run"), Origin::Kind::kNixProfile}, "current-system/sw", places);
  return places;
}

std::vector<Place> Search::SpackInstalls(absl::string_view package) {
  std::vector<Place> places;
  for (const Place& spack : Folders("SPACK_ROOT")) {
    // Before Spack 1.0 the compiler had a level of its own.
    for (const char* levels : {"opt/spack/*/", "opt/spack/*/*/"}) {
      Collect({spack.path, Origin::Kind::kSpack}, absl::StrCat(levels, package, "-[0-9]*"), places);
    }
  }
  return places;
}

std::vector<Place> DistinctFolders(const std::vector<Place>& places, Search& search) {
  std::vector<Place> distinct;
  std::set<FileId> seen;
  for (const Place& place : places) {
    const FileInfo info = search.Look(place.path);
    if (info.is_folder && seen.insert(info.id).second) distinct.push_back(place);
  }
  return distinct;
}

bool MayBeWrapper(const std::string& path) {
  return ReadRange(path, 0, 4) != "\177ELF" ||
         !absl::StartsWith(BaseName(RealPath(path)), BaseName(path));
}

}  // namespace isaprobe::internal
