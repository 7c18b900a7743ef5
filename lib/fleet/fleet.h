// Reads many nodes' snapshots, and sums them up.

#ifndef ISAPROBE_LIB_FLEET_FLEET_H_
#define ISAPROBE_LIB_FLEET_FLEET_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "isaprobe/doctor.h"
#include "lib/model/finding.h"
#include "lib/model/inventory.h"
#include "lib/session/session.h"

namespace isaprobe::internal {

using NodeVisitor = absl::FunctionRef<void(std::string node, Inventory inventory)>;
// For a verdict on a whole fleet, so it is an error if the launcher's labels show a lost rank.
absl::Status ForEachNode(const doctor::FleetInput& input, NodeVisitor visit);

absl::StatusOr<doctor::Fleet> SummarizeFleet(Session& session, const doctor::FleetInput& input);
absl::StatusOr<doctor::SnapshotDiff> DiffSnapshots(Session& session,
                                                   const doctor::FleetInput& input);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_FLEET_FLEET_H_
