// What each of two targets offers that the other lacks.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_REPORT_DIFF_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_REPORT_DIFF_H_

#include "absl/status/statusor.h"
#include "isaprobe/doctor.h"
#include "lib/core/session/session.h"

namespace isaprobe::internal {

absl::StatusOr<doctor::TargetDiff> DiffTargets(Session& session, const doctor::Query& query);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_REPORT_DIFF_H_
