// What numba-cuda and CuPy share: they compile with NVIDIA's libraries while they run.

#ifndef ISAPROBE_LIB_DOCTOR_READ_FRAMEWORKS_RUN_TIME_COMPILERS_H_
#define ISAPROBE_LIB_DOCTOR_READ_FRAMEWORKS_RUN_TIME_COMPILERS_H_

#include <string>

#include "lib/core/model/tool_kind.h"
#include "lib/doctor/read/frameworks/libraries.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/framework.h"

namespace isaprobe::internal {

// Finds the library `name` as cuda-pathfinder does, and asks it.
void AddCompilerLibrary(Installation& installation, LibraryLoad& load, const ToolKind& kind,
                        const std::string& name, Framework& framework);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_FRAMEWORKS_RUN_TIME_COMPILERS_H_
