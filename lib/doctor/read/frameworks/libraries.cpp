#include "lib/doctor/read/frameworks/libraries.h"

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "isaprobe/version.h"
#include "lib/core/elf/library_search.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/system/search.h"
#include "lib/doctor/read/loader/process.h"
#include "lib/doctor/read/packages/bindings.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/loading.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {

LibraryLoad::LibraryLoad(Installation& installation, Framework& framework)
    : installation_(installation), framework_(framework), process_(installation.NewProcess()) {}

void LibraryLoad::Report(LoadFailure failure) {
  LookAround(installation_, failure);
  framework_.bindings.failures.push_back(std::move(failure));
}

void LibraryLoad::Open(const std::string& path) {
  Bindings& bindings = framework_.bindings;
  bindings.paths.emplace(BaseName(path), path);
  std::optional<LoadFailure> failure = process_.Open(path);
  std::vector<std::string> opened = {path};
  for (std::size_t next = 0; next < opened.size() && !failure; ++next) {
    for (const LoadedLibrary* library : process_.Closure(opened[next])) {
      NoteBinding(installation_, *library, process_, /*is_needed=*/true, bindings);
      if (failure || !IsVendorLibrary(BaseName(library->path))) continue;
      failure = OpenNamedLibraries(installation_, *library, {}, process_, bindings, opened);
    }
  }
  if (failure && failure->kind == LoadFailure::Kind::kMissing) {
    for (const std::string& name : failure->what) NoteMissing(name);
  } else if (failure) {
    Report(*std::move(failure));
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
  Search& search = installation_.search();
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
  for (const std::string& path : {installation_.WheelCopy(name), under("CONDA_PREFIX"),
                                  process_.Find(name), under(toolkit)}) {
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
    if (framework_.bindings.paths.count(name) == 0) missing.push_back(name);
  }
  if (!missing.empty()) Report({LoadFailure::Kind::kMissing, missing, ""});
}

}  // namespace isaprobe::internal
