#include "lib/core/system/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <system_error>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/faults.h"
#include "lib/core/system/image_scope.h"

namespace isaprobe::internal {
namespace {

// Reads until `length` bytes or the end. `size` is a guess: files in /proc and
// /sys misstate theirs.
absl::StatusOr<std::string> ReadPart(const std::string& path, std::int64_t offset,
                                     std::size_t length, std::int64_t size) {
  const int descriptor =
      TEMP_FAILURE_RETRY(open(HostPath(path).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (descriptor < 0) return FileError(path, errno);
  const absl::Cleanup close_file = [descriptor] { close(descriptor); };
  std::string data(std::min<std::size_t>(length, size + 1), '\0');
  std::size_t used = 0;
  while (used < length) {
    if (used == data.size()) data.resize(std::min(length, 2 * used + 4096));
    const ssize_t count = TEMP_FAILURE_RETRY(
        pread(descriptor, &data[used], data.size() - used, offset + static_cast<off_t>(used)));
    if (count < 0) return FileError(path, errno);
    if (count == 0) break;
    used += count;
    // A short read that ends at the stated size needs no second one to confirm it.
    if (static_cast<std::int64_t>(used) == size) break;
  }
  data.resize(used);
  return data;
}

absl::Status TooLarge(const std::string& path, std::size_t limit) {
  return absl::FailedPreconditionError(
      absl::StrCat(Printable(path), ": larger than the limit of ", limit, " bytes"));
}

absl::StatusOr<std::size_t> SizeWithin(const std::string& path, std::size_t limit) {
  const FileInfo info = Stat(path);
  if (!info.Exists()) return FileError(path, info.error);
  if (!info.is_file) {
    return absl::FailedPreconditionError(absl::StrCat(Printable(path), ": not a regular file"));
  }
  if (static_cast<std::size_t>(info.size) > limit) return TooLarge(path, limit);
  return info.size;
}

}  // namespace

FileInfo Stat(const std::string& path) {
  FileInfo info;
  struct stat status = {};
  const std::string host = HostPath(path);
  if (TEMP_FAILURE_RETRY(stat(host.c_str(), &status)) != 0) {
    info.error = errno;
    FaultWatch::Notice(path, info.error);
    return info;
  }
  info.is_file = S_ISREG(status.st_mode);
  info.is_folder = S_ISDIR(status.st_mode);
  info.executable = info.is_file && (status.st_mode & 0111U) != 0 &&
                    (IsInImage() || access(host.c_str(), X_OK) == 0);
  info.size = status.st_size;
  info.id = {status.st_dev, status.st_ino};
  return info;
}

bool CanReadAndWrite(const std::string& path) {
  return access(HostPath(path).c_str(), R_OK | W_OK) == 0;
}

bool CanOpen(const std::string& path) {
  const int descriptor = open(HostPath(path).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) FaultWatch::Notice(path, errno);
  return descriptor >= 0 && close(descriptor) == 0;
}

std::string ErrorText(int error) { return std::generic_category().message(error); }

absl::Status FileError(const std::string& path, int error) {
  FaultWatch::Notice(path, error);
  const std::string message = absl::StrCat(Printable(path), ": ", ErrorText(error));
  if (error == ENOENT || error == ENOTDIR) return absl::NotFoundError(message);
  if (error == EACCES || error == EPERM) return absl::PermissionDeniedError(message);
  return absl::UnavailableError(message);
}

std::string AbsolutePath(const std::string& path) {
  char folder[PATH_MAX];
  if (path.empty()) return path;
  if (path[0] == '/' || getcwd(folder, sizeof folder) == nullptr) return JoinPath(path, "");
  const std::string base = IsInImage() ? ImageScope::Current()->working_folder() : folder;
  return JoinPath(JoinPath(base, absl::StripPrefix(path, "./")), "");
}

std::string RealPath(const std::string& path) {
  if (ImageScope* image = ImageScope::Current()) {
    return Stat(path).Exists()
               ? JoinPath(image->Resolve(path, /*follows_last=*/true).value_or(path), "")
               : path;
  }
  char resolved[PATH_MAX];
  return realpath(path.c_str(), resolved) != nullptr ? resolved : path;
}

std::optional<std::string> ReadLink(const std::string& path) {
  char target[PATH_MAX];
  const ssize_t length =
      readlink(HostPath(path, /*follows_last=*/false).c_str(), target, sizeof target);
  if (length < 0) return std::nullopt;
  return std::string(target, length);
}

absl::StatusOr<std::string> ReadFile(const std::string& path, std::size_t limit) {
  ISAPROBE_ASSIGN_OR_RETURN(const std::size_t size, SizeWithin(path, limit));
  absl::StatusOr<std::string> data = ReadPart(path, 0, limit + 1, static_cast<std::int64_t>(size));
  return !data.ok() || data->size() <= limit ? std::move(data) : TooLarge(path, limit);
}

std::string ReadRange(const std::string& path, std::int64_t offset, std::size_t length) {
  const FileInfo info = Stat(path);
  if (!info.is_file || offset < 0 || offset >= info.size) return "";
  return ReadPart(path, offset, length, info.size - offset).value_or("");
}

absl::Status ReadStream(const std::string& path, ByteSink sink) {
  const auto failure = [&] {
    return Refusal(Code::kCannotRead, absl::StrCat(Printable(path), ": ", ErrorText(errno)),
                   "Name a readable file");
  };
  // O_NONBLOCK keeps a FIFO with no writer from hanging the open; <(...) has one.
  const int descriptor = path == "-"
                             ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                             : open(HostPath(path).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return failure();
  const absl::Cleanup close_file = [descriptor] { close(descriptor); };
  if (path != "-") fcntl(descriptor, F_SETFL, 0);
  std::string buffer(65536, '\0');
  while (true) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor, buffer.data(), buffer.size()));
    if (count <= 0) return count == 0 ? absl::OkStatus() : failure();
    ISAPROBE_RETURN_IF_ERROR(sink(absl::string_view(buffer.data(), count)));
  }
}

absl::StatusOr<std::vector<std::string>> ListFolder(const std::string& path) {
  DIR* folder = opendir(HostPath(path).c_str());
  if (folder == nullptr) return FileError(path, errno);
  const absl::Cleanup close_folder = [folder] { closedir(folder); };
  std::vector<std::string> names;
  while (const dirent* entry = readdir(folder)) {
    const absl::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  absl::c_sort(names, [](const std::string& a, const std::string& b) {
    return strverscmp(a.c_str(), b.c_str()) < 0;
  });
  return names;
}

std::vector<std::string> Glob(const std::string& base, absl::string_view pattern) {
  const std::size_t wildcard = pattern.find_first_of("*[");
  if (wildcard == absl::string_view::npos) {
    std::string path = JoinPath(base, pattern);
    if (!Stat(path).Exists()) return {};
    return {std::move(path)};
  }
  const std::size_t start = pattern.rfind('/', wildcard) + 1;
  const std::size_t end = std::min(pattern.find('/', wildcard), pattern.size());
  const std::string parent = JoinPath(base, pattern.substr(0, start));
  const std::string part(pattern.substr(start, end - start));

  // Not ListFolder(): sorting all of /usr/bin costs more than a whole plan.
  DIR* folder = opendir(HostPath(parent).c_str());
  if (folder == nullptr) {
    FaultWatch::Notice(parent, errno);
    return {};
  }
  std::vector<std::string> names;
  {
    const absl::Cleanup close_folder = [folder] { closedir(folder); };
    while (const dirent* entry = readdir(folder)) {
      if (fnmatch(part.c_str(), entry->d_name, FNM_PERIOD) == 0) names.emplace_back(entry->d_name);
    }
  }
  absl::c_sort(names, [](const std::string& a, const std::string& b) {
    return strverscmp(a.c_str(), b.c_str()) > 0;
  });
  std::vector<std::string> paths;
  for (const std::string& name : names) {
    for (std::string& path : Glob(JoinPath(parent, name), pattern.substr(end))) {
      paths.push_back(std::move(path));
    }
  }
  return paths;
}

int WriteAll(int descriptor, absl::string_view data) {
  while (!data.empty()) {
    const ssize_t count = write(descriptor, data.data(), data.size());
    if (count >= 0) {
      data.remove_prefix(count);
    } else if (errno == EAGAIN) {
      pollfd writable = {descriptor, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

}  // namespace isaprobe::internal
