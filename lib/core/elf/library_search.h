// Where glibc's loader looks for a library, in its order.

#ifndef ISAPROBE_LIB_CORE_ELF_LIBRARY_SEARCH_H_
#define ISAPROBE_LIB_CORE_ELF_LIBRARY_SEARCH_H_

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/core/elf/elf_library.h"
#include "lib/core/system/search.h"

namespace isaprobe::internal {

// The folders that a file names for its libraries.
struct OwnFolders {
  std::vector<std::string> rpath;  // Its own, then those of the files that led to it.
  std::vector<std::string> runpath;
};

// It reads each library once.
class LibrarySearch {
 public:
  // The loader takes relative folders from the working directory. A search for something to run
  // leaves them out.
  enum class Relative { kLeftOut, kFollowed };
  explicit LibrarySearch(Search& search, Relative relative = Relative::kLeftOut);

  const absl::StatusOr<std::unique_ptr<ElfLibrary>>& Read(const std::string& path);
  OwnFolders FoldersOf(const ElfLibrary& library, const std::string& path,
                       const std::vector<std::string>& inherited) const;

  // The library `name` for this CPU, or "". A damaged one is found, as the loader stops at it.
  std::string Find(const std::string& name, const OwnFolders& folders, const std::string& machine);

  // The system's copy of `name` that has another number, or "".
  std::string OtherReleaseOf(const std::string& name) const;

  // The entries of LD_PRELOAD and /etc/ld.so.preload.
  const std::vector<std::string>& preloads() const { return preloads_; }
  // Whether LD_LIBRARY_PATH has a relative entry. An empty one is nearly always a slip, and is not.
  bool has_relative_entry() const { return has_relative_entry_; }

  // Keeps memory low between packages. It covers the libraries that were read since the last call.
  void ReleasePages();
  // An error for each library that has been overwritten since it was read.
  std::vector<absl::Status> Changes() const;

 private:
  bool Fits(const std::string& path, const std::string& machine);
  std::string FindInSystem(const std::string& name, const std::string& machine,
                           const std::string& root);

  Search& search_;
  std::vector<std::string> variable_;
  std::vector<std::string> uncached_;  // Folders that the cache will cover once an image starts.
  const bool follows_relative_;
  bool has_relative_entry_ = false;
  std::vector<std::string> preloads_;
  std::set<const ElfLibrary*> touched_;
  std::map<std::string, std::multimap<std::string, std::string>> caches_;  // By root.
  std::map<std::string, absl::StatusOr<std::unique_ptr<ElfLibrary>>> read_;
};

// Why the loader would not start `program`, as in "needs libxml2.so.2, which ...", or "".
std::string MissingLibraryOf(const std::string& program, Search& search);

// Those that /etc/ld.so.conf.d and /etc/ld.so.conf list.
std::vector<std::string> FoldersOfLdconfig();

// The first of `folders` that has the file `name`, joined to it, or "".
std::string FirstFileIn(const std::vector<std::string>& folders, const std::string& name);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_ELF_LIBRARY_SEARCH_H_
