// Has nvcc or hipcc build a small program, and torch a small extension.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_VERIFY_VERIFY_BUILD_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_VERIFY_VERIFY_BUILD_H_

#include "absl/status/statusor.h"
#include "isaprobe/doctor.h"
#include "lib/core/session/session.h"

namespace isaprobe::internal {

absl::StatusOr<doctor::Verifications> VerifyBuild(Session& session, const doctor::Query& query,
                                                  const doctor::VerifyOptions& options);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_VERIFY_VERIFY_BUILD_H_
