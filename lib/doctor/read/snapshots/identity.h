// When two nodes may be judged as one.

#ifndef ISAPROBE_LIB_DOCTOR_READ_SNAPSHOTS_IDENTITY_H_
#define ISAPROBE_LIB_DOCTOR_READ_SNAPSHOTS_IDENTITY_H_

#include <string>

#include "lib/doctor/read/records/machine.h"

namespace isaprobe::internal {

// Equal for nodes that differ only in their names, in where their files are, and in variables,
// whose effects are among their other facts. It is taken from the whole snapshot, so a fact that
// is added later counts without being listed here.
std::string IdentityOf(const Machine& machine, bool with_packages = true);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_SNAPSHOTS_IDENTITY_H_
