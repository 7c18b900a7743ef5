// What no tool tells about AMD's toolchain. rules.cpp has the tables and their sources.

#ifndef ISAPROBE_LIB_CORE_AMD_NEGOTIATE_RULES_H_
#define ISAPROBE_LIB_CORE_AMD_NEGOTIATE_RULES_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "isaprobe/version.h"

namespace isaprobe::internal {

inline constexpr int kOldestCodeObject = 4;
inline constexpr int kNewestCodeObject = 6;

// The newest code object version that each part accepts.
int LlvmCodeObject(Version llvm);
int LldCodeObject(Version lld);

// The module flag from which this LLVM takes the version, or "".
std::string CodeObjectFlag(Version llvm);

// The default first.
std::vector<int> WavefrontSizes(absl::string_view processor);

// "fnuz" or "ocp": the format of the processor's FP8 instructions, if it has any.
std::string Fp8Format(absl::string_view processor);
// Whether it has XF32 instructions, for which LLVM has no flag before release 20.
bool HasXf32(absl::string_view processor);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_AMD_NEGOTIATE_RULES_H_
