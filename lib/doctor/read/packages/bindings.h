// Follows the libraries that loaded code opens by name, and notes what a process has bound.

#ifndef ISAPROBE_LIB_DOCTOR_READ_PACKAGES_BINDINGS_H_
#define ISAPROBE_LIB_DOCTOR_READ_PACKAGES_BINDINGS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "isaprobe/version.h"
#include "lib/core/elf/elf_library.h"
#include "lib/doctor/read/loader/process.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/loading.h"

namespace isaprobe::internal {

bool Imports(const ElfLibrary& library, absl::string_view function);

bool LinksGpuLibrary(const ElfLibrary& library);

// The libraries that the file opens by name and cannot use a GPU without. Each entry has the names
// of one library, of which any will do.
std::vector<std::vector<std::string>> NeededByName(Installation& installation,
                                                   const std::string& path,
                                                   const ElfLibrary& library);

// Opens those in `process`, which has loaded the file. The others that it names, and that are not
// there, go to `bindings`. Returns the first failure, and adds to `opened`.
std::optional<LoadFailure> OpenNamedLibraries(Installation& installation,
                                              const LoadedLibrary& library, const LoaderHelp& help,
                                              Process& process, Bindings& bindings,
                                              std::vector<std::string>& opened);

// Notes one loaded library. With `is_needed`, one from outside any wheel is read, to be judged.
void NoteBinding(Installation& installation, const LoadedLibrary& library, const Process& process,
                 bool is_needed, Bindings& bindings);

// The CUDA major of the libraries that a file links.
std::optional<Version> LinkedCuda(const ElfLibrary& library);
// The same, or else that of the runtime that it holds.
std::optional<Version> CudaOfFile(Installation& installation, const std::string& path,
                                  const ElfLibrary& library);

// "1" or "0", for the form of std::string that the library uses, or "" if it uses none.
std::string CxxAbiOf(const ElfLibrary& library);

// Adds what can be seen around the failure, from which a judge works out its fix.
void LookAround(Installation& installation, LoadFailure& failure);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_PACKAGES_BINDINGS_H_
