#include "isaprobe/build.h"

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "isaprobe/prober.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/nvidia/providers/headers.h"
#include "lib/core/vendors/build.h"

namespace isaprobe {

using internal::Worded;

absl::StatusOr<std::string> Retarget(const Plan& plan, absl::string_view ptx) {
  return Worded(internal::RaiseHeader(plan, ptx), Audience::kCpp);
}

absl::StatusOr<Binary> Assemble(const Plan& plan, absl::string_view text,
                                const BuildOptions& options) {
  return Worded(internal::BuildWith(plan, text, options), Audience::kCpp);
}

absl::StatusOr<Binary> Link(const Plan& plan, absl::string_view object,
                            const BuildOptions& options) {
  if (plan.amd) return LinkAll(plan, {object}, options);
  return Worded(internal::Refusal(internal::Code::kWrongPlan, "Link() needs an AMD plan",
                                  "Call Assemble() or LinkAll() for an NVIDIA one"),
                Audience::kCpp);
}

absl::StatusOr<Binary> LinkAll(const Plan& plan, const std::vector<absl::string_view>& inputs,
                               const BuildOptions& options) {
  return Worded(internal::LinkWith(plan, inputs, options), Audience::kCpp);
}

absl::StatusOr<Binary> Pack(const std::vector<Plan>& plans, const std::vector<Binary>& binaries,
                            const BuildOptions& options) {
  return Worded(internal::PackWith(plans, binaries, options), Audience::kCpp);
}

}  // namespace isaprobe
