// PyTorch's usual builds.

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_TORCH_BUILDS_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_TORCH_BUILDS_H_

#include <vector>

#include "isaprobe/version.h"
#include "lib/core/model/sm_target.h"
#include "lib/doctor/read/records/image.h"

namespace isaprobe::internal {

// The x86_64 builds of the default package index, as cuobjdump lists their libtorch_cuda.so.
struct TorchBuild {
  Version cuda;
  const char* releases;
  const char* targets;
  int oldest_python;  // The minor versions for which one of `releases` has a wheel.
  int newest_python;
};
inline constexpr TorchBuild kTorchBuilds[] = {
    {{12, 1}, ">=2.1,<2.5", "50 60 70 75 80 86 90", 8, 12},
    {{12, 4}, ">=2.5,<2.7", "50 60 70 75 80 86 90", 9, 13},
    {{12, 6}, "==2.7.1", "50 60 70 75 80 86 90", 9, 13},
    {{12, 8}, ">=2.8,<2.11", "70 75 80 86 90 100 120", 9, 14},
    {{13, 0}, ">=2.11,<2.15", "75 80 86 90 100 120", 10, 14},
    {{13, 2}, ">=2.15,<2.17", "75 80 86 90 100 120", 10, 99},
};

inline Container CubinsOf(const TorchBuild& build) {
  Container cubins;
  for (const SmTarget target : ParseSmList(build.targets).value_or(std::vector<SmTarget>())) {
    cubins.push_back({Image::Kind::kCubin, target});
  }
  return cubins;
}

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_TORCH_BUILDS_H_
