// What the providers of a CUDA toolkit share.

#ifndef ISAPROBE_LIB_CORE_NVIDIA_PROVIDERS_TOOLKIT_H_
#define ISAPROBE_LIB_CORE_NVIDIA_PROVIDERS_TOOLKIT_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "isaprobe/build.h"
#include "isaprobe/plan.h"
#include "lib/core/model/inventory.h"
#include "lib/core/system/provider.h"

namespace isaprobe::internal {

// For Identification. `name` is "ptxas" or "nvlink".
bool IdentifyRecordedFile(absl::string_view name, Program& program);
// `title` is a word of what the program calls itself, in lower case.
bool IdentifyCudaBanner(absl::string_view text, absl::string_view name, absl::string_view title,
                        Program& program);

// The libraries that match `pattern`, on LD_LIBRARY_PATH, in each install, and in pip's
// `wheel_folder`.
std::vector<Program> FindCudaLibraries(const ToolKind& kind, absl::string_view pattern,
                                       absl::string_view wheel_folder, Surroundings& here);

// The refusal to build for a route that only the caller can run.
absl::Status NotOursToRun(Route route);

// The options as ptxas spells them, but for the target and for relocatable code.
std::vector<std::string> PtxasFlags(const BuildOptions& options);

// Reads a compiler library's release from its file, once a child process has survived loading it.
// Returns false, having set its problem, if it cannot be used.
bool IdentifyCudaLibrary(Program& library, absl::Duration timeout);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_NVIDIA_PROVIDERS_TOOLKIT_H_
