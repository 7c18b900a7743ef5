// The GPU programs and libraries of an image that are outside of Python.

#ifndef ISAPROBE_LIB_DOCTOR_READ_MACHINES_PROGRAMS_H_
#define ISAPROBE_LIB_DOCTOR_READ_MACHINES_PROGRAMS_H_

#include <string>
#include <vector>

#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/package.h"

namespace isaprobe::internal {

// One package for each library or program that has kernels or calls a GPU's library, with the
// programs that link it. `started` are those of the image's command. What `environment` has read
// already is left out.
std::vector<Package> ReadPrograms(Installation& installation,
                                  const std::vector<std::string>& binaries,
                                  const std::vector<std::string>& started,
                                  const Environment& environment);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_MACHINES_PROGRAMS_H_
