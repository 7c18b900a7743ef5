// The variables that point unmodified tools at a plan.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_EXPORTS_EXPORTS_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_EXPORTS_EXPORTS_H_

#include "absl/status/statusor.h"
#include "isaprobe/doctor.h"
#include "lib/core/session/session.h"

namespace isaprobe::internal {

absl::StatusOr<doctor::Exports> ExportVariables(Session& session, const doctor::Query& query);
absl::StatusOr<doctor::Exports> ExportArchitectures(Session& session, const doctor::Query& query);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_EXPORTS_EXPORTS_H_
