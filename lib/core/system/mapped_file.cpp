#include "lib/core/system/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "lib/core/support/elf.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/faults.h"
#include "lib/core/system/files.h"
#include "lib/core/system/image_scope.h"

namespace isaprobe::internal {
namespace {

std::int64_t TimeOfWriting(const struct stat& status) {
  return status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec;
}

}  // namespace

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

absl::StatusOr<std::unique_ptr<MappedFile>> MappedFile::Open(const std::string& path,
                                                             std::size_t limit) {
  // O_NONBLOCK keeps a FIFO from hanging the open.
  const int descriptor =
      TEMP_FAILURE_RETRY(open(HostPath(path).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (descriptor < 0) return FileError(path, errno);
  const absl::Cleanup close_file = [descriptor] { close(descriptor); };
  struct stat status = {};
  if (fstat(descriptor, &status) != 0) return FileError(path, errno);
  if (!S_ISREG(status.st_mode)) {
    return absl::FailedPreconditionError(Printable(path) + ": not a regular file");
  }
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size > limit) {
    return absl::FailedPreconditionError(
        absl::StrCat(Printable(path), ": larger than the limit of ", limit, " bytes"));
  }
  std::unique_ptr<MappedFile> file(new MappedFile());
  file->path_ = path;
  if (size == 0) return file;
  // A caller that sets a limit reads it all.
  const void* start = mmap(nullptr, size, PROT_READ,
                           MAP_PRIVATE | (limit < SIZE_MAX ? MAP_POPULATE : 0), descriptor, 0);
  if (start == MAP_FAILED) return FileError(path, errno);
  file->bytes_ = {static_cast<const char*>(start), size};
  file->inode_ = status.st_ino;
  file->changed_at_ = TimeOfWriting(status);
  return file;
}

absl::Status MappedFile::Unchanged() const {
  if (bytes_.empty()) return absl::OkStatus();
  // If another file has taken its name, ours is still whole.
  struct stat now = {};
  const bool is_rewritten =
      stat(HostPath(path_).c_str(), &now) == 0 && now.st_ino == inode_ &&
      (TimeOfWriting(now) != changed_at_ || static_cast<std::size_t>(now.st_size) != bytes_.size());
  if (!is_rewritten) return absl::OkStatus();
  FaultWatch::Notice(path_, ESTALE);
  return absl::UnavailableError(Printable(path_) + " changed while it was being read");
}

void MappedFile::ReleasePages() const {
  if (!bytes_.empty()) madvise(const_cast<char*>(bytes_.data()), bytes_.size(), MADV_DONTNEED);
}

bool IsWholeElf(const std::string& path) {
  const absl::StatusOr<std::unique_ptr<MappedFile>> file = MappedFile::Open(path);
  return file.ok() && ReadWholeElf((*file)->bytes()) && (*file)->Unchanged().ok();
}

std::string ReadElfSection(const std::string& path, absl::string_view name, std::size_t limit) {
  const absl::StatusOr<std::unique_ptr<MappedFile>> file = MappedFile::Open(path);
  if (!file.ok() || !IsElf((*file)->bytes())) return "";
  std::string content(SectionIn((*file)->bytes(), name).substr(0, limit));
  return (*file)->Unchanged().ok() ? content : "";
}

}  // namespace isaprobe::internal
