// Has an installed framework compile a kernel by itself, in a child process.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_VERIFY_VERIFY_FRAMEWORK_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_VERIFY_VERIFY_FRAMEWORK_H_

#include <vector>

#include "absl/status/statusor.h"
#include "isaprobe/doctor.h"
#include "lib/core/model/gpu.h"
#include "lib/core/session/session.h"

namespace isaprobe::internal {

// Runs one of the programs of trials.h. The steps are "import", "compile" and "run".
std::vector<doctor::VerifyStep> TryInPython(Session& session, const char* trial, const Gpu& gpu,
                                            bool run);

absl::StatusOr<doctor::Verifications> VerifyFramework(Session& session, const doctor::Query& query,
                                                      const doctor::VerifyOptions& options);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_VERIFY_VERIFY_FRAMEWORK_H_
