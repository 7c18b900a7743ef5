// AMD GPUs as the ROCm runtime would see them, without opening /dev/kfd.

#ifndef ISAPROBE_LIB_CORE_AMD_PROBE_DEVICES_H_
#define ISAPROBE_LIB_CORE_AMD_PROBE_DEVICES_H_

#include <functional>
#include <vector>

#include "absl/time/time.h"
#include "lib/core/model/inventory.h"
#include "lib/core/system/search.h"

namespace isaprobe::internal {

// `rocm_roots` is called only if rocminfo must be looked for.
void AddAmdDevices(const std::function<std::vector<Place>()>& rocm_roots, absl::Duration timeout,
                   Search& search, DeviceList& devices);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_AMD_PROBE_DEVICES_H_
