#include "lib/core/support/paths.h"

#include <cstddef>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace isaprobe::internal {

std::string DirName(absl::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == absl::string_view::npos) return ".";
  return slash == 0 ? "/" : std::string(path.substr(0, slash));
}

std::string BaseName(absl::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string JoinPath(absl::string_view folder, absl::string_view name) {
  while (absl::ConsumeSuffix(&folder, "/")) {
  }
  if (name.empty() && !folder.empty()) return std::string(folder);
  return absl::StrCat(folder, "/", absl::StripPrefix(name, "/"));
}

}  // namespace isaprobe::internal
