// A plan, for people.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_OUTPUT_PLAN_TEXT_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_OUTPUT_PLAN_TEXT_H_

#include "absl/status/statusor.h"
#include "isaprobe/plan.h"
#include "lib/doctor/commands/output/page.h"

namespace isaprobe::internal {

// The rows of a plan or a refusal, under no heading.
void AnswerRows(const absl::StatusOr<Plan>& answer, Page& page);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_OUTPUT_PLAN_TEXT_H_
