// Facts that only `isa-probe check` and fleets use.

#ifndef ISAPROBE_LIB_CORE_SESSION_HOST_H_
#define ISAPROBE_LIB_CORE_SESSION_HOST_H_

#include <vector>

#include "lib/core/model/inventory.h"
#include "lib/core/system/python.h"
#include "lib/core/system/search.h"

namespace isaprobe::internal {

// `roots` are the toolchain installs to search for LLVM and MLIR headers.
Host ProbeHost(const PythonEnvironment& python, const std::vector<Place>& roots, Search& search);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SESSION_HOST_H_
