#include "lib/core/elf/image_paths.h"

#include <optional>

#include "lib/core/support/paths.h"
#include "lib/core/system/files.h"

namespace isaprobe::internal {

std::string InImage(const std::string& path, const Search& search) {
  const std::string inside = search.System(path);
  return Stat(inside).Exists() || ReadLink(inside) ? inside : path;
}

std::string FollowLinks(std::string path, const Search& search) {
  constexpr int kMostLinks = 40;
  for (int followed = 0; search.HasSysroot() && followed < kMostLinks; ++followed) {
    const std::optional<std::string> target = ReadLink(path);
    if (!target) break;
    path = (*target)[0] == '/' ? InImage(*target, search) : JoinPath(DirName(path), *target);
  }
  return path;
}

}  // namespace isaprobe::internal
