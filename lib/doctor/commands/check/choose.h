// What to install for these machines.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_CHECK_CHOOSE_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_CHECK_CHOOSE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isaprobe/doctor.h"
#include "lib/core/session/session.h"

namespace isaprobe::internal {

absl::StatusOr<doctor::Choices> Choose(Session& session, const std::vector<std::string>& packages,
                                       const doctor::Query& query, const doctor::FleetInput& fleet);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_CHECK_CHOOSE_H_
