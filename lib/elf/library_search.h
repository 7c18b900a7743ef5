// Where glibc's loader looks for a library, in its order.

#ifndef ISAPROBE_LIB_ELF_LIBRARY_SEARCH_H_
#define ISAPROBE_LIB_ELF_LIBRARY_SEARCH_H_

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/elf/elf_library.h"
#include "lib/system/search.h"

namespace isaprobe::internal {

// The folders that a file names for its libraries.
struct OwnFolders {
  std::vector<std::string> rpath;  // Its own, then those of the files that led to it.
  std::vector<std::string> runpath;
};

// It reads each library once.
class LibrarySearch {
 public:
  explicit LibrarySearch(Search& search);

  const absl::StatusOr<std::unique_ptr<ElfLibrary>>& Read(const std::string& path);
  OwnFolders FoldersOf(const ElfLibrary& library, const std::string& path,
                       const std::vector<std::string>& inherited) const;

  // The library `name` for this CPU, or "". A damaged one is found, as the loader stops at it.
  // `without_variable` asks what would be found if LD_LIBRARY_PATH were unset.
  std::string Find(const std::string& name, const OwnFolders& folders, const std::string& machine,
                   bool without_variable = false);

  // The entries of LD_PRELOAD and /etc/ld.so.preload.
  const std::vector<std::string>& preloads() const { return preloads_; }
  // Whether LD_LIBRARY_PATH could give `name` from some working directory.
  bool DependsOnWorkingDirectory(const std::string& name) const;
  // Whether the sysroot is a whole system, with a C library of its own.
  bool is_image() const { return is_image_; }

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
  std::vector<std::string> relative_;
  std::vector<std::string> preloads_;
  bool is_image_ = false;
  std::set<const ElfLibrary*> touched_;
  std::map<std::string, std::multimap<std::string, std::string>> caches_;  // By root.
  std::map<std::string, absl::StatusOr<std::unique_ptr<ElfLibrary>>> read_;
};

// The first of `folders` that has the file `name`, joined to it, or "".
std::string FirstFileIn(const std::vector<std::string>& folders, const std::string& name);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_ELF_LIBRARY_SEARCH_H_
