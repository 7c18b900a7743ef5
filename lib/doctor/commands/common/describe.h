// A machine's verdicts, as the public API shows them.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_COMMON_DESCRIBE_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_COMMON_DESCRIBE_H_

#include <vector>

#include "isaprobe/doctor.h"
#include "isaprobe/prober.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/read/records/machine.h"

namespace isaprobe::internal {

// Evaluates one machine's packages, with their fixes, for a command that demands nothing of its
// own.
JudgedMachine JudgeMachine(Machine machine);

std::vector<doctor::Framework> DescribeFrameworks(const JudgedMachine& result, Audience audience);

// A framework's own packages have its verdict.
std::vector<doctor::JudgedPackage> DescribePackages(const JudgedMachine& result, Audience audience);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_COMMON_DESCRIBE_H_
