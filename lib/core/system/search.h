// The places that discovery may look in, and a log of where it did.

#ifndef ISAPROBE_LIB_CORE_SYSTEM_SEARCH_H_
#define ISAPROBE_LIB_CORE_SYSTEM_SEARCH_H_

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "isaprobe/prober.h"
#include "lib/core/model/origin.h"
#include "lib/core/support/paths.h"
#include "lib/core/system/files.h"

namespace isaprobe::internal {

// Debian's folder for this architecture. Naming it saves listing large folders.
#if defined(__aarch64__)
#define ISAPROBE_MULTIARCH_LIB "lib/aarch64-linux-gnu"
#elif defined(__powerpc64__)
#define ISAPROBE_MULTIARCH_LIB "lib/powerpc64le-linux-gnu"
#else
#define ISAPROBE_MULTIARCH_LIB "lib/x86_64-linux-gnu"
#endif

struct Place {
  std::string path;
  Origin origin;
};

class Search {
 public:
  explicit Search(const Options& options);

  std::optional<std::string> Variable(const std::string& name);
  // The folders in a variable. Relative ones are ignored, so that the working
  // directory never decides which tool runs.
  std::vector<Place> Folders(const std::string& name);
  // A copy in which a variable has another value, or with "" none.
  Search With(const std::string& name, const std::string& value) const;
  // A built-in absolute location, under the sysroot.
  std::string System(absl::string_view path) const;
  bool HasSysroot() const { return !sysroot_.empty(); }
  // Whether PATH was set, before the folder of a named Python was put on it.
  bool had_path() const { return had_path_; }
  // Whether the variables are the embedder's, not this process's.
  bool HasOwnEnvironment() const { return own_environment_; }

  // Stat() and Glob(), logged.
  FileInfo Look(const std::string& path);
  std::vector<std::string> Find(const std::string& base, absl::string_view pattern);
  // As Find(), labelled.
  void Collect(const Place& base, absl::string_view pattern, std::vector<Place>& places);

  // Prefixes that package managers announce: conda, Spack views, Nix profiles.
  std::vector<Place> PackagePrefixes();
  // The install folders of a Spack package, loaded or not.
  std::vector<Place> SpackInstalls(absl::string_view package);

  const std::map<std::string, std::string>& environment() const { return environment_; }
  const std::map<std::string, std::string>& variables_read() const { return read_; }
  const std::vector<std::string>& log() const { return log_; }

 private:
  std::map<std::string, std::string> environment_;
  std::map<std::string, std::string> read_;
  std::string sysroot_;
  bool own_environment_;
  bool had_path_;
  std::vector<std::string> log_;
};

// The environment of an interpreter, or the folder itself.
std::string PythonPrefix(const std::string& named);

// `places` without those that are not folders or repeat an earlier one.
std::vector<Place> DistinctFolders(const std::vector<Place>& places, Search& search);

// Whether the file is a script, or a program that a link calls by another name.
bool MayBeWrapper(const std::string& path);

// Adds files to a list of candidates, once however many paths lead to each.
template <typename T>
class CandidateList {
 public:
  // Each new candidate starts as a copy of `blank`.
  explicit CandidateList(std::vector<T>& list, T blank = {})
      : list_(list), blank_(std::move(blank)) {}

  // Returns the index of `place`, or -1 if nothing is there. A dangling link
  // counts, so that a report can name it.
  //
  // Links in different folders stay separate unless `by_file`, since each
  // belongs to its own install. So do links to a wrapper, which may go by its name.
  int Add(const Place& place, Search& search, bool by_file = false) {
    const FileInfo info = search.Look(place.path);
    if (!info.Exists() && !ReadLink(place.path)) return -1;
    const Key key = by_file && info.Exists() ? Key{info.id, ""} : FolderKey(place.path);
    auto [entry, is_new] = index_.emplace(key, static_cast<int>(list_.size()));
    if (!is_new && key.second.empty() && MayBeWrapper(place.path)) {
      const int first = entry->second;
      const std::string& known = list_[first].path;
      if (FolderKey(known) == FolderKey(place.path)) return first;
      std::tie(entry, is_new) =
          index_.emplace(FolderKey(place.path), static_cast<int>(list_.size()));
    }
    if (is_new) {
      T& candidate = list_.emplace_back(blank_);
      candidate.path = place.path;
      candidate.origin = place.origin;
    }
    return entry->second;
  }

 private:
  using Key = std::pair<FileId, std::string>;

  static Key FolderKey(const std::string& path) { return {Stat(DirName(path)).id, BaseName(path)}; }

  std::vector<T>& list_;
  T blank_;
  std::map<Key, int> index_;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SYSTEM_SEARCH_H_
