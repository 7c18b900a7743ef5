// Releases of packages that are known not to work on some GPUs or drivers, or beside some other
// release. No file shows these. Known-bad assemblers are in
// lib/core/nvidia/negotiate/advisories.cpp.

#ifndef ISAPROBE_LIB_DOCTOR_JUDGE_KERNELS_KNOWN_BUGS_H_
#define ISAPROBE_LIB_DOCTOR_JUDGE_KERNELS_KNOWN_BUGS_H_

#include <optional>
#include <string>
#include <vector>

#include "isaprobe/version.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/doctor/read/records/machine.h"

namespace isaprobe::internal {

// `cudnn` is the release that the package loads, if that is known.
std::vector<Finding> KnownBugsOf(const Machine& machine, const std::string& package,
                                 const std::string& version, const std::optional<Version>& cudnn,
                                 const Gpu& gpu);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_JUDGE_KERNELS_KNOWN_BUGS_H_
