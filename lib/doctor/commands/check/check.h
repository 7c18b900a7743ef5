// A gate: every unmet requirement, with its remedy.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_CHECK_CHECK_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_CHECK_CHECK_H_

#include <vector>

#include "absl/status/statusor.h"
#include "isaprobe/doctor.h"
#include "isaprobe/prober.h"
#include "lib/core/session/session.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/read/records/machine.h"

namespace isaprobe::internal {

absl::StatusOr<Asked> AskedOf(const Options& options, const doctor::Query& query,
                              const doctor::Requirements& requirements);

absl::StatusOr<doctor::Checks> Check(Session& session, const doctor::Query& query,
                                     const doctor::Requirements& requirements);

// The same for machines that the caller has read.
absl::StatusOr<doctor::Checks> CheckMachines(Session& session, std::vector<Machine> machines,
                                             const doctor::Query& query,
                                             const doctor::Requirements& requirements);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_CHECK_CHECK_H_
