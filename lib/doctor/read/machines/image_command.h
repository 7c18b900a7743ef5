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
  // Where Python looks first for modules: the folder of its script, or the working folder.
  std::vector<std::string> script_folders = {};
  std::map<std::string, std::string> variables = {};  // Those that the command itself sets.
};

// `environments` are those that the image has, for `conda run -n NAME` and the like.
Started FollowCommand(const std::vector<std::string>& command,
                      const std::map<std::string, std::string>& variables,
                      const std::vector<std::string>& environments);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_MACHINES_IMAGE_COMMAND_H_
