// Reads how builds from source would fare.

#ifndef ISAPROBE_LIB_DOCTOR_READ_TOOLCHAINS_SOURCE_BUILDS_H_
#define ISAPROBE_LIB_DOCTOR_READ_TOOLCHAINS_SOURCE_BUILDS_H_

#include <vector>

#include "lib/core/model/gpu.h"
#include "lib/core/system/search.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/builders.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/source_build.h"

namespace isaprobe::internal {

// `search` has the variables that the build would see.
SourceBuild ReadSourceBuild(const Builder& builder, Vendor vendor, Installation& installation,
                            Search& search, const std::vector<Framework>& frameworks);

// One for each of the environment's packages that runs nvcc or hipcc while it works.
std::vector<SourceBuild> ReadPackageBuilds(Installation& installation, Search& search,
                                           const Environment& environment);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_TOOLCHAINS_SOURCE_BUILDS_H_
