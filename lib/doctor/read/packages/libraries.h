// Fills in what each package's record says of its libraries: their kernels, and whether they load.

#ifndef ISAPROBE_LIB_DOCTOR_READ_PACKAGES_LIBRARIES_H_
#define ISAPROBE_LIB_DOCTOR_READ_PACKAGES_LIBRARIES_H_

#include <map>
#include <string>
#include <vector>

#include "lib/doctor/read/packages/files.h"
#include "lib/doctor/read/packages/installation.h"

namespace isaprobe::internal {

// Each package is imported in a process of its own, after those that it extends. `also_loaded` are
// the paths that frameworks open by name.
void ReadLibraries(Installation& installation, std::map<std::string, Subject>& subjects,
                   const std::vector<std::string>& also_loaded);

// The same for only the packages that have suspects.
void ReadSuspects(Installation& installation, std::map<std::string, Subject>& subjects);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_PACKAGES_LIBRARIES_H_
