// The other end of lib/doctor/commands/compile/generator.cpp.

#ifndef ISAPROBE_TOOLS_HELPER_GENERATE_H_
#define ISAPROBE_TOOLS_HELPER_GENERATE_H_

#include <string>

namespace isaprobe::helper {

// Prints PTX or an object file, and warnings to standard error. Returns the exit status.
int Generate(const std::string& job, const std::string& ir);

}  // namespace isaprobe::helper

#endif  // ISAPROBE_TOOLS_HELPER_GENERATE_H_
