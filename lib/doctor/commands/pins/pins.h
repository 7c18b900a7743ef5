// The chain of source pins from Reactant down to LLVM, read from checkouts.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_PINS_PINS_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_PINS_PINS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isaprobe/doctor.h"
#include "lib/core/session/session.h"

namespace isaprobe::internal {

absl::StatusOr<doctor::Pins> TracePins(Session& session, const std::vector<std::string>& folders);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_PINS_PINS_H_
