// Finds CUDA installs, with their ptxas, nvlink and libdevice. Runs nothing.

#ifndef ISAPROBE_LIB_CORE_NVIDIA_PROBE_DISCOVERY_H_
#define ISAPROBE_LIB_CORE_NVIDIA_PROBE_DISCOVERY_H_

#include <vector>

#include "isaprobe/prober.h"
#include "lib/core/model/inventory.h"
#include "lib/core/system/python.h"
#include "lib/core/system/search.h"

namespace isaprobe::internal {

// Appends unexamined candidates to `inventory`, and returns the toolkit roots.
// If it already has a pinned assembler, no other ptxas is added.
std::vector<Place> DiscoverCuda(const Options& options, const PythonEnvironment& python,
                                Search& search, Inventory& inventory);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_NVIDIA_PROBE_DISCOVERY_H_
