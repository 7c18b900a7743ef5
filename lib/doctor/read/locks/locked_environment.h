// The records that a lock file's packages would have, on one machine.

#ifndef ISAPROBE_LIB_DOCTOR_READ_LOCKS_LOCKED_ENVIRONMENT_H_
#define ISAPROBE_LIB_DOCTOR_READ_LOCKS_LOCKED_ENVIRONMENT_H_

#include "lib/core/model/inventory.h"
#include "lib/doctor/read/locks/lock_file.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/catalog.h"
#include "lib/doctor/read/records/environment.h"

namespace isaprobe::internal {

// The libraries that no wheel brings are looked for on the machine that is asking, as they are
// for an environment that is installed here.
Environment EnvironmentOfLock(const LockFile& lock, const Host& host, const Catalog& catalog,
                              Installation& here);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_LOCKS_LOCKED_ENVIRONMENT_H_
