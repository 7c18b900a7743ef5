// What the variables for a plan must not do, and can do, to the installed frameworks.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_EXPORTS_FRAMEWORK_EXPORTS_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_EXPORTS_FRAMEWORK_EXPORTS_H_

#include <vector>

#include "absl/status/status.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/session/session.h"
#include "lib/doctor/read/toolchains/candidates.h"

namespace isaprobe::internal {

// Takes out of `variables` those that an installed framework reads, unless the user named the
// ptxas, and any that would break one. Then adds those that cure one, and warns of each that still
// fails.
absl::Status FitToFrameworks(Session& session, const std::vector<Gpu>& gpus, Variables& variables,
                             std::vector<Finding>& warnings);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_EXPORTS_FRAMEWORK_EXPORTS_H_
