// The NVIDIA driver and its GPUs, through libraries loaded at run time.
// Nothing here calls cuInit, after which a forked child could not use CUDA.

#ifndef ISAPROBE_LIB_CORE_NVIDIA_PROBE_DRIVER_H_
#define ISAPROBE_LIB_CORE_NVIDIA_PROBE_DRIVER_H_

#include <string>

#include "absl/status/statusor.h"
#include "lib/core/model/inventory.h"
#include "lib/core/system/search.h"
#include "lib/core/system/shared_library.h"

namespace isaprobe::internal {

// What the loader would give a CUDA program. NotFound if there is none.
absl::StatusOr<SharedLibrary> OpenDriverLibrary(const std::string& name, Search& search);

Driver ProbeNvidiaDriver(Search& search);

void AddNvidiaDevices(const Driver& driver, Search& search, DeviceList& devices);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_NVIDIA_PROBE_DRIVER_H_
