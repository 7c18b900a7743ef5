// What an installed HIP runtime supports, read from its files without starting it.

#ifndef ISAPROBE_LIB_CORE_AMD_PROBE_HIP_LIBRARY_H_
#define ISAPROBE_LIB_CORE_AMD_PROBE_HIP_LIBRARY_H_

#include <optional>
#include <string>

#include "lib/core/model/rocm_release.h"

namespace isaprobe::internal {

// The libamdhip64 in `folder`, or "".
std::string HipLibraryIn(const std::string& folder);
// The ROCm release that the name of such a file tells.
std::optional<Version> RocmOfHipLibrary(const std::string& path);
// `rocr` is the libhsa-runtime64 that it loads. If that is "", the one beside it is taken.
HipLibrary ReadHipLibrary(const std::string& path, const std::string& rocr = "");
// Under WSL there is no /dev/kfd, and only a ROCr that knows Windows' device finds a GPU.
bool RocrKnowsWsl(const std::string& path);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_AMD_PROBE_HIP_LIBRARY_H_
