// Which files of a device-library folder a target needs.

#ifndef ISAPROBE_LIB_CORE_AMD_NEGOTIATE_BITCODE_H_
#define ISAPROBE_LIB_CORE_AMD_NEGOTIATE_BITCODE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isaprobe/plan.h"
#include "lib/core/amd/negotiate/rules.h"
#include "lib/core/model/inventory.h"

namespace isaprobe::internal {

struct BitcodeNeeds {
  std::string processor;
  int wavefront_size = 0;
  int min_code_object = kOldestCodeObject;
  int max_code_object = kNewestCodeObject;
};

struct BitcodeSelection {
  std::vector<std::string> files;  // In link order.
  int code_object_version = 0;
};

// Whether the folder has oclc_* files. Triton's copy has none.
bool HasControlFiles(const DeviceLibs& libs);

// The newest code object version that the folder has a file for.
int NewestCodeObject(const DeviceLibs& libs);

// An error's message names the files that are missing or damaged.
absl::StatusOr<BitcodeSelection> SelectBitcode(const DeviceLibs& libs, const BitcodeNeeds& needs,
                                               const Request& request);

// What the control files define, for embedders that define it themselves.
std::vector<AmdControl> ControlConstants(const BitcodeNeeds& needs, int code_object_version,
                                         const Request& request);

// The plan as it would be for a module that names its own code object version.
absl::StatusOr<Plan> WithCodeObjectVersion(Plan plan, int version);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_AMD_NEGOTIATE_BITCODE_H_
