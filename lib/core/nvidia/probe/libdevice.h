// NVIDIA's device library.

#ifndef ISAPROBE_LIB_CORE_NVIDIA_PROBE_LIBDEVICE_H_
#define ISAPROBE_LIB_CORE_NVIDIA_PROBE_LIBDEVICE_H_

#include "lib/core/model/inventory.h"

namespace isaprobe::internal {

// Checks that it is whole bitcode, and digests it.
void ExamineLibdevice(Libdevice& libdevice);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_NVIDIA_PROBE_LIBDEVICE_H_
