// Whether one framework works on one GPU, and the steps that the frameworks' rules share.
// Nothing here looks at the machine.

#ifndef ISAPROBE_LIB_VERDICTS_JUDGEMENT_H_
#define ISAPROBE_LIB_VERDICTS_JUDGEMENT_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "isaprobe/plan.h"
#include "isaprobe/version.h"
#include "lib/model/codes.h"
#include "lib/model/finding.h"
#include "lib/model/framework.h"
#include "lib/model/gpu.h"
#include "lib/model/image.h"
#include "lib/model/inventory.h"
#include "lib/model/remedy.h"
#include "lib/model/sm_target.h"
#include "lib/model/tool_kind.h"
#include "lib/verdicts/verdict.h"

namespace isaprobe::internal {

// A Verdict in the making, with what it is about.
class Judgement {
 public:
  Judgement(const Inventory& inventory, const Framework& framework, const Gpu& gpu)
      : inventory_(inventory), framework_(framework), gpu_(gpu) {}

  const Inventory& inventory() const { return inventory_; }
  const Framework& framework() const { return framework_; }
  const Gpu& gpu() const { return gpu_; }
  Verdict& verdict() { return verdict_; }

  // Each `rest` follows the framework's name. A failure with no remedy is given one later.
  void Fail(Code code, absl::string_view rest, Remedy remedy = {});
  void FailTool(Code code, absl::string_view rest);
  // The usual remedy is to have `verify` try it.
  void CannotJudge(absl::string_view rest, const std::optional<Remedy>& remedy = {});
  void Warn(Code code, absl::string_view rest, Remedy remedy = {});

  // The tool of this kind that the GPU gets, or null.
  const PickedTool* Tool(const ToolKind& kind) const;
  // The same, as the one that makes the machine code. It is null, and the verdict says why,
  // if there is none that can be used.
  const PickedTool* UseTool(const ToolKind& kind);

  // Each returns whether there was no fault.
  bool CheckDriverFor(Version cuda);
  bool CheckAssembler(const ToolKind& kind, SmTarget target);
  bool CheckKernels(const Container& kernels);

 private:
  const Inventory& inventory_;
  const Framework& framework_;
  const Gpu& gpu_;
  Verdict verdict_;
};

// "triton 3.6.0", fit to be shown.
std::string PackageLabel(const Framework& framework);
// Empty if the tool told none, and its release is not recorded.
std::vector<SmTarget> TargetsOf(const PickedTool& tool);
// "ptxas 12.8.93 (/usr/bin/ptxas, from TRITON_PTXAS_PATH)"
std::string ToolLabel(const PickedTool& tool);
// With the suffix "a" where the GPU has one, which is what Triton and XLA ask for.
SmTarget ArchTarget(SmTarget gpu);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_VERDICTS_JUDGEMENT_H_
