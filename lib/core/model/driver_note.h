// What to tell a user about an NVIDIA driver that is not simply in order.

#ifndef ISAPROBE_LIB_CORE_MODEL_DRIVER_NOTE_H_
#define ISAPROBE_LIB_CORE_MODEL_DRIVER_NOTE_H_

#include <optional>

#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"

namespace isaprobe::internal {

std::optional<Finding> DriverNote(const Driver& driver);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_MODEL_DRIVER_NOTE_H_
