#include "lib/frameworks/libraries.h"

#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/environment/vendor_libraries.h"
#include "lib/model/codes.h"
#include "lib/support/containers.h"
#include "lib/support/paths.h"
#include "lib/support/shell.h"
#include "lib/support/unicode.h"
#include "lib/verdicts/judgement.h"
#include "lib/verdicts/load_findings.h"

namespace isaprobe::internal {

LibraryLoad::LibraryLoad(Environment& environment, Framework& framework)
    : environment_(environment), framework_(framework), process_(environment.NewProcess()) {}

void LibraryLoad::Report(const LoadFailure& failure) {
  Finding why = ExplainFailure(
      environment_,
      {PackageLabel(framework_), environment_.Find(framework_.package), framework_.runtime},
      failure);
  SayOnce(why.code == Code::kNotExamined ? framework_.unknowns : framework_.faults, std::move(why));
}

void LibraryLoad::Open(const std::string& path) {
  framework_.libraries.emplace(BaseName(path), path);
  const std::optional<LoadFailure> failure = process_.Open(path);
  if (!failure) {
    for (const LoadedLibrary* library : process_.Closure(path)) {
      const std::string name = BaseName(library->path);
      if (IsNvidiaLibrary(name) || IsAmdLibrary(name)) {
        framework_.libraries.emplace(name, library->path);
      }
    }
  } else if (failure->kind == LoadFailure::Kind::kMissing) {
    for (const std::string& name : failure->what) NoteMissing(name);
  } else {
    Report(*failure);
  }
}

void LibraryLoad::OpenByName(const std::string& name, const std::string& from) {
  if (OpenIfThere(name, from).empty()) NoteMissing(name);
}

std::string LibraryLoad::OpenIfThere(const std::string& name, const std::string& from) {
  const std::string path = process_.Find(name, from);
  if (!path.empty()) Open(path);
  return path;
}

void LibraryLoad::NoteMissing(const std::string& name) { AddOnce(missing_, name); }

std::string LibraryLoad::FindAsPathfinder(const std::string& name) const {
  Search& search = environment_.search();
  const auto under = [&](const char* variable) {
    std::vector<std::string> folders;
    for (const Place& root : search.Folders(variable)) {
      for (const char* folder : {"lib64", "lib", "nvvm/lib64"}) {
        folders.push_back(JoinPath(root.path, folder));
      }
    }
    return FirstFileIn(folders, name);
  };
  const char* toolkit =
      search.Variable("CUDA_PATH").value_or("").empty() ? "CUDA_HOME" : "CUDA_PATH";
  for (const std::string& path :
       {environment_.WheelCopy(name), under("CONDA_PREFIX"), process_.Find(name), under(toolkit)}) {
    if (!path.empty()) return path;
  }
  // It also tries the toolkit around the runtime that the loader finds.
  const std::string cudart =
      process_.Find(absl::StrCat("libcudart.so.", framework_.runtime.value_or(Version{}).major));
  return cudart.empty() ? ""
                        : FirstFileIn({DirName(cudart) + "/../../../nvvm/lib64",
                                       DirName(cudart) + "/../nvvm/lib64"},
                                      name);
}

void LibraryLoad::Finish() {
  std::vector<std::string> missing;
  for (const std::string& name : missing_) {
    if (framework_.libraries.count(name) == 0) missing.push_back(name);
  }
  if (!missing.empty()) Report({LoadFailure::Kind::kMissing, missing, ""});
  if (std::optional<Finding> mixed = MixedCudnn(environment_, PackageLabel(framework_), process_)) {
    SayOnce(framework_.unknowns, *std::move(mixed));
  }
  if (std::optional<Finding> note =
          ReplacedLibrariesNote(environment_, PackageLabel(framework_), process_);
      note && framework_.faults.empty()) {
    framework_.notes.push_back(*std::move(note));
  }
}

std::map<std::string, Finding> UnmetNvidiaPins(const Environment& environment,
                                               const Package& package) {
  std::map<std::string, Finding> unmet;
  for (const Requirement& need : package.requirements) {
    const Package* have =
        absl::StartsWith(need.name, "nvidia-") ? environment.Find(need.name) : nullptr;
    // The compiler is judged by what it can do.
    if (have == nullptr || absl::StrContains(need.name, "nvcc") || need.name == "nvidia-nvvm" ||
        need.Accepts(have->version)) {
      continue;
    }
    unmet.emplace(need.name,
                  Finding{Code::kFrameworkUnfit,
                          Printable(absl::StrCat(package.Label(), " needs ", need.Spec(), ", not ",
                                                 have->version)),
                          Install{Install::With::kPip, PrintableShellWord(need.Spec())}});
  }
  return unmet;
}

}  // namespace isaprobe::internal
