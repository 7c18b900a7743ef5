// What is done to AMD code beside linking it.

#ifndef ISAPROBE_LIB_CORE_AMD_PROVIDERS_CODE_OBJECTS_H_
#define ISAPROBE_LIB_CORE_AMD_PROVIDERS_CODE_OBJECTS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "isaprobe/build.h"
#include "isaprobe/plan.h"

namespace isaprobe::internal {

// Assembly text to an object file, with llvm-mc.
absl::StatusOr<Binary> AssembleAmd(const Plan& plan, absl::string_view text,
                                   const BuildOptions& options);

absl::StatusOr<std::string> DisassembleAmd(const Plan& plan, absl::string_view code,
                                           const BuildOptions& options);

// An offload bundle as HIP loads it. LLVM's libraries can read these, but only clang writes them.
std::string BundleCodeObjects(const std::vector<Plan>& plans, const std::vector<Binary>& binaries);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_AMD_PROVIDERS_CODE_OBJECTS_H_
