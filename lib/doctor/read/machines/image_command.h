// What an image's command starts, as far as its words and the scripts that they name show.
// Nothing is run. It needs an ImageScope.

#ifndef ISAPROBE_LIB_DOCTOR_READ_MACHINES_IMAGE_COMMAND_H_
#define ISAPROBE_LIB_DOCTOR_READ_MACHINES_IMAGE_COMMAND_H_

#include <map>
#include <string>
#include <vector>

namespace isaprobe::internal {

struct Started {
  std::vector<std::string> pythons = {};   // Interpreters, as they are named. One may be missing.
  std::vector<std::string> programs = {};  // The other compiled ones, by their real paths.
  // The last Python, unless that only runs one of the system's tools.
  std::string main_python = {};
  std::string script_folder = {};  // Where that one looks first for modules.
  bool is_sure =
      true;  // Otherwise a branch, or a value that we do not know, may lead to another Python.
  std::map<std::string, std::string> variables = {};  // Those that the command itself sets.
};

// `environments` are those that the image has, for `conda run -n NAME` and the like.
Started FollowCommand(const std::vector<std::string>& command,
                      const std::map<std::string, std::string>& variables,
                      const std::vector<std::string>& environments);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_MACHINES_IMAGE_COMMAND_H_
