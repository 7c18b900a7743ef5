// What differs between two snapshots.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_FLEET_CHANGES_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_FLEET_CHANGES_H_

#include <vector>

#include "isaprobe/doctor.h"
#include "lib/doctor/read/records/machine.h"

namespace isaprobe::internal {

std::vector<doctor::SnapshotDiff::Change> ChangesBetween(const Machine& a, const Machine& b);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_FLEET_CHANGES_H_
