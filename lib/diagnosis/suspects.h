// Judges the very files that an error points at, in a package or outside any.

#ifndef ISAPROBE_LIB_DIAGNOSIS_SUSPECTS_H_
#define ISAPROBE_LIB_DIAGNOSIS_SUSPECTS_H_

#include <string>
#include <vector>

#include "lib/diagnosis/clues.h"
#include "lib/diagnosis/faults.h"
#include "lib/environment/environment.h"

namespace isaprobe::internal {

// The faults of the files that `clues` name, and of those that need a library or symbol in it.
std::vector<Fault> FaultsOfSuspects(Environment& environment, const Clues& clues,
                                    const std::vector<Gpu>& gpus);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DIAGNOSIS_SUSPECTS_H_
