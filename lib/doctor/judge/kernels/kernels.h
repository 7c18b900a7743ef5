// The judge of kernels: is there code that this GPU and its driver load?

#ifndef ISAPROBE_LIB_DOCTOR_JUDGE_KERNELS_KERNELS_H_
#define ISAPROBE_LIB_DOCTOR_JUDGE_KERNELS_KERNELS_H_

#include <optional>
#include <string>

#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/image.h"
#include "lib/doctor/read/records/loading.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"

namespace isaprobe::internal {

// Adds to `verdict`. A failure that only another build cures is left with no remedy.
void JudgeKernels(const Machine& machine, const Package& package, const Examined& examined,
                  const Gpu& gpu, Verdict& verdict);

// The same for NVIDIA's libraries that `label` loads from outside any wheel.
void JudgeOutsideLibraries(const Machine& machine, const std::string& label,
                           const Bindings& bindings, const Gpu& gpu, Verdict& verdict);

// Why CUDA cannot start on `gpu`, whatever the package.
std::optional<Finding> DriverFault(const Driver& driver, const Gpu& gpu);

// "sm_80, sm_90, sm_90 PTX"
std::string TargetsText(const Container& images);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_JUDGE_KERNELS_KERNELS_H_
