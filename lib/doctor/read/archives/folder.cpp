#include "lib/doctor/read/archives/folder.h"

#include <cstddef>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/system/files.h"
#include "lib/core/system/image_scope.h"
#include "lib/doctor/read/binaries/read.h"
#include "lib/doctor/read/python/distributions.h"
#include "llvm/Support/FileSystem.h"

namespace isaprobe::internal {

namespace {

// A compiled file that a package lists, and that is gone, may have held its GPU code.
void NoteLostFiles(Folder& folder) {
  for (const std::string& record : folder.records) {
    Distribution package{{"", "", DirName(DirName(record))}};
    package.record = ReadFile(record, std::size_t{64} << 20).value_or("");
    if (absl::StartsWith(ReadRange(JoinPath(DirName(record), "INSTALLER"), 0, 8), "conda")) {
      continue;
    }
    package.ForEachFile([&](const ListedFile& file) {
      const FileInfo info = IsCompiledName(file.path) ? Stat(file.path) : FileInfo();
      if (!info.Exists() && !ReadLink(file.path) && !IsForDevelopers(file.path, package)) {
        folder.unreadable.emplace_back(file.path, FileError(file.path, info.error));
      }
    });
  }
}

}  // namespace

Folder ListTree(const std::string& root) {
  namespace fs = llvm::sys::fs;
  Folder folder;
  std::set<FileId> seen;
  std::deque<std::string> entries = {root};
  std::deque<std::string> links;  // They wait, since what they lead to may be in the tree itself.
  while (!entries.empty() || !links.empty()) {
    std::deque<std::string>& queue = entries.empty() ? links : entries;
    const std::string path = std::move(queue.front());
    queue.pop_front();
    const FileInfo info = Stat(path);
    if (!info.Exists() && (&queue == &entries || IsNamedAsCode(path, ""))) {
      folder.unreadable.emplace_back(path, FileError(path, info.error));
    }
    if (!info.is_file && !info.is_folder) continue;
    // Installers share files among packages by hard links, and each needs its verdict.
    if (!seen.insert(info.id).second && (info.is_folder || &queue == &links)) continue;
    if (info.is_file) {
      folder.files.push_back(path);
      if (absl::EndsWith(path, ".dist-info/RECORD")) folder.records.push_back(path);
      continue;
    }
    std::vector<std::pair<std::string, bool>> inside;
    std::error_code error;
    for (fs::directory_iterator entry(HostPath(path), error, /*follow_symlinks=*/false);
         !error && entry != fs::directory_iterator(); entry.increment(error)) {
      inside.emplace_back(JoinPath(path, BaseName(entry->path())),
                          entry->type() == fs::file_type::symlink_file);
    }
    if (error) folder.unreadable.emplace_back(path, FileError(path, error.value()));
    absl::c_sort(inside);
    for (auto& [name, is_link] : inside) (is_link ? links : entries).push_back(std::move(name));
  }
  absl::c_sort(folder.files);
  NoteLostFiles(folder);
  return folder;
}

void FindOwners(const std::string& root, const Folder& folder,
                std::map<std::string, std::string>& owners) {
  // The lines of `record` that start with `prefix` name files under `base`.
  const auto claim = [&](const std::string& record, const std::string& prefix,
                         const std::string& base) {
    constexpr std::size_t kMaxRecordBytes = std::size_t{64} << 20;
    const std::string text = ReadFile(record, kMaxRecordBytes).value_or("");
    for (absl::string_view line : absl::StrSplit(text, '\n')) {
      if (!absl::ConsumePrefix(&line, prefix)) continue;
      const auto owned = owners.find(JoinPath(base, line.substr(0, line.find(','))));
      if (owned != owners.end()) owned->second = DirName(record);
    }
  };
  for (const std::string& record : folder.records) claim(record, "", DirName(DirName(record)));
  std::string prefix;
  bool found = !folder.records.empty() || owners.empty();
  for (std::string inner = RealPath(root); !found && inner != DirName(inner);
       inner = DirName(inner)) {
    prefix = absl::StrCat(BaseName(inner), "/", prefix);
    for (const std::string& record : Glob(DirName(inner), "*.dist-info/RECORD")) {
      claim(record, prefix, root);
      found = true;
    }
  }
}

std::string PackageNamed(const std::string& path) {
  const std::string name = BaseName(path);
  const std::vector<std::string> parts =
      SplitOn(absl::StripSuffix(absl::StripSuffix(name, ".dist-info"), ".whl"), "-");
  return parts.size() < 2 ? name : parts[0] + " " + parts[1];
}

}  // namespace isaprobe::internal
