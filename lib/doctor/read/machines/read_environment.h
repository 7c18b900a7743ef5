// Reads an environment once: each framework's particulars, then the record of each package.

#ifndef ISAPROBE_LIB_DOCTOR_READ_MACHINES_READ_ENVIRONMENT_H_
#define ISAPROBE_LIB_DOCTOR_READ_MACHINES_READ_ENVIRONMENT_H_

#include <map>
#include <string>
#include <vector>

#include "lib/doctor/read/packages/files.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/framework.h"

namespace isaprobe::internal {

Environment ReadEnvironment(Installation& installation);

// The records of these packages, with the versions of the others that they require.
Environment EnvironmentOf(Installation& installation,
                          const std::map<std::string, Subject>& subjects,
                          std::vector<Framework> frameworks);

// Adds the variables that judges look at, if there is a package to judge.
void NoteVariables(Installation& installation, Environment& environment);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_MACHINES_READ_ENVIRONMENT_H_
