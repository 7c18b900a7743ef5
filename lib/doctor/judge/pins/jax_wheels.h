// JAX's plugin wheels, against each other and against the machine.

#ifndef ISAPROBE_LIB_DOCTOR_JUDGE_PINS_JAX_WHEELS_H_
#define ISAPROBE_LIB_DOCTOR_JUDGE_PINS_JAX_WHEELS_H_

#include <vector>

#include "lib/core/model/gpu.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/machine.h"

namespace isaprobe::internal {

// With `required`, it is a failure that no GPU plugin is installed.
std::vector<Graded> CheckJaxWheels(const Machine& machine, const std::vector<Gpu>& gpus,
                                   bool required);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_JUDGE_PINS_JAX_WHEELS_H_
