// Puts the judges together, and decides which verdicts count.

#ifndef ISAPROBE_LIB_DOCTOR_JUDGE_EVALUATE_EVALUATE_H_
#define ISAPROBE_LIB_DOCTOR_JUDGE_EVALUATE_EVALUATE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/read/records/machine.h"

namespace isaprobe::internal {

// A failure that another tool or release would cure has no remedy yet: see lib/doctor/advise.
// Only a bad request is an error.
absl::StatusOr<Evaluation> Evaluate(std::vector<Machine> machines, const Asked& asked);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_JUDGE_EVALUATE_EVALUATE_H_
