// Runs compilers on small files, in a folder that is removed afterwards.

#ifndef ISAPROBE_LIB_DOCTOR_READ_TOOLCHAINS_WORKBENCH_H_
#define ISAPROBE_LIB_DOCTOR_READ_TOOLCHAINS_WORKBENCH_H_

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "isaprobe/subprocess.h"
#include "lib/core/system/input_folder.h"
#include "lib/core/system/search.h"
#include "lib/doctor/read/records/source_build.h"

namespace isaprobe::internal {

class Workbench {
 public:
  // The tools get the variables of `search`.
  Workbench(const Search& search, absl::Duration timeout);

  // The path of a new file. If it cannot be written, each later call fails with the reason.
  std::string Write(absl::string_view text, absl::string_view extension);

  // Side by side. Each command is the first list of words, then the second.
  using Command = std::pair<std::vector<std::string>, std::vector<std::string>>;
  std::vector<ToolResult> Run(const std::vector<Command>& commands);
  ToolResult Run(const std::vector<std::string>& start, const std::vector<std::string>& rest);

 private:
  InputFolder folder_;
  std::map<std::string, std::string> variables_;
  absl::Duration timeout_;
  absl::Status fault_;
};

// Nothing if the tool succeeded.
std::optional<BuildError> ErrorOf(const ToolResult& result);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_TOOLCHAINS_WORKBENCH_H_
