// The doctor's part of a snapshot: its records as JSON, and back.

#ifndef ISAPROBE_LIB_DOCTOR_READ_SNAPSHOTS_STORED_RECORDS_H_
#define ISAPROBE_LIB_DOCTOR_READ_SNAPSHOTS_STORED_RECORDS_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/core/model/inventory.h"
#include "lib/core/snapshot/snapshot.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/machine.h"

namespace isaprobe::internal {

// One line, with the machine's facts and its packages.
std::string WriteMachine(const Machine& machine);

// The machine whose facts were read from a snapshot. `name` says where that came from, for errors.
absl::StatusOr<Machine> StoredMachine(Inventory inventory, absl::string_view name);

// The same part with only the last name of each path, and none of the text that may hold one.
DoctorsPart PlacelessPart(const Environment& environment);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_SNAPSHOTS_STORED_RECORDS_H_
