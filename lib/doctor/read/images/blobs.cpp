#include "lib/doctor/read/images/blobs.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "lib/core/support/json_scanner.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/core/system/image_scope.h"
#include "lib/core/system/programs.h"
#include "lib/doctor/read/images/layer_stream.h"
#include "lib/doctor/read/images/limits.h"

namespace isaprobe::internal {

std::optional<std::string> CleanEntryName(absl::string_view name) {
  std::vector<std::string> names;
  for (std::string& each : SplitOn(name, "/")) {
    if (each == ".." && names.empty()) return std::nullopt;
    if (each == "..") names.pop_back();
    if (each != ".." && each != ".") names.push_back(std::move(each));
  }
  return absl::StrJoin(names, "/");
}

Blobs Blobs::InFolder(std::string folder) {
  Blobs blobs;
  blobs.folder_ = std::move(folder);
  return blobs;
}

absl::StatusOr<std::optional<Blobs>> Blobs::InTar(const std::string& path) {
  constexpr std::size_t kMostMembers = 20000;
  const FileInfo info = Stat(path);
  if (path == "-" || !info.is_file) return std::optional<Blobs>();
  const std::unique_ptr<archive, decltype(&archive_read_free)> tar(archive_read_new(),
                                                                   archive_read_free);
  archive_read_support_format_tar(tar.get());
  if (archive_read_open_filename(tar.get(), path.c_str(), 16384) != ARCHIVE_OK) {
    return std::optional<Blobs>();
  }
  Blobs blobs;
  const auto name_in = [](const std::string& folder, const char* name) {
    return CleanEntryName(absl::StrCat(folder, "/", absl::NullSafeStringView(name))).value_or("");
  };
  for (std::size_t count = 0;; ++count) {
    archive_entry* entry = nullptr;
    const int result = archive_read_next_header(tar.get(), &entry);
    if (result == ARCHIVE_EOF) break;
    if (result != ARCHIVE_OK && result != ARCHIVE_WARN) return std::optional<Blobs>();
    const std::string name = name_in("", archive_entry_pathname(entry));
    if (MatchesAny(name, "usr usr/* etc etc/*") || count == kMostMembers) {
      return std::optional<Blobs>();
    }
    // `docker save` writes a layer that comes twice as a link.
    if (const char* target = archive_entry_symlink(entry)) {
      blobs.links_[name] = name_in(DirName(name), target);
    } else if (const char* same = archive_entry_hardlink(entry)) {
      blobs.links_[name] = name_in("", same);
    } else if (archive_entry_filetype(entry) == AE_IFREG) {
      const Blob blob{name, path, archive_filter_bytes(tar.get(), 0), archive_entry_size(entry)};
      if (blob.size > info.size - blob.offset) {
        return BadImage(Printable(absl::StrCat(path, " is cut short, in ", name)));
      }
      blobs.members_.insert_or_assign(name, blob);
    }
  }
  return std::optional(std::move(blobs));
}

std::optional<Blob> Blobs::Find(const std::string& name) const {
  const std::string clean = CleanEntryName(name).value_or("");
  if (!folder_.empty()) {
    const ImageScope inside(folder_);
    const FileInfo info = Stat("/" + clean);
    return info.is_file ? std::optional(Blob{clean, HostPath("/" + clean), 0, info.size})
                        : std::nullopt;
  }
  const auto link = links_.find(clean);
  const auto member = members_.find(link == links_.end() ? clean : link->second);
  return member == members_.end() ? std::nullopt : std::optional(member->second);
}

absl::StatusOr<std::string> Blobs::Read(const std::string& name) const {
  const std::optional<Blob> blob = Find(name);
  if (!blob) return BadImage("the image lacks " + Printable(name));
  if (!CanOpen(blob->path)) {
    return BadImage(FileError(blob->path, errno).message(), "Make it readable");
  }
  std::string text = ReadRange(blob->path, blob->offset,
                               std::min<std::int64_t>(blob->size.value_or(0), kMaxJsonBytes + 1));
  const std::optional<std::string> digest =
      FirstGroup(name, R"((?:^|sha256/)([0-9a-f]{64})(?:\.json)?$)");
  if (digest && text.size() <= kMaxJsonBytes && *digest != Sha256Of(text)) {
    return BadImage(
        absl::StrCat("the image's ", Printable(name), " is damaged: its digest differs"));
  }
  return text;
}

}  // namespace isaprobe::internal
