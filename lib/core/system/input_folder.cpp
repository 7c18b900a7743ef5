#include "lib/core/system/input_folder.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/system/files.h"

namespace isaprobe::internal {
namespace {

absl::Status CannotWrite(const std::string& path, int error) {
  return Refusal(Code::kCannotWrite, FileError(path, error).message(),
                 "Set TMPDIR to a folder that you can write to");
}

}  // namespace

InputFolder::~InputFolder() {
  std::error_code ignored;
  if (!folder_.empty()) std::filesystem::remove_all(folder_, ignored);
}

absl::StatusOr<std::string> InputFolder::Path() {
  if (folder_.empty()) {
    const std::string chosen(absl::NullSafeStringView(std::getenv("TMPDIR")));
    const std::string parent = chosen.empty() ? "/tmp" : AbsolutePath(chosen);
    std::string folder = JoinPath(parent, "isa-probe-XXXXXX");
    if (mkdtemp(folder.data()) == nullptr) return CannotWrite(parent, errno);
    folder_ = folder;
  }
  return folder_;
}

absl::StatusOr<std::string> InputFolder::Add(absl::string_view content,
                                             absl::string_view extension) {
  ISAPROBE_RETURN_IF_ERROR(Path().status());
  std::string path = absl::StrCat(folder_, "/input-", ++count_, extension);
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (descriptor < 0) return CannotWrite(path, errno);
  int error = WriteAll(descriptor, content);
  if (close(descriptor) != 0 && error == 0) error = errno;
  if (error != 0) return CannotWrite(path, error);
  return path;
}

}  // namespace isaprobe::internal
