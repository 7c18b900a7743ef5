#include "lib/core/system/provider.h"

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"

namespace isaprobe::internal {

absl::StatusOr<Binary> Provider::Build(const Plan& /*plan*/, const Inputs& /*inputs*/,
                                       const BuildOptions& /*options*/) const {
  return Refusal(Code::kWrongPlan,
                 absl::StrCat(kind_.name, " is only asked, and no plan builds with it"));
}

}  // namespace isaprobe::internal
