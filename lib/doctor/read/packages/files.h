// Picks out the packages that have to do with a GPU, and accounts for each of their files.

#ifndef ISAPROBE_LIB_DOCTOR_READ_PACKAGES_FILES_H_
#define ISAPROBE_LIB_DOCTOR_READ_PACKAGES_FILES_H_

#include <map>
#include <string>
#include <vector>

#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/python/distributions.h"
#include "lib/doctor/read/python/source.h"
#include "lib/doctor/read/records/package.h"

namespace isaprobe::internal {

// One of those packages, while its libraries are being read.
struct Subject {
  Distribution* package;
  bool is_framework = false;
  bool retries_with_wheels = false;         // As in Framework.
  std::vector<std::string> libraries = {};  // The paths of those that are there, and whole.
  std::vector<std::string> loose = {};      // Its files of GPU code alone.
  // Libraries that an error message points at. They count even if they look optional.
  std::vector<std::string> suspects = {};
};

// By name. Errors for the other packages that cannot be read go to `unread`.
std::map<std::string, Subject> FindSubjects(Installation& installation,
                                            std::vector<std::string>& unread);

// Adds to the package's record, unless it has that file already, or enough of that kind.
void NoteFileFault(FileFault fault, Package& package);

Reach ReachOf(Statement::Runs runs);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_PACKAGES_FILES_H_
