// What to install, or to set, so that a build from source works.

#ifndef ISAPROBE_LIB_DOCTOR_JUDGE_BUILDS_FIXES_H_
#define ISAPROBE_LIB_DOCTOR_JUDGE_BUILDS_FIXES_H_

#include <string>
#include <vector>

#include "lib/core/model/gpu.h"
#include "lib/core/model/remedy.h"
#include "lib/doctor/judge/kernels/loading.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/source_build.h"

namespace isaprobe::internal {

// The GPUs of every machine that is asked about, each with its driver's CUDA level or its ROCm.
using Destinations = std::vector<Loader>;
Destinations DestinationsOf(const std::vector<Machine>& machines, Vendor vendor);

// A toolkit that suits torch and all the destinations, or else which of their demands conflict.
Remedy ToolkitFix(const SourceBuild& build, const Destinations& destinations);

// A gcc of this major or, with 0, of any that suits the toolkit.
Remedy HostFix(const SourceBuild& build, int major, const Destinations& destinations);

Remedy HeaderFix(const SourceBuild& build, const std::string& header,
                 const Destinations& destinations);

// The fix for `build.error`.
Remedy ErrorFix(const SourceBuild& build, const Destinations& destinations);

// The command that points a shell at the set which works.
std::string ChooseAgain(const Destinations& destinations);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_JUDGE_BUILDS_FIXES_H_
