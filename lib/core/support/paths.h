// File names, as text.

#ifndef ISAPROBE_LIB_CORE_SUPPORT_PATHS_H_
#define ISAPROBE_LIB_CORE_SUPPORT_PATHS_H_

#include <string>

#include "absl/strings/string_view.h"

namespace isaprobe::internal {

// "a/b/c" gives "a/b" and "c".
std::string DirName(absl::string_view path);
std::string BaseName(absl::string_view path);

std::string JoinPath(absl::string_view folder, absl::string_view name);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SUPPORT_PATHS_H_
