// Opens one package's libraries as its Python code would, and says what came of each.

#ifndef ISAPROBE_LIB_DOCTOR_READ_PACKAGES_IMPORT_ORDER_H_
#define ISAPROBE_LIB_DOCTOR_READ_PACKAGES_IMPORT_ORDER_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lib/core/elf/elf_library.h"
#include "lib/doctor/read/loader/process.h"
#include "lib/doctor/read/packages/files.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/loading.h"
#include "lib/doctor/read/records/package.h"

namespace isaprobe::internal {

// The libraries of all packages that have to do with a GPU, by file name.
using LibraryOwners = std::multimap<std::string, std::pair<Subject*, std::string>>;

struct Attempt {
  Reach reach = Reach::kUnseen;
  std::optional<LoadFailure> failure = {};
};

struct ImportedPackage {
  Process imported;    // After the import.
  Process everything;  // With each library that loads.
  // By path. A library that only a failing one links has none.
  std::map<std::string, Attempt> attempts = {};
  bool shares_kernels = false;  // It makes the symbols of a library with kernels global.
  // What the package's libraries bind, each with whether the package is sure to use it.
  std::vector<std::pair<std::shared_ptr<const LoadedLibrary>, bool>> bound = {};
};

// `process` has imported `hosts`. The libraries that are opened by name go to the package's
// bindings.
ImportedPackage ImportPackage(Installation& installation, const LibraryOwners& owners,
                              Subject& subject, const std::vector<Subject*>& hosts,
                              Process process);

bool IsPythonModule(const std::string& path, const ElfLibrary& library);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_PACKAGES_IMPORT_ORDER_H_
