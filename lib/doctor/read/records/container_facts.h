// What a container image says, beside its packages.

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_CONTAINER_FACTS_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_CONTAINER_FACTS_H_

#include <map>
#include <string>
#include <vector>

namespace isaprobe::internal {

struct ContainerFacts {
  std::string name = {};
  std::string machine = {};   // The CPU of its C library.
  std::string python = {};    // The environment that was read, if any.
  bool was_searched = false;  // Its own settings lead to no environment with GPU packages.
  std::vector<std::string> unread_pythons = {};          // Others that have such packages.
  std::map<std::string, std::string> requirements = {};  // Its NVIDIA_REQUIRE_* variables.
  std::string compat = {};                               // The release of its cuda-compat.
  // A libcuda that its own settings put before the machine's, and that one's release. A stub has
  // none.
  std::string own_driver = {};
  std::string own_driver_release = {};
  std::string capabilities = {};  // Its NVIDIA_DRIVER_CAPABILITIES.
  bool has_command = false;
  // The Python that its command starts, if only other environments have GPU packages.
  std::string idle_python = {};
  // For each Python or program that cannot start, the interpreter that the image lacks.
  std::map<std::string, std::string> lost_interpreters = {};
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_CONTAINER_FACTS_H_
