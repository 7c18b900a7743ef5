// All that is wrong with a machine, taken from its verdicts.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_DIAGNOSIS_FAULTS_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_DIAGNOSIS_FAULTS_H_

#include <string>
#include <vector>

#include "lib/core/model/finding.h"
#include "lib/doctor/judge/evaluate/evaluation.h"

namespace isaprobe::internal {

struct Fault {
  Finding finding;
  std::string package = {};  // Empty for a fault of the machine itself.
  bool is_certain = true;   // Otherwise it is a warning, which explains only an error that fits it.
  bool is_suspect = false;  // It was found in a file that the error points at.
};

std::vector<Fault> FaultsOf(const JudgedMachine& result);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_DIAGNOSIS_FAULTS_H_
