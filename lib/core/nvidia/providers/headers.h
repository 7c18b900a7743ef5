// Moves between a plan's two PTX levels: LLVM's, and the higher one of `inline_ptx`.

#ifndef ISAPROBE_LIB_CORE_NVIDIA_PROVIDERS_HEADERS_H_
#define ISAPROBE_LIB_CORE_NVIDIA_PROVIDERS_HEADERS_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "isaprobe/build.h"
#include "isaprobe/plan.h"

namespace isaprobe::internal {

// Retarget() of isaprobe/build.h.
absl::StatusOr<std::string> RaiseHeader(const Plan& plan, absl::string_view ptx);

// The plan for assembling, linking or packing this PTX or these cubins. It is `plan`, unless one
// of them needs the target of `inline_ptx`.
Plan PlanForCode(Plan plan, absl::Span<const absl::string_view> inputs);

// LLVM marks any PTX that has line numbers as for debugging, which ptxas refuses to optimise.
// The mark stays only if the options ask for debug information.
std::string WithDebugMarkAsAsked(std::string ptx, const BuildOptions& options);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_NVIDIA_PROVIDERS_HEADERS_H_
