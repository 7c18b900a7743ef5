// What the readers of frameworks share.

#ifndef ISAPROBE_LIB_DOCTOR_READ_FRAMEWORKS_READING_H_
#define ISAPROBE_LIB_DOCTOR_READ_FRAMEWORKS_READING_H_

#include <optional>
#include <string>
#include <vector>

#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/package.h"

namespace isaprobe::internal {

// Each adds what is installed of its framework: usually one, or none.
using FrameworkReader = void(Installation& installation, std::vector<Framework>& found);
FrameworkReader ReadTriton, ReadJax, ReadTorch, ReadTensorflow, ReadNumba, ReadCupy, ReadJulia;

// bitsandbytes has a library for each CUDA release, and opens the one for torch's.
void ChooseBitsandbytesBuild(Installation& installation, const std::vector<Framework>& frameworks);

// The framework in the folder `module`, which a package of one of `names` installs. Without
// metadata, its version is the one in `version_file` there.
std::optional<Framework> FindFramework(Installation& installation, const char* name,
                                       const std::vector<std::string>& names, const char* module,
                                       const char* version_file);

// Notes the version of the LLVM in `library`, and with `lists` what it can target.
void ReadLlvm(const Installation& installation, const std::string& library, bool lists,
              Framework& framework);

// Notes in the package's record that the framework cannot start without this file, which is not
// whole.
void NoteLostFile(const std::string& path, Package& package);

// Whether the library at `path` is whole. If not, it is noted as lost.
bool NeedLibrary(const std::string& path, Package& package);

// The start of a Python file, as text to search.
std::string ReadSource(const std::string& path);

// The text that a line of such a file assigns to `name`, or "".
std::string AssignedText(const std::string& source, const char* name);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_FRAMEWORKS_READING_H_
