// GPUs that are named with their own driver or ROCm release, as in "T4@535".

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_NAMED_GPUS_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_NAMED_GPUS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isaprobe/version.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"

namespace isaprobe::internal {

struct NamedGpu {
  Gpu gpu;
  std::optional<Version> runtime = {};  // A driver's release or CUDA level, or ROCm's release.
  bool has_arm_cpu = false;             // It was named as a product that comes with one.
  std::vector<std::string> names = {};  // As they were typed. Several products may share a target.

  // The driver's CUDA level, or ROCm's release.
  std::optional<Version> Level() const;
  // Makes these the facts of a machine that has this GPU.
  void ApplyTo(Inventory& inventory) const;
};

absl::StatusOr<std::vector<NamedGpu>> ParseNamedGpus(const std::vector<std::string>& lists);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_NAMED_GPUS_H_
