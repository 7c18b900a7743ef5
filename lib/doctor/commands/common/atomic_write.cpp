#include "lib/doctor/commands/common/atomic_write.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <optional>
#include <string>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/time/clock.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"

namespace isaprobe::internal {
namespace {

bool IsDescriptorLink(const std::string& path) {
  return fnmatch("/proc/*/fd", DirName(path).c_str(), 0) == 0;
}

// Where `path` leads, even if nothing is there yet. It stops at a descriptor: "/proc/7/fd/1".
std::string FollowLinks(std::string path) {
  constexpr int kMaxLinks = 40;
  for (int i = 0; i < kMaxLinks; ++i) {
    const std::string folder = RealPath(DirName(path));
    path = JoinPath(folder, BaseName(path));
    const std::optional<std::string> target = ReadLink(path);
    if (!target || IsDescriptorLink(path)) break;
    path = absl::StartsWith(*target, "/") ? *target : JoinPath(folder, *target);
  }
  return path;
}

// For someone else's file, which only root could replace and leave theirs. Returns 0 or an errno.
int Overwrite(const std::string& path, absl::string_view data) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  if (descriptor < 0) return errno;
  const absl::Cleanup close_file = [descriptor] { close(descriptor); };
  const auto size = static_cast<off_t>(data.size());
  // With the room taken first, a full disk cannot leave it half written.
  if (const int error = size > 0 ? posix_fallocate(descriptor, 0, size) : 0) return error;
  if (const int error = WriteAll(descriptor, data)) return error;
  return ftruncate(descriptor, size) == 0 ? 0 : errno;
}

// Returns 0 or an errno. `old` is null if there is no file yet.
int Replace(const std::string& path, const struct stat* old, absl::string_view data) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  const absl::Cleanup let_signals_in = [&] { pthread_sigmask(SIG_SETMASK, &before, nullptr); };

  const std::string draft =
      absl::StrCat(DirName(path), "/.isa-probe-", getpid(), "-", absl::GetCurrentTimeNanos());
  const int descriptor = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) return errno;
  const absl::Cleanup drop_draft = [&] {
    close(descriptor);
    unlink(draft.c_str());
  };
  if (old != nullptr) {
    if (fchown(descriptor, old->st_uid, old->st_gid) != 0) return Overwrite(path, data);
    fchmod(descriptor, old->st_mode & 0777U);
  }
  if (const int error = WriteAll(descriptor, data)) return error;
  return fsync(descriptor) == 0 && rename(draft.c_str(), path.c_str()) == 0 ? 0 : errno;
}

}  // namespace

absl::Status WriteFileAtomically(const std::string& path, absl::string_view data) {
  const auto refuse = [&](const char* why) {
    return absl::FailedPreconditionError(absl::StrCat(Printable(path), ": ", why));
  };
  const std::string target = FollowLinks(path);
  struct stat old = {};
  int error = 0;
  if (IsDescriptorLink(target)) {
    // The file behind a descriptor may be a job's log, which others write too.
    if (DirName(target) != RealPath("/proc/self/fd")) return refuse("another process's descriptor");
    error = WriteAll(ParseNumber(BaseName(target)).value_or(-1), data);
  } else if (stat(target.c_str(), &old) != 0) {
    error = errno == ENOENT && !absl::EndsWith(path, "/") ? Replace(target, nullptr, data) : errno;
  } else if (!S_ISREG(old.st_mode)) {
    return refuse("not a regular file");
  } else if ((old.st_mode & 0222U) == 0 || access(target.c_str(), W_OK) != 0) {
    return refuse("the file is read-only");
  } else {
    error = Replace(target, &old, data);
  }
  return error == 0 ? absl::OkStatus() : FileError(path, error);
}

}  // namespace isaprobe::internal
