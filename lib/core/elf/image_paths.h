// Paths that are written in the files of a sysroot, which may hold only part of a system.

#ifndef ISAPROBE_LIB_CORE_ELF_IMAGE_PATHS_H_
#define ISAPROBE_LIB_CORE_ELF_IMAGE_PATHS_H_

#include <string>

#include "lib/core/system/search.h"

namespace isaprobe::internal {

// An absolute path from one of the image's files. One that the image lacks is this machine's.
std::string InImage(const std::string& path, const Search& search);

// Where the links at `path` lead, with absolute ones taken inside the image.
std::string FollowLinks(std::string path, const Search& search);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_ELF_IMAGE_PATHS_H_
