// A plan as the command line of another tool.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_EXPORTS_FLAGS_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_EXPORTS_FLAGS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isaprobe/doctor.h"
#include "isaprobe/plan.h"
#include "lib/core/session/session.h"

namespace isaprobe::internal {

absl::StatusOr<doctor::Flags> ExportFlags(Session& session, doctor::FlagFormat format,
                                          const doctor::Query& query);

// The options of llc and opt that stand for Plan::math.
std::vector<std::string> MathFlagsOfLlc(const Plan& plan);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_EXPORTS_FLAGS_H_
