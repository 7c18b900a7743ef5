// What the providers share when they build.

#ifndef ISAPROBE_LIB_CORE_SYSTEM_BUILDING_H_
#define ISAPROBE_LIB_CORE_SYSTEM_BUILDING_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "isaprobe/build.h"
#include "isaprobe/plan.h"
#include "isaprobe/subprocess.h"
#include "lib/core/system/programs.h"

namespace isaprobe::internal {

inline constexpr std::size_t kMaxBinaryBytes = std::size_t{1} << 31;

// The refusal of a tool that is no longer the one in the plan.
absl::Status ToolChanged(const Tool& tool, absl::string_view how);
absl::Status CheckSameSize(const Tool& tool);
absl::Status CheckUnchanged(const Identification& how, const Tool& tool, absl::Duration timeout);

// Runs a program on `input`. One that rejects it gives "build-failed", and one that
// is not installed "tool-missing".
absl::StatusOr<ToolResult> FilterThrough(std::vector<std::string> argv, absl::string_view input,
                                         const BuildOptions& options);
// The same for a program that must write an ELF file.
absl::StatusOr<Binary> MakeElf(std::vector<std::string> argv, absl::string_view input,
                               const BuildOptions& options);

// The refusal for a plan that has no linker, or whose linker has changed.
absl::Status CheckLinker(const Identification& how, const Plan& plan, const BuildOptions& options);

// The folders of the plan's own tools, then BuildOptions::tool_folders.
std::vector<std::string> CompanionFolders(const Plan& plan, const BuildOptions& options);
// The program `name` from one of those, or else the bare name, which is looked for on PATH.
std::string Companion(const char* name, const Plan& plan, const BuildOptions& options);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SYSTEM_BUILDING_H_
