// The file system. Only ReadStream() blocks on a FIFO or reads without a limit.

#ifndef ISAPROBE_LIB_CORE_SYSTEM_FILES_H_
#define ISAPROBE_LIB_CORE_SYSTEM_FILES_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace isaprobe::internal {

// Device and inode: equal for every link to one file.
using FileId = std::pair<std::uint64_t, std::uint64_t>;

struct FileInfo {
  int error = 0;  // errno
  bool is_file = false;
  bool is_folder = false;
  bool executable = false;
  std::int64_t size = 0;
  FileId id;

  bool Exists() const { return error == 0; }
};

// Follows links.
FileInfo Stat(const std::string& path);
bool CanReadAndWrite(const std::string& path);

// After another library has failed to open a file, this tells a FaultWatch why.
bool CanOpen(const std::string& path);
std::string ErrorText(int error);
absl::Status FileError(const std::string& path, int error);
// Relative to the working directory, with links left as they are.
std::string AbsolutePath(const std::string& path);
// With every link resolved, or `path` itself if that fails.
std::string RealPath(const std::string& path);
std::optional<std::string> ReadLink(const std::string& path);

// A whole regular file. A larger one than `limit` is an error.
absl::StatusOr<std::string> ReadFile(const std::string& path,
                                     std::size_t limit = std::size_t{1} << 20);
// Up to `length` bytes of a regular file; fewer if it ends or cannot be read.
std::string ReadRange(const std::string& path, std::int64_t offset, std::size_t length);

// Calls `sink` with successive pieces of a file or a pipe, or of standard input for "-".
// It waits for a pipe's writer, and its limit is whatever `sink` enforces.
using ByteSink = absl::FunctionRef<absl::Status(absl::string_view)>;
absl::Status ReadStream(const std::string& path, ByteSink sink);

// Entry names in version order: "cuda-9" before "cuda-12".
absl::StatusOr<std::vector<std::string>> ListFolder(const std::string& path);

// The existing paths under `base` that match `pattern`, highest version first.
// Only `pattern` may hold wildcards.
std::vector<std::string> Glob(const std::string& base, absl::string_view pattern);

// Returns 0 or an errno.
int WriteAll(int descriptor, absl::string_view data);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SYSTEM_FILES_H_
