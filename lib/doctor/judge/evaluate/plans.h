// Whether a machine's tools can build for its GPUs, as far as that was asked.

#ifndef ISAPROBE_LIB_DOCTOR_JUDGE_EVALUATE_PLANS_H_
#define ISAPROBE_LIB_DOCTOR_JUDGE_EVALUATE_PLANS_H_

#include <vector>

#include "absl/status/status.h"
#include "lib/core/model/decision.h"
#include "lib/core/model/finding.h"
#include "lib/doctor/judge/evaluate/evaluation.h"

namespace isaprobe::internal {

// Adds to the machine's lines. Only a bad request is an error.
absl::Status JudgePlans(const Asked& asked, JudgedMachine& result);

// The notes that someone who acts on a plan without reading it must still hear.
std::vector<Finding> WarningsOf(const Decision& decision);
}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_JUDGE_EVALUATE_PLANS_H_
