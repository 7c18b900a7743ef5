// The judge of builds: can nvcc or hipcc build code here that these GPUs and drivers run?

#ifndef ISAPROBE_LIB_DOCTOR_JUDGE_BUILDS_BUILDS_H_
#define ISAPROBE_LIB_DOCTOR_JUDGE_BUILDS_BUILDS_H_

#include <string>

#include "lib/doctor/judge/builds/fixes.h"
#include "lib/doctor/judge/kernels/loading.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/source_build.h"

namespace isaprobe::internal {

// What holds whatever the GPU. The fixes suit all of `destinations`.
Verdict JudgeToolchain(const SourceBuild& build, const Destinations& destinations);

// What holds for one GPU, apart from that.
Verdict JudgeBuildFor(const SourceBuild& build, const Loader& loader,
                      const Destinations& destinations);

// "nvcc 12.8.93 (/usr/local/cuda/bin/nvcc) and gcc 13.3.0 (/usr/bin/gcc)"
std::string ToolchainLabel(const SourceBuild& build);

// "a CUDA source file builds with ..."
std::string BuildsWith(const SourceBuild& build);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_JUDGE_BUILDS_BUILDS_H_
