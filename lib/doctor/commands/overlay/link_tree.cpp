#include "lib/doctor/commands/overlay/link_tree.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <set>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/doctor/commands/common/atomic_write.h"

namespace isaprobe::internal {
namespace {

// Lists the links that we made in a folder.
constexpr char kLinkManifest[] = ".isa-probe-overlay";
constexpr char kDraftSuffix[] = ".isa-probe-new";
constexpr char kManifestMagic[] = "isa-probe overlay 1";

absl::Status CannotWrite(absl::string_view cause) {
  return Refusal(Code::kCannotWrite, cause,
                 "Free some space, or name a folder that you can write to");
}

absl::Status SystemFailure(const std::string& path) {
  return CannotWrite(absl::StrCat(Printable(path), ": ", ErrorText(errno)));
}

// The links that we may have made. During an upgrade a link has two targets.
using Manifest = std::set<std::pair<std::string, std::string>>;

// The magic, then paths and targets, each ended by a NUL, which no path holds.
absl::StatusOr<Manifest> ReadManifest(const std::string& path) {
  const absl::StatusOr<std::string> bytes = ReadFile(path, std::size_t{256} << 20);
  const bool is_link = ReadLink(path).has_value();
  if (absl::IsNotFound(bytes.status()) && !is_link) return Manifest();
  const std::vector<std::string> fields = absl::StrSplit(bytes.value_or(""), '\0');
  if (is_link || fields[0] != kManifestMagic) {
    return Refusal(Code::kCannotWrite,
                   Printable(path) + " is not a list of links that isa-probe wrote",
                   "Move it away, or name another folder");
  }
  Manifest manifest;
  for (std::size_t i = 1; i + 1 < fields.size(); i += 2) manifest.emplace(fields[i], fields[i + 1]);
  return manifest;
}

absl::Status WriteManifest(const std::string& path, const Manifest& manifest) {
  std::string bytes(kManifestMagic, sizeof kManifestMagic);
  for (const auto& [link, target] : manifest) {
    bytes.append(link).append(1, '\0').append(target).append(1, '\0');
  }
  const absl::Status status = WriteFileAtomically(path, bytes);
  return status.ok() ? status : CannotWrite(status.message());
}

absl::Status MakeFolders(const std::string& folder) {
  std::string prefix;
  for (const std::string& part : SplitOn(folder, "/")) {
    prefix = JoinPath(prefix, part);
    if (!Stat(prefix).is_folder && mkdir(prefix.c_str(), 0777) != 0 && errno != EEXIST) {
      return SystemFailure(prefix);
    }
  }
  return absl::OkStatus();
}

// The first entry on the way to `link` that is not a real folder inside `folder`, or "".
// Through a symbolic link we would be changing someone else's tree.
std::string Obstacle(const std::string& folder, const std::string& link) {
  std::string path;
  for (const std::string& part : SplitOn(DirName(link), "/")) {
    path = path.empty() ? part : JoinPath(path, part);
    struct stat status = {};
    if (part == ".." ||
        (lstat(JoinPath(folder, path).c_str(), &status) == 0 && !S_ISDIR(status.st_mode))) {
      return path;
    }
  }
  return "";
}

// Makes every link or, on a full disk or in a folder that is not ours, none. Each is made
// beside its place, and only then are they moved there, which takes no more room.
absl::Status PlaceLinks(const std::string& folder, const Links& links) {
  const auto draft_of = [&](const std::string& link) {
    return JoinPath(folder, link) + kDraftSuffix;
  };
  absl::Cleanup drop_drafts = [&] {
    for (const auto& [link, target] : links) unlink(draft_of(link).c_str());
  };
  for (const auto& [link, target] : links) {
    const std::string draft = draft_of(link);
    ISAPROBE_RETURN_IF_ERROR(MakeFolders(DirName(draft)));
    unlink(draft.c_str());
    if (symlink(target.c_str(), draft.c_str()) != 0) return SystemFailure(DirName(draft));
  }
  for (const auto& [link, target] : links) {
    const std::string path = JoinPath(folder, link);
    if (rename(draft_of(link).c_str(), path.c_str()) != 0) return SystemFailure(path);
  }
  std::move(drop_drafts).Cancel();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<LinkTreeChanges> UpdateLinkTree(const std::string& folder, const Links& links) {
  ISAPROBE_RETURN_IF_ERROR(MakeFolders(folder));
  // Every rank of a job may run this at once. Not every file system has locks.
  const int lock = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock < 0) return SystemFailure(folder);
  const absl::Cleanup unlock = [lock] { close(lock); };
  TEMP_FAILURE_RETRY(flock(lock, LOCK_EX));

  const std::string manifest_path = JoinPath(folder, kLinkManifest);
  ISAPROBE_ASSIGN_OR_RETURN(const Manifest listed, ReadManifest(manifest_path));
  Links ours;
  for (const auto& [link, target] : listed) {
    if (Obstacle(folder, link).empty() && ReadLink(JoinPath(folder, link)) == target) {
      ours.emplace(link, target);
    }
  }

  LinkTreeChanges changes;
  Links missing;
  Links stale = ours;
  std::set<std::string> in_the_way;  // Our own links, where a folder now belongs.
  for (const auto& [link, target] : links) {
    const std::string path = JoinPath(folder, link);
    const std::string obstacle = Obstacle(folder, link);
    struct stat status = {};
    if (ours.count(obstacle) > 0) in_the_way.insert(obstacle);
    if (stale.erase(link) > 0) {
      if (ours[link] == target) continue;
      missing.emplace(link, target);
      ++changes.removed;
    } else if (obstacle.empty() ? lstat(path.c_str(), &status) != 0 : ours.count(obstacle) > 0) {
      missing.emplace(link, target);
    } else if (RealPath(path) != RealPath(target)) {
      changes.conflicts.push_back(path);
    }
  }
  changes.made = missing.size();
  changes.removed += stale.size();
  if (missing.empty() && stale.empty()) return changes;

  // Listed before they are made, so that an interrupted run leaves no link unowned.
  Manifest both(ours.begin(), ours.end());
  both.insert(missing.begin(), missing.end());
  ISAPROBE_RETURN_IF_ERROR(WriteManifest(manifest_path, both));
  const auto remove = [&](const std::string& link) {
    const std::string path = JoinPath(folder, link);
    return unlink(path.c_str()) == 0 ? absl::OkStatus() : SystemFailure(path);
  };
  for (const std::string& link : in_the_way) {
    stale.erase(link);
    ISAPROBE_RETURN_IF_ERROR(remove(link));
  }
  ISAPROBE_RETURN_IF_ERROR(PlaceLinks(folder, missing));
  for (const auto& [link, target] : stale) ISAPROBE_RETURN_IF_ERROR(remove(link));
  return changes;
}

}  // namespace isaprobe::internal
