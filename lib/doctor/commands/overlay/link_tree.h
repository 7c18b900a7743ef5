// A folder of real directories and symbolic links that can be made again.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_OVERLAY_LINK_TREE_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_OVERLAY_LINK_TREE_H_

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace isaprobe::internal {

// Relative path to link target.
using Links = std::map<std::string, std::string>;

struct LinkTreeChanges {
  std::size_t made = 0;
  std::size_t removed = 0;
  std::vector<std::string> conflicts;  // Someone else's entries, left alone.
};

// Makes `folder` hold `links`. It replaces or removes only links that an
// earlier call made and that nobody has changed since.
absl::StatusOr<LinkTreeChanges> UpdateLinkTree(const std::string& folder, const Links& links);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_OVERLAY_LINK_TREE_H_
