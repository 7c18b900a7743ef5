// The machines that a question is about: this one, those that GPUs are named with, or a fleet's.
// Flags, `@`, one snapshot and many all take this one path.

#ifndef ISAPROBE_LIB_DOCTOR_READ_MACHINES_MACHINES_H_
#define ISAPROBE_LIB_DOCTOR_READ_MACHINES_MACHINES_H_

#include <vector>

#include "absl/status/statusor.h"
#include "isaprobe/doctor.h"
#include "lib/core/session/session.h"
#include "lib/doctor/read/records/machine.h"

namespace isaprobe::internal {

// The Session's machine, with its visible GPUs. Its packages are read once, or come from its
// snapshot. Only if `thorough` are the tools that are slow to ask examined.
absl::StatusOr<Machine> ThisMachine(Session& session, bool thorough = false);

// How much is read of this machine. Each has all that those before it have.
enum class Depth { kGpusAndHost, kTools, kPackages };

// One for each distinct set of facts. `query` may name GPUs, and for each a driver.
absl::StatusOr<std::vector<Machine>> MachinesOf(Session& session, const doctor::Query& query,
                                                const doctor::FleetInput& fleet = {},
                                                Depth depth = Depth::kPackages);

// Gives a fleet's node what the Session's options name in place of its own: an LLVM, a driver, a
// ROCm, more advisories.
void ApplyOptions(Session& session, Machine& node);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_MACHINES_MACHINES_H_
