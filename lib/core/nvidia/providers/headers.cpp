#include "lib/core/nvidia/providers/headers.h"

#include <cstddef>
#include <optional>

#include "absl/strings/str_cat.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/nvidia_code.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/support/elf.h"
#include "lib/core/support/unicode.h"

namespace isaprobe::internal {

absl::StatusOr<std::string> RaiseHeader(const Plan& plan, absl::string_view ptx) {
  const std::optional<SmTarget> top =
      plan.nvidia ? ParseSmTarget(plan.nvidia->inline_ptx.target) : std::nullopt;
  if (!top) {
    return Refusal(Code::kWrongPlan, "the plan for " + plan.gpu + " has no inline_ptx",
                   "Plan for an NVIDIA GPU, with this release");
  }
  ptx = WithoutBom(ptx);
  const std::optional<PtxHeader> header = ReadPtxHeader(ptx);
  if (!header) {
    return Refusal(Code::kBuildFailed, "the input does not start with a .version and a .target",
                   "Give the PTX that LLVM wrote");
  }
  const Version version = plan.nvidia->inline_ptx.ptx_isa;
  if (header->version > version || header->target.suffix > top->suffix ||
      !AssemblesFor(header->target, *top)) {
    return Refusal(
        Code::kWrongPlan,
        absl::StrCat("PTX ", header->version.ToString(), " for ", header->target.Name(),
                     " cannot be raised to PTX ", version.ToString(), " for ", top->Name(),
                     ", the most that the plan allows"),
        absl::StrCat("Have LLVM write it for ", plan.llvm.cpu, " with ", plan.llvm.features));
  }
  const std::size_t version_at = header->version_text.data() - ptx.data();
  const std::size_t target_at = header->target_text.data() - ptx.data();
  return std::string(ptx)
      .replace(target_at, header->target_text.size(), top->Name())
      .replace(version_at, header->version_text.size(), version.ToString());
}

Plan PlanForCode(Plan plan, absl::Span<const absl::string_view> inputs) {
  if (!plan.nvidia) return plan;
  std::string& name = plan.nvidia->route == Route::kJit ? plan.llvm.cpu : plan.nvidia->arch;
  const std::optional<SmTarget> usual = ParseSmTarget(name);
  const std::optional<SmTarget> top = ParseSmTarget(plan.nvidia->inline_ptx.target);
  if (!usual || !top) return plan;
  for (const absl::string_view input : inputs) {
    std::optional<SmTarget> own = IsElf(input) ? TargetOfCubin(input) : std::nullopt;
    if (const std::optional<PtxHeader> header = ReadPtxHeader(input)) own = header->target;
    if (!own || own->suffix > top->suffix || !AssemblesFor(*own, *top)) continue;
    if (own->suffix > usual->suffix || !AssemblesFor(*own, *usual)) {
      // The driver takes PTX under the name that it has.
      name = (plan.nvidia->route == Route::kJit ? own : top)->Name();
    }
  }
  return plan;
}

std::string WithDebugMarkAsAsked(std::string ptx, const BuildOptions& options) {
  const std::optional<PtxHeader> header = ReadPtxHeader(ptx);
  if (!header || options.debug_info) return ptx;
  constexpr absl::string_view kMark = ", debug";
  const std::size_t at = header->target_text.data() + header->target_text.size() - ptx.data();
  if (absl::string_view(ptx).substr(at, kMark.size()) == kMark) ptx.erase(at, kMark.size());
  return ptx;
}

}  // namespace isaprobe::internal
