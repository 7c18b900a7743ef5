// Proves a plan by building, and if asked running, a kernel with its tools.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_VERIFY_VERIFY_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_VERIFY_VERIFY_H_

#include "absl/status/statusor.h"
#include "isaprobe/doctor.h"
#include "lib/core/session/session.h"

namespace isaprobe::internal {

absl::StatusOr<doctor::Verifications> Verify(Session& session, const doctor::Query& query,
                                             const doctor::VerifyOptions& options);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_VERIFY_VERIFY_H_
