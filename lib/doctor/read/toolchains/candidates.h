// The toolkits and compilers on a machine, and the variables that point a build at a set of them.

#ifndef ISAPROBE_LIB_DOCTOR_READ_TOOLCHAINS_CANDIDATES_H_
#define ISAPROBE_LIB_DOCTOR_READ_TOOLCHAINS_CANDIDATES_H_

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "lib/core/model/gpu.h"
#include "lib/core/system/search.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/source_build.h"

namespace isaprobe::internal {

using Variables = std::vector<std::pair<std::string, std::string>>;

// A toolchain is one path for each of these parts. CUDA has only the first and the last.
enum class ToolchainPart { kToolkit, kClang, kDeviceLibs, kHost };
using Toolchain = std::map<ToolchainPart, std::string>;

// For each part, the likeliest first. `current` is the build as the variables stand.
std::map<ToolchainPart, std::vector<std::string>> ToolchainCandidates(Installation& installation,
                                                                      const SourceBuild& current);

// Those that reach the compiler itself, pip, torch and CMake.
Variables VariablesFor(const Toolchain& toolchain, Vendor vendor, Search& search);

// Those that lead the other compilers and the linker to what `builds` showed them to lack.
Variables HelpingVariables(const std::vector<SourceBuild>& builds, Installation& installation);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_TOOLCHAINS_CANDIDATES_H_
