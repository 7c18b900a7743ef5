// Judges the very files that an error points at, in a package or outside any.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_DIAGNOSIS_SUSPECTS_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_DIAGNOSIS_SUSPECTS_H_

#include <vector>

#include "lib/doctor/commands/diagnosis/clues.h"
#include "lib/doctor/commands/diagnosis/faults.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/machine.h"

namespace isaprobe::internal {

// The faults of the files that `clues` name, and of those that need a library or symbol in it.
std::vector<Fault> FaultsOfSuspects(Installation& installation, const Clues& clues,
                                    Machine machine);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_DIAGNOSIS_SUSPECTS_H_
