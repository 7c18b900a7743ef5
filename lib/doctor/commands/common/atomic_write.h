// Writing a file that others may be reading.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_COMMON_ATOMIC_WRITE_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_COMMON_ATOMIC_WRITE_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace isaprobe::internal {

// A reader sees the old content or the new, and a failure or a signal leaves the old.
// Links, the owner and the mode are kept, and a read-only file is refused. A name for
// one of our descriptors, such as /dev/stdout, is written to instead.
absl::Status WriteFileAtomically(const std::string& path, absl::string_view data);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_COMMON_ATOMIC_WRITE_H_
