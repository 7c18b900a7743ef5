// Files for a tool that cannot take its inputs from a stream.

#ifndef ISAPROBE_LIB_CORE_SYSTEM_INPUT_FOLDER_H_
#define ISAPROBE_LIB_CORE_SYSTEM_INPUT_FOLDER_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace isaprobe::internal {

// A private folder in $TMPDIR, which is removed with this object, whatever it then holds.
class InputFolder {
 public:
  InputFolder() = default;
  InputFolder(const InputFolder&) = delete;
  InputFolder& operator=(const InputFolder&) = delete;
  ~InputFolder();

  // The folder is made when it is first needed.
  absl::StatusOr<std::string> Path();
  // Returns the path of the new file, which is "input-1" and so on, with `extension`.
  absl::StatusOr<std::string> Add(absl::string_view content, absl::string_view extension);

 private:
  std::string folder_;
  int count_ = 0;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SYSTEM_INPUT_FOLDER_H_
