// What is done to cubins once they are built.

#ifndef ISAPROBE_LIB_CORE_NVIDIA_PROVIDERS_CUBINS_H_
#define ISAPROBE_LIB_CORE_NVIDIA_PROVIDERS_CUBINS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "isaprobe/build.h"
#include "isaprobe/plan.h"

namespace isaprobe::internal {

// Gives `cubin.kernels` the spills that the verbose log tells.
void ReadSpills(Binary& cubin);
// The log as it would be without --verbose.
std::string WithoutVerboseLines(absl::string_view log);
// Gives a tool's refusal the code for too much shared memory, if that is what it says.
absl::Status WithOwnCode(const absl::Status& failure);

absl::StatusOr<std::string> DisassembleCubin(const Plan& plan, absl::string_view cubin,
                                             const BuildOptions& options);

// With libnvfatbin, or else with fatbinary.
absl::StatusOr<std::string> MakeFatbin(const std::vector<Plan>& plans,
                                       const std::vector<Binary>& binaries,
                                       const BuildOptions& options);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_NVIDIA_PROVIDERS_CUBINS_H_
