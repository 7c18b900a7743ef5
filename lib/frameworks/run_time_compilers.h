// What numba-cuda and CuPy share: they compile with NVIDIA's libraries while they run.

#ifndef ISAPROBE_LIB_FRAMEWORKS_RUN_TIME_COMPILERS_H_
#define ISAPROBE_LIB_FRAMEWORKS_RUN_TIME_COMPILERS_H_

#include <string>

#include "lib/frameworks/libraries.h"
#include "lib/frameworks/reading.h"
#include "lib/model/framework.h"
#include "lib/model/gpu.h"
#include "lib/model/inventory.h"
#include "lib/model/tool_kind.h"
#include "lib/verdicts/judgement.h"

namespace isaprobe::internal {

// Finds the library `name` as cuda-pathfinder does, and asks it.
void AddCompilerLibrary(Environment& environment, LibraryLoad& load, const ToolKind& kind,
                        const std::string& name, Framework& framework);

// Whether the framework's tool of this kind makes code that the GPU and its driver take.
void JudgeCompilerLibrary(Judgement& judgement, const ToolKind& kind);

// The CUDA major whose compilers serve the GPU and its driver, or 0.
int CudaMajorFor(const Inventory& inventory, const Gpu& gpu);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_FRAMEWORKS_RUN_TIME_COMPILERS_H_
