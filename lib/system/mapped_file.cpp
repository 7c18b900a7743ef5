#include "lib/system/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "lib/support/elf.h"
#include "lib/support/unicode.h"
#include "lib/system/faults.h"
#include "lib/system/files.h"

namespace isaprobe::internal {

// The signal handler walks a list of these, so they are used again and never freed.
struct MappedFile::Range {
  std::atomic<const char*> start;
  std::atomic<std::size_t> size = 0;
  std::atomic<bool> has_failed = false;
  Range* next = nullptr;
};

namespace {

std::atomic<MappedFile::Range*> mapped_ranges = nullptr;

MappedFile::Range* Register(absl::string_view bytes) {
  MappedFile::Range* range = mapped_ranges;
  for (const char* none = nullptr; range != nullptr; range = range->next, none = nullptr) {
    if (range->start == nullptr && range->start.compare_exchange_strong(none, bytes.data())) break;
  }
  if (range == nullptr) {
    range = new MappedFile::Range{bytes.data()};
    range->next = mapped_ranges;
    while (!mapped_ranges.compare_exchange_weak(range->next, range)) continue;
  }
  range->has_failed = false;
  range->size = bytes.size();
  return range;
}

// Puts zeros in the place of the lost page and of those after it.
bool OnBusError(int number, const siginfo_t& info) {
  if (number != SIGBUS || info.si_code <= 0) return false;
  for (MappedFile::Range* range = mapped_ranges; range != nullptr; range = range->next) {
    const char* start = range->start;
    const std::size_t size = range->size;
    std::size_t offset =
        reinterpret_cast<std::uintptr_t>(info.si_addr) - reinterpret_cast<std::uintptr_t>(start);
    if (offset >= size) continue;
    offset -= offset % getpagesize();
    range->has_failed = true;
    return mmap(const_cast<char*>(start) + offset, size - offset, PROT_READ,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
  }
  return false;
}

std::int64_t TimeOfWriting(const struct stat& status) {
  return status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec;
}

}  // namespace

MappedFile::MappedFile() : signals_(BorrowedSignals::User::kMappedFiles, OnBusError, {SIGBUS}) {}

MappedFile::~MappedFile() {
  if (range_ == nullptr) return;
  range_->size = 0;
  range_->start = nullptr;
  munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

absl::StatusOr<std::unique_ptr<MappedFile>> MappedFile::Open(const std::string& path,
                                                             std::size_t limit) {
  // O_NONBLOCK keeps a FIFO from hanging the open.
  const int descriptor = TEMP_FAILURE_RETRY(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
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
  file->range_ = Register(file->bytes_);
  return file;
}

absl::Status MappedFile::Unchanged() const {
  if (range_ == nullptr) return absl::OkStatus();
  // If another file has taken its name, ours is still whole.
  struct stat now = {};
  const bool is_rewritten =
      stat(path_.c_str(), &now) == 0 && now.st_ino == inode_ &&
      (TimeOfWriting(now) != changed_at_ || static_cast<std::size_t>(now.st_size) != bytes_.size());
  if (!is_rewritten && !range_->has_failed) return absl::OkStatus();
  FaultWatch::Notice(path_, ESTALE);
  return absl::UnavailableError(Printable(path_) + (is_rewritten
                                                        ? " changed while it was being read"
                                                        : " could not be read to its end"));
}

void MappedFile::ReleasePages() const {
  if (range_ != nullptr) madvise(const_cast<char*>(bytes_.data()), bytes_.size(), MADV_DONTNEED);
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
