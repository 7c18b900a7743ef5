// A checkout's commits, read from its files, since git may be absent or refuse another user's.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_PINS_GIT_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_PINS_GIT_H_

#include <string>

namespace isaprobe::internal {

// The commit of `ref`, such as "HEAD" or "refs/tags/v1", or "" if it cannot be read.
std::string GitCommit(const std::string& checkout, const std::string& ref);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_PINS_GIT_H_
