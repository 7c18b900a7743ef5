// Remedies, found by negotiating against the recorded releases.

#ifndef ISAPROBE_LIB_CORE_NVIDIA_NEGOTIATE_REMEDY_H_
#define ISAPROBE_LIB_CORE_NVIDIA_NEGOTIATE_REMEDY_H_

#include <string>
#include <vector>

#include "isaprobe/plan.h"
#include "isaprobe/version.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/nvidia/negotiate/choice.h"

namespace isaprobe::internal {

// What to install to do better than `have`. `current` is the assembler that
// got that far, or null if there is none.
Remedy NvidiaRemedy(const Inventory& inventory, const Request& request, SmTarget gpu,
                    const Assembler* current, SmRank have);

// For features that the GPU itself lacks.
Remedy AbsentFeatureRemedy(const std::vector<std::string>& absent);

// The next release with no advisory, or else the fewest, that does as well as `have`.
Remedy AdvisoryRemedy(const Inventory& inventory, const Request& request, SmTarget gpu,
                      const Assembler& current, SmRank have);

// Commands that install this ptxas without root.
Remedy InstallPtxas(Version version);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_NVIDIA_NEGOTIATE_REMEDY_H_
