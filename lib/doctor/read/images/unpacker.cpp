#include "lib/doctor/read/images/unpacker.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <unordered_set>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/core/system/image_scope.h"
#include "lib/doctor/read/binaries/read.h"
#include "lib/doctor/read/images/blobs.h"
#include "lib/doctor/read/images/layer_stream.h"
#include "lib/doctor/read/images/limits.h"

namespace isaprobe::internal {
namespace {

absl::Status CannotWrite(const std::string& path, int error) {
  return Refusal(Code::kCannotWrite, FileError(path, error).message(),
                 "Set TMPDIR to a folder with room for the unpacked image");
}

// Writes the entries of one tar. Each path is resolved inside the root before the kernel gets it.
class EntryWriter {
 public:
  EntryWriter(const std::string& root, bool is_layer, archive* tar, LayerStream& stream)
      : scope_(root), is_layer_(is_layer), tar_(tar), stream_(stream) {}

  absl::Status Write(archive_entry* entry) {
    const std::string name(absl::NullSafeStringView(archive_entry_pathname(entry)));
    ISAPROBE_ASSIGN_OR_RETURN(const std::string path, PathOf(name));
    if (path == scope_.root()) return absl::OkStatus();
    if (is_layer_ && absl::StartsWith(BaseName(path), ".wh.")) {
      return WhiteOut(DirName(path), BaseName(path).substr(4));
    }
    ISAPROBE_RETURN_IF_ERROR(MakeFolder(DirName(path)));
    struct stat old = {};
    const bool is_folder = archive_entry_filetype(entry) == AE_IFDIR;
    std::string same;
    if (const char* target = archive_entry_hardlink(entry)) {
      ISAPROBE_ASSIGN_OR_RETURN(same, PathOf(target));
    }
    if (same == path) return absl::OkStatus();
    if (lstat(path.c_str(), &old) == 0 && !(is_folder && S_ISDIR(old.st_mode))) Remove(path);
    if (is_folder) return MakeFolder(path);
    own_.insert(hash_(path));
    if (!same.empty() || archive_entry_filetype(entry) == AE_IFLNK) {
      scope_.ForgetLinks();
      const std::string target(absl::NullSafeStringView(archive_entry_symlink(entry)));
      if ((same.empty() ? symlink(target.c_str(), path.c_str())
                        : linkat(AT_FDCWD, same.c_str(), AT_FDCWD, path.c_str(), 0)) == 0) {
        return absl::OkStatus();
      }
      return errno == ENOENT || errno == EPERM ? stream_.Damaged(name + " is a link to no file")
                                               : CannotWrite(path, errno);
    }
    // A device or a FIFO becomes an empty file.
    return WriteFile(path, entry);
  }

  absl::Status Failure() const {
    return stream_.status().ok()
               ? stream_.Damaged(absl::NullSafeStringView(archive_error_string(tar_)))
               : stream_.status();
  }

 private:
  absl::StatusOr<std::string> PathOf(const std::string& name) {
    constexpr int kDeepest = 200;
    const std::optional<std::string> clean = CleanEntryName(name);
    if (!clean) return stream_.Damaged("its entry " + Quoted(name) + " leads out of the image");
    if (clean->empty()) return scope_.root();
    const std::optional<std::string> inside = scope_.Resolve("/" + *clean, /*follows_last=*/false);
    if (!inside || absl::c_count(*inside, '/') > kDeepest) {
      return stream_.Damaged("its entry " + Quoted(name) +
                             " is too deep, or under a link that leads nowhere");
    }
    return scope_.root() + *inside;
  }

  absl::Status MakeFolder(const std::string& path) {
    if (path.size() <= scope_.root().size() || !own_.insert(hash_(path)).second) {
      return absl::OkStatus();
    }
    ISAPROBE_RETURN_IF_ERROR(MakeFolder(DirName(path)));
    struct stat old = {};
    if (lstat(path.c_str(), &old) == 0 && !S_ISDIR(old.st_mode)) unlink(path.c_str());
    return mkdir(path.c_str(), 0700) == 0 || errno == EEXIST ? absl::OkStatus()
                                                             : CannotWrite(path, errno);
  }

  void Remove(const std::string& path) {
    std::error_code ignored;
    if (std::filesystem::is_directory(std::filesystem::symlink_status(path, ignored))) {
      for (const std::string& name : NamesIn(path)) Remove(JoinPath(path, name));
    }
    std::filesystem::remove(path, ignored);
    own_.erase(hash_(path));
    scope_.ForgetLinks();
  }

  static std::vector<std::string> NamesIn(const std::string& folder) {
    const ImageScope outside("");
    return ReadLink(folder) ? std::vector<std::string>()
                            : ListFolder(folder).value_or(std::vector<std::string>());
  }

