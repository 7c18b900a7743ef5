// What the XLA inside JAX's CUDA plugin assembles with: nvJitLink, or a ptxas.

#ifndef ISAPROBE_LIB_DOCTOR_READ_FRAMEWORKS_XLA_ASSEMBLER_H_
#define ISAPROBE_LIB_DOCTOR_READ_FRAMEWORKS_XLA_ASSEMBLER_H_

#include <string>

#include "lib/doctor/read/frameworks/libraries.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/framework.h"

namespace isaprobe::internal {

// `load` holds what the file `plugin` has loaded by then.
void AddXlaAssembler(Installation& installation, LibraryLoad& load, const std::string& plugin,
                     Framework& jax);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_FRAMEWORKS_XLA_ASSEMBLER_H_
