// What the XLA inside JAX's CUDA plugin assembles with: nvJitLink, or a ptxas.

#ifndef ISAPROBE_LIB_FRAMEWORKS_XLA_ASSEMBLER_H_
#define ISAPROBE_LIB_FRAMEWORKS_XLA_ASSEMBLER_H_

#include <string>

#include "lib/frameworks/libraries.h"
#include "lib/frameworks/reading.h"
#include "lib/model/framework.h"
#include "lib/verdicts/judgement.h"

namespace isaprobe::internal {

// `load` holds what the file `plugin` has loaded by then.
void AddXlaAssembler(Environment& environment, LibraryLoad& load, const std::string& plugin,
                     Framework& jax);

// Whether that tool serves the GPU and its driver.
bool CheckXlaAssembler(Judgement& judgement);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_FRAMEWORKS_XLA_ASSEMBLER_H_