  // A whiteout hides only what earlier layers wrote, wherever it stands in its own.
  void RemoveOlder(const std::string& path) {
    if (own_.count(hash_(path)) == 0) return Remove(path);
    for (const std::string& name : NamesIn(path)) RemoveOlder(JoinPath(path, name));
  }

  absl::Status WhiteOut(const std::string& folder, const std::string& name) {
    if (name.empty() || name == "." || name == "..") {
      return stream_.Damaged("it has a whiteout that names no file");
    }
    if (name != ".wh..opq") {
      RemoveOlder(JoinPath(folder, name));
    } else if (emptied_.insert(hash_(folder)).second) {
      for (const std::string& each : NamesIn(folder)) RemoveOlder(JoinPath(folder, each));
    }
    return absl::OkStatus();
  }

  // Of a large file that is no code, such as a model's weights, only the start and the size are
  // kept.
  absl::Status WriteFile(const std::string& path, archive_entry* entry) {
    constexpr std::int64_t kLargestKeptData = std::int64_t{64} << 20;
    const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                          (archive_entry_perm(entry) & 0111U) != 0 ? 0700 : 0600);
    if (file < 0) return CannotWrite(path, errno);
    const absl::Cleanup close_file = [file] { close(file); };
    const std::int64_t size = archive_entry_size(entry);
    la_int64_t end = 0;
    for (bool is_wanted = true; is_wanted;) {
      const void* data = nullptr;
      std::size_t length = 0;
      la_int64_t offset = 0;
      const int result = archive_read_data_block(tar_, &data, &length, &offset);
      if (result == ARCHIVE_EOF) break;
      if (result != ARCHIVE_OK) return Failure();
      const absl::string_view bytes(static_cast<const char*>(data), length);
      if (offset != end) lseek(file, offset, SEEK_SET);
      if (const int error = WriteAll(file, bytes)) return CannotWrite(path, error);
      end = offset + static_cast<la_int64_t>(length);
      if (offset == 0 && is_layer_ && size > kLargestKeptData) {
        is_wanted = MayHoldCode(path, bytes.substr(0, kStartBytes)) ||
                    MatchesAny(path, "*.whl *.zip *.egg *.bc *.py *.json");
      }
    }
    return end == size || ftruncate(file, size) == 0 ? absl::OkStatus() : CannotWrite(path, errno);
  }

  ImageScope scope_;
  const bool is_layer_;
  archive* const tar_;
  LayerStream& stream_;
  // The paths of a million entries would take too much memory.
  const std::hash<std::string> hash_ = {};
  std::unordered_set<std::size_t> own_;  // What this tar has written, and the folders above that.
  std::unordered_set<std::size_t> emptied_;
};

}  // namespace

absl::Status Unpacker::Apply(const Blob& blob, const std::function<bool(std::uint64_t)>& proceed) {
  LayerStream stream(blob, [&](std::uint64_t done) {
    const ImageScope outside("");
    return proceed(done);
  });
  const std::unique_ptr<archive, decltype(&archive_read_free)> tar(archive_read_new(),
                                                                   archive_read_free);
  EntryWriter writer(root_, takes_layers_, tar.get(), stream);
  archive_read_support_format_tar(tar.get());
  archive_read_support_format_empty(tar.get());
  const auto read = [](archive* /*tar*/, void* source, const void** data) -> la_ssize_t {
    const absl::string_view piece = static_cast<LayerStream*>(source)->Next();
    *data = piece.data();
    return static_cast<la_ssize_t>(piece.size());
  };
  if (archive_read_open(tar.get(), &stream, nullptr, read, nullptr) != ARCHIVE_OK) {
    if (takes_layers_ || !stream.status().ok()) return writer.Failure();
    return BadImage(blob.name + " is not a tar, whether plain, gzip or zstd",
                    "Give an OCI layout, the output of `docker save`, or an unpacked root");
  }
  for (archive_entry* entry = nullptr;;) {
    const int result = archive_read_next_header(tar.get(), &entry);
    if (result == ARCHIVE_EOF) return stream.Finish();
    // A name that the locale cannot spell gives a warning, and keeps its bytes.
    if (result != ARCHIVE_OK && result != ARCHIVE_WARN) return writer.Failure();
    bytes_ += std::min<std::uint64_t>(archive_entry_size(entry), kMaxImageBytes + 1);
    if (bytes_ > kMaxImageBytes || ++entries_ > kMaxImageEntries) {
      return BadImage(
          absl::StrCat(blob.name, " takes the image past the limit of ",
                       bytes_ > kMaxImageBytes ? absl::StrCat(kMaxImageBytes >> 30, " GiB")
                                               : absl::StrCat(kMaxImageEntries, " entries")),
          "Unpack it, and name its root");
    }
    ISAPROBE_RETURN_IF_ERROR(writer.Write(entry));
  }
}

}  // namespace isaprobe::internal
