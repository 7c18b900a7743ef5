// A large file, read without copying it, that someone may be overwriting.

#ifndef ISAPROBE_LIB_CORE_SYSTEM_MAPPED_FILE_H_
#define ISAPROBE_LIB_CORE_SYSTEM_MAPPED_FILE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace isaprobe::internal {

// Ask Unchanged() before trusting what was read. As with any mapping, reading a page that has been
// cut off the file raises SIGBUS, so prefer ReadFile() where the time of a copy does not matter.
class MappedFile {
 public:
  // A regular file. One larger than `limit` is an error.
  static absl::StatusOr<std::unique_ptr<MappedFile>> Open(const std::string& path,
                                                          std::size_t limit = SIZE_MAX);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  absl::string_view bytes() const { return bytes_; }
  absl::Status Unchanged() const;
  // Takes what has been read out of this process's memory. It comes again if it is needed.
  void ReleasePages() const;

 private:
  MappedFile() = default;

  std::string path_;
  absl::string_view bytes_;
  std::uint64_t inode_ = 0;
  std::int64_t changed_at_ = 0;
};

// Whether the file is ELF of 64 bits, with all of its sections.
bool IsWholeElf(const std::string& path);
// The first `limit` bytes of the named section, or "".
std::string ReadElfSection(const std::string& path, absl::string_view name, std::size_t limit);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SYSTEM_MAPPED_FILE_H_
