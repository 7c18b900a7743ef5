// What an image has that may be for a GPU, and what it tells the container runtime.
// All of these need an ImageScope.

#ifndef ISAPROBE_LIB_DOCTOR_READ_MACHINES_IMAGE_CONTENTS_H_
#define ISAPROBE_LIB_DOCTOR_READ_MACHINES_IMAGE_CONTENTS_H_

#include <optional>
#include <string>
#include <vector>

#include "isaprobe/version.h"
#include "lib/core/system/search.h"
#include "lib/doctor/read/records/container_facts.h"

namespace isaprobe::internal {

struct ImageTree {
  std::vector<std::string> pythons = {};   // Each is an environment, or a folder of packages.
  std::vector<std::string> binaries = {};  // The programs and libraries outside of those.
  std::vector<std::string> unread = {};    // An error for each folder that could not be listed.
};

// It leaves out caches, and NVIDIA's and AMD's toolkits.
ImageTree WalkImage();

// The path of its C library, or "".
std::string LibcOfImage();
std::optional<Version> GlibcOfImage();

// The folder that a container runtime gives as HOME, for a name or a number.
std::string HomeOf(const std::string& user);

// Fills in `requirements` and what concerns the driver.
void ReadRuntimeFacts(Search& search, ContainerFacts& facts);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_MACHINES_IMAGE_CONTENTS_H_
