// Finds AMD device bitcode, ld.lld and the ROCm runtime. Runs nothing.

#ifndef ISAPROBE_LIB_CORE_AMD_PROBE_DISCOVERY_H_
#define ISAPROBE_LIB_CORE_AMD_PROBE_DISCOVERY_H_

#include <vector>

#include "isaprobe/prober.h"
#include "lib/core/model/inventory.h"
#include "lib/core/system/python.h"
#include "lib/core/system/search.h"

namespace isaprobe::internal {

// Appends unexamined candidates to `inventory`, and returns the install roots.
// If it already has a pinned folder, no other is added.
std::vector<Place> DiscoverRocm(const Options& options, const PythonEnvironment& python,
                                Search& search, Inventory& inventory);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_AMD_PROBE_DISCOVERY_H_
