// What a GPU's driver or runtime does with one container. The rules are those of plans.

#ifndef ISAPROBE_LIB_DOCTOR_JUDGE_KERNELS_LOADING_H_
#define ISAPROBE_LIB_DOCTOR_JUDGE_KERNELS_LOADING_H_

#include <optional>
#include <string>

#include "isaprobe/version.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/rocm_release.h"
#include "lib/doctor/read/records/image.h"

namespace isaprobe::internal {

// A GPU, with its driver's CUDA level or its ROCm version. An unknown one limits nothing.
struct Loader {
  Gpu gpu;
  std::optional<Version> runtime;
  HipLibrary hip = {};
};

struct Loading {
  enum class Result { kNative, kJit, kUnknown, kNone };  // From best to worst.
  Result result = Result::kNone;
  const Image* image = nullptr;  // The one that is picked, even if it then fails.
  std::string obstacle = {};     // Why it fails, or is unknown.
};

Loading Load(const Container& container, const Loader& loader);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_JUDGE_KERNELS_LOADING_H_
