// Which files of a scattered ROCm go where in one root.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_OVERLAY_LAYOUT_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_OVERLAY_LAYOUT_H_

#include <string>
#include <vector>

#include "lib/core/system/files.h"
#include "lib/doctor/commands/overlay/link_tree.h"

namespace isaprobe::internal {

// The first source of each link wins.
class OverlayLayout {
 public:
  // A folder is mirrored file by file, since Bazel's globs want real directories.
  void Add(const std::string& link, const std::string& source);
  // Tools look for LLVM under both llvm/ and lib/llvm/.
  void AddUnderLlvm(const std::string& link, const std::string& source);
  void AddRocmEntries(const std::string& root);
  // Returns whether `bin` has a clang with a resource folder.
  bool AddClang(const std::string& bin);

  const Links& links() const { return links_; }

 private:
  bool AddResourceFolders(const std::string& llvm);
  bool Blocked(const std::string& link) const;

  Links links_;
  std::vector<FileId> ancestors_;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_OVERLAY_LAYOUT_H_
