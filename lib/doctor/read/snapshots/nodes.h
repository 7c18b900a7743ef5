// Reads many nodes' snapshots, from files, folders and pipes.

#ifndef ISAPROBE_LIB_DOCTOR_READ_SNAPSHOTS_NODES_H_
#define ISAPROBE_LIB_DOCTOR_READ_SNAPSHOTS_NODES_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "isaprobe/doctor.h"
#include "lib/core/model/finding.h"
#include "lib/doctor/read/records/machine.h"

namespace isaprobe::internal {

using NodeVisitor = absl::FunctionRef<void(std::string node, Machine machine)>;

// For a verdict on a whole fleet, so it is an error if the launcher's labels show a lost rank.
absl::Status ForEachNode(const doctor::FleetInput& input, NodeVisitor visit);

// The same for a summary, which goes on without such a rank. It returns notes on what it skipped.
absl::StatusOr<std::vector<Finding>> ForEachNodeThereIs(const doctor::FleetInput& input,
                                                        NodeVisitor visit);

// The same, with the name of each one's input in place of the node's.
absl::Status ForEachSnapshot(const doctor::FleetInput& input, NodeVisitor visit);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_SNAPSHOTS_NODES_H_
