// AMD's device libraries.

#ifndef ISAPROBE_LIB_CORE_AMD_PROBE_DEVICE_LIBS_H_
#define ISAPROBE_LIB_CORE_AMD_PROBE_DEVICE_LIBS_H_

#include "absl/time/time.h"
#include "lib/core/model/inventory.h"

namespace isaprobe::internal {

// Learns which files are whole, what wrote them, and which controls they use.
void ExamineDeviceLibs(DeviceLibs& libs);

// Has `llvm`, which must be at hand, read the files, and records what it said.
void TryDeviceLibs(const LlvmFacts& llvm, absl::Duration timeout, DeviceLibs& libs);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_AMD_PROBE_DEVICE_LIBS_H_
