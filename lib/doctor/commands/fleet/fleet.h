// Sums up many nodes, or compares two.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_FLEET_FLEET_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_FLEET_FLEET_H_

#include "absl/status/statusor.h"
#include "isaprobe/doctor.h"
#include "lib/core/session/session.h"

namespace isaprobe::internal {

absl::StatusOr<doctor::Fleet> SummarizeFleet(Session& session, const doctor::FleetInput& input);
absl::StatusOr<doctor::SnapshotDiff> DiffSnapshots(Session& session,
                                                   const doctor::FleetInput& input);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_FLEET_FLEET_H_
