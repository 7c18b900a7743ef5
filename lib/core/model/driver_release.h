// NVIDIA's driver releases, such as 570.86.15.

#ifndef ISAPROBE_LIB_CORE_MODEL_DRIVER_RELEASE_H_
#define ISAPROBE_LIB_CORE_MODEL_DRIVER_RELEASE_H_

#include <optional>

#include "isaprobe/version.h"

namespace isaprobe::internal {

// The CUDA level of its branch. For a branch that we do not list, that of the one before.
std::optional<Version> CudaLevelOf(Version release);
// For such a release, that level is only a lower bound.
bool IsPastKnownBranches(Version release);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_MODEL_DRIVER_RELEASE_H_
