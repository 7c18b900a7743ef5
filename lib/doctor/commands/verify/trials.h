// For each framework, a Python program that has it compile a kernel. verify_framework.cpp says how
// they are run, and what they may call.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_VERIFY_TRIALS_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_VERIFY_TRIALS_H_

#include <string>

namespace isaprobe::internal {

// Null if it has none.
const char* TrialOf(const std::string& framework);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_VERIFY_TRIALS_H_
