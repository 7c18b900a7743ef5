#include "lib/core/elf/library_search.h"

#include <cstddef>
#include <cstdint>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "lib/core/elf/image_paths.h"
#include "lib/core/support/bytes.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/core/system/image_scope.h"
#include "lib/core/system/process.h"

namespace isaprobe::internal {
namespace {

// What any system has. A sysroot that holds only GPU software takes these from this machine.
constexpr char kSystemLibraries[] =
    "ld-linux* libc.so.* libm.so.* libdl.so.* librt.so.* libpthread.so.* libutil.so.* "
    "libgcc_s.so.* libstdc++.so.* libz.so.* libgomp.so.*";

// The paths that ldconfig recorded, by name. The format is that of glibc's dl-cache.h.
std::multimap<std::string, std::string> ReadLoaderCache(const std::string& path) {
  constexpr std::size_t kHeaderBytes = 48;
  constexpr std::size_t kEntryBytes = 24;
  const std::string file = ReadFile(path, std::size_t{64} << 20).value_or("");
  // An older format may come first.
  const absl::string_view cache = absl::ClippedSubstr(file, file.find("glibc-ld.so.cache1.1"));
  const auto text_at = [&](std::size_t field) {
    const absl::string_view rest =
        absl::ClippedSubstr(cache, FieldAt<std::uint32_t>(cache, field), 4096);
    return std::string(rest.substr(0, rest.find('\0')));
  };
  std::multimap<std::string, std::string> paths;
  std::size_t at = kHeaderBytes;
  for (auto left = FieldAt<std::uint32_t>(cache, 20); left > 0 && Holds(cache, at, kEntryBytes);
       --left, at += kEntryBytes) {
    paths.emplace(text_at(at + 4), text_at(at + 8));
  }
  return paths;
}

std::vector<std::string> DefaultFolders(const std::string& machine) {
  return {absl::StrCat("/lib/", machine, "-linux-gnu"),
          absl::StrCat("/usr/lib/", machine, "-linux-gnu"),
          "/lib64",
          "/usr/lib64",
          "/lib",
          "/usr/lib"};
}

}  // namespace

LibrarySearch::LibrarySearch(Search& search, Relative relative)
    : search_(search), follows_relative_(relative == Relative::kFollowed) {
  const std::string variable(
      absl::StripAsciiWhitespace(search.Variable("LD_LIBRARY_PATH").value_or("")));
  for (const absl::string_view entry : absl::StrSplit(variable, absl::ByAnyChar(":;"))) {
    if (absl::StartsWith(entry, "/")) {
      variable_.emplace_back(entry);
    } else if (!variable.empty() && follows_relative_) {
      variable_.push_back(AbsolutePath(entry.empty() ? "." : std::string(entry)));
      has_relative_entry_ |= !entry.empty();
    }
  }
  // NVIDIA's container runtime runs ldconfig before it starts an image. Nothing does so for AMD.
  if (IsInImage() && Glob("/opt", "rocm*").empty()) uncached_ = FoldersOfLdconfig();
  preloads_ = SplitOn(search.Variable("LD_PRELOAD").value_or(""), " :");
  for (const std::string& path :
       SplitOn(ReadFile(search.System("/etc/ld.so.preload")).value_or(""), " :\t\n")) {
    preloads_.push_back(InImage(path, search));
  }
}

const absl::StatusOr<std::unique_ptr<ElfLibrary>>& LibrarySearch::Read(const std::string& path) {
  const auto [entry, is_new] = read_.try_emplace(path);
  if (is_new) entry->second = ElfLibrary::Open(FollowLinks(path, search_));
  if (entry->second.ok()) touched_.insert(entry->second->get());
  return entry->second;
}

void LibrarySearch::ReleasePages() {
  for (const ElfLibrary* library : touched_) library->ReleasePages();
  touched_.clear();
}

std::vector<absl::Status> LibrarySearch::Changes() const {
  std::vector<absl::Status> changes;
  for (const auto& [path, library] : read_) {
    if (absl::Status status = library.ok() ? (*library)->Unchanged() : absl::OkStatus();
        !status.ok()) {
      changes.push_back(std::move(status));
    }
  }
  return changes;
}

OwnFolders LibrarySearch::FoldersOf(const ElfLibrary& library, const std::string& path,
                                    const std::vector<std::string>& inherited) const {
  const std::string origin = DirName(path);
  OwnFolders folders;
  const bool has_runpath = !library.runpath.empty();
  for (const std::string& entry : SplitOn(has_runpath ? library.runpath : library.rpath, ":")) {
    const bool is_relative = entry[0] != '/' && entry[0] != '$';
    if (is_relative && !follows_relative_) continue;
    (has_runpath ? folders.runpath : folders.rpath)
        .push_back(absl::StrReplaceAll(entry[0] == '/' ? InImage(entry, search_)
                                       : is_relative   ? AbsolutePath(entry)
                                                       : entry,
                                       {{"$ORIGIN", origin},
                                        {"${ORIGIN}", origin},
                                        {"$PLATFORM", library.machine},
                                        {"${PLATFORM}", library.machine}}));
  }
  for (const std::string& folder : inherited) AddOnce(folders.rpath, folder);
  return folders;
}

// The loader passes over a file that it may not open, or that is for another CPU.
bool LibrarySearch::Fits(const std::string& path, const std::string& machine) {
  const absl::StatusOr<std::unique_ptr<ElfLibrary>>& library = Read(path);
  if (library.ok()) return (*library)->machine == machine;
  return !absl::IsUnimplemented(library.status()) && CanOpen(FollowLinks(path, search_));
}

std::string LibrarySearch::FindInSystem(const std::string& name, const std::string& machine,
                                        const std::string& root) {
  const auto [cache, is_new] = caches_.try_emplace(root);
  if (is_new) cache->second = ReadLoaderCache(JoinPath(root, "/etc/ld.so.cache"));
  std::vector<std::string> paths;
  for (auto [entry, end] = cache->second.equal_range(name); entry != end; ++entry) {
    paths.push_back(JoinPath(root, entry->second));
  }
  for (const std::string& folder : DefaultFolders(machine)) {
    paths.push_back(JoinPath(JoinPath(root, folder), name));
  }
  for (const std::string& folder : uncached_) paths.push_back(JoinPath(folder, name));
  const auto found =
      absl::c_find_if(paths, [&](const std::string& path) { return Fits(path, machine); });
  return found != paths.end() ? *found : "";
}

std::string LibrarySearch::Find(const std::string& name, const OwnFolders& folders,
                                const std::string& machine) {
  if (absl::StrContains(name, '/')) {
    return Fits(InImage(name, search_), machine) ? InImage(name, search_) : "";
  }
  const std::vector<std::string> none;
  for (const std::vector<std::string>* list : {folders.runpath.empty() ? &folders.rpath : &none,
                                               &std::as_const(variable_), &folders.runpath}) {
    for (const std::string& folder : *list) {
      const std::string path = JoinPath(folder, name);
      if (!Stat(path).Exists() && !ReadLink(path)) continue;
      if (std::string tidy = JoinPath(RealPath(folder), name); Fits(tidy, machine)) return tidy;
    }
  }
  const std::string found = FindInSystem(name, machine, search_.System("/"));
  return found.empty() && search_.HasSysroot() && MatchesAny(name, kSystemLibraries)
             ? FindInSystem(name, machine, "/")
             : found;
}

std::string LibrarySearch::OtherReleaseOf(const std::string& name) const {
  const std::size_t number = name.find(".so.");
  if (number == std::string::npos || absl::StrContains(name, '/')) return "";
  for (const std::string& folder : DefaultFolders(MachineName())) {
    const std::vector<std::string> releases =
        Glob(search_.System(folder), name.substr(0, number) + ".so.*");
    if (!releases.empty() && BaseName(releases.back()) != name) return releases.back();
  }
  return "";
}

std::string MissingLibraryOf(const std::string& program, Search& search) {
  LibrarySearch libraries(search);
  std::set<std::string> seen;
  std::vector<std::pair<std::string, std::vector<std::string>>> files = {{RealPath(program), {}}};
  for (std::size_t next = 0; next < files.size(); ++next) {
    const auto& file = libraries.Read(files[next].first);
    if (!file.ok()) continue;
    const OwnFolders folders = libraries.FoldersOf(**file, files[next].first, files[next].second);
    for (const std::string& name : (*file)->needed) {
      if (!seen.insert(name).second) continue;
      const std::string path = libraries.Find(name, folders, (*file)->machine);
      if (!path.empty()) {
        files.emplace_back(path, folders.rpath);
        continue;
      }
      const std::string other = libraries.OtherReleaseOf(name);
      return Printable(absl::StrCat("needs ", name, ", which the loader does not find",
                                    other.empty() ? "" : "; this system has ", other));
    }
  }
  return "";
}

std::vector<std::string> FoldersOfLdconfig() {
  std::vector<std::string> files = Glob("/etc/ld.so.conf.d", "*.conf");
  absl::c_sort(files);
  files.emplace_back("/etc/ld.so.conf");
  std::vector<std::string> folders;
  for (const std::string& file : files) {
    for (const std::string& line : SplitOn(ReadFile(file).value_or(""), "\r\n")) {
      const std::string folder(absl::StripAsciiWhitespace(line.substr(0, line.find('#'))));
      if (absl::StartsWith(folder, "/")) folders.push_back(folder);
    }
  }
  return folders;
}

std::string FirstFileIn(const std::vector<std::string>& folders, const std::string& name) {
  for (const std::string& folder : folders) {
    if (Stat(JoinPath(folder, name)).is_file) return JoinPath(RealPath(folder), name);
  }
  return "";
}

}  // namespace isaprobe::internal
