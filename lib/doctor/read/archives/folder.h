// The files under a folder, and the packages that they belong to.

#ifndef ISAPROBE_LIB_DOCTOR_READ_ARCHIVES_FOLDER_H_
#define ISAPROBE_LIB_DOCTOR_READ_ARCHIVES_FOLDER_H_

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"

namespace isaprobe::internal {

struct Folder {
  // A file that is in the tree is not listed again under a symbolic link's name.
  std::vector<std::string> files;
  std::vector<std::pair<std::string, absl::Status>> unreadable;
  std::vector<std::string> records;  // The RECORD files of Python packages.
};

// Links are followed, but into no folder twice.
Folder ListTree(const std::string& root);

// Sets each of the paths in `owners` that a Python package has installed to its .dist-info folder.
// `root` may lie within a package.
void FindOwners(const std::string& root, const Folder& folder,
                std::map<std::string, std::string>& owners);

// "torch 2.6.0", from the name of a wheel or a .dist-info folder.
std::string PackageNamed(const std::string& path);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_ARCHIVES_FOLDER_H_
