// Learns what a toolchain can do by asking its own tools, so that their variables and their
// headers' limits need not be imitated.

#ifndef ISAPROBE_LIB_DOCTOR_READ_TOOLCHAINS_TRIALS_H_
#define ISAPROBE_LIB_DOCTOR_READ_TOOLCHAINS_TRIALS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "isaprobe/subprocess.h"
#include "isaprobe/version.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/source_build.h"
#include "lib/doctor/read/toolchains/recipe.h"
#include "lib/doctor/read/toolchains/workbench.h"

namespace isaprobe::internal {

// Each fills in `recipe.build`.
void TryCuda(Recipe& recipe, Workbench& bench, Installation& installation);
void TryHip(Recipe& recipe, Workbench& bench);

// Source text in which a preprocessor tells who it is, and which headers it has.
inline constexpr char kSelfPortrait[] = R"(
  #include <cstddef>
  isaprobe_gcc __GNUC__ __GNUC_MINOR__ __GNUC_PATCHLEVEL__
  isaprobe_clang __clang_major__ __clang_minor__ __clang_patchlevel__
  isaprobe_glibc __GLIBC__ __GLIBC_MINOR__
  isaprobe_libstdcxx _GLIBCXX_RELEASE
  isaprobe_standard __cplusplus
)";

// The numbers that follow `isaprobe_<key>` in the output, as a version.
std::optional<Version> Told(const std::string& output, const char* key);

// From the output of kSelfPortrait.
HostCompiler CompilerIn(const std::string& output, std::string path);
void NoteSystemHeaders(const std::string& output, SourceBuild& build);

// The commands with which the separate C++ compiler is tried, and what is made of their results.
std::vector<Workbench::Command> CxxCommands(const Recipe& recipe, Workbench& bench);
void NoteCxxResults(absl::Span<const ToolResult> results, SourceBuild& build);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_TOOLCHAINS_TRIALS_H_
