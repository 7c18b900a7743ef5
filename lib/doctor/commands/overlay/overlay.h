// Chooses the installs that an overlay is made from, and makes it.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_OVERLAY_OVERLAY_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_OVERLAY_OVERLAY_H_

#include <string>

#include "absl/status/statusor.h"
#include "isaprobe/doctor.h"
#include "lib/core/session/session.h"

namespace isaprobe::internal {

absl::StatusOr<doctor::Overlay> MakeOverlay(Session& session, const std::string& folder,
                                            const doctor::Query& query);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_OVERLAY_OVERLAY_H_
