// Known-bad tool builds.

#ifndef ISAPROBE_LIB_CORE_NVIDIA_NEGOTIATE_ADVISORIES_H_
#define ISAPROBE_LIB_CORE_NVIDIA_NEGOTIATE_ADVISORIES_H_

#include <utility>
#include <vector>

#include "lib/core/model/inventory.h"

namespace isaprobe::internal {

// The built-in and site advisories that apply to `assembler` on sm_<gpu>.
std::vector<Advisory> AdvisoriesFor(const Inventory& inventory, const Assembler& assembler,
                                    int gpu);
// The same for code from another LLVM than the inventory's. One of major 0 is unknown.
std::vector<Advisory> AdvisoriesFor(const Inventory& inventory, const Assembler& assembler, int gpu,
                                    Version llvm);

// The advisory that forbids the build, or null.
const Advisory* Denial(const std::vector<Advisory>& advisories);

// Miscompiles, then other warnings. Less is better.
using Risk = std::pair<int, int>;
Risk RiskOf(const std::vector<Advisory>& advisories);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_NVIDIA_NEGOTIATE_ADVISORIES_H_
