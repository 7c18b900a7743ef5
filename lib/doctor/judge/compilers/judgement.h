// Whether one framework works on one GPU, and the steps that the frameworks' rules share.

#ifndef ISAPROBE_LIB_DOCTOR_JUDGE_COMPILERS_JUDGEMENT_H_
#define ISAPROBE_LIB_DOCTOR_JUDGE_COMPILERS_JUDGEMENT_H_

#include <optional>
#include <utility>

#include "absl/strings/string_view.h"
#include "isaprobe/plan.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/model/tool_kind.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/image.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/picked_tool.h"

namespace isaprobe::internal {

// A Verdict in the making, with what it is about.
class Judgement {
 public:
  // `start` is what holds for the framework on any GPU.
  Judgement(const Machine& machine, const Framework& framework, const Gpu& gpu, Verdict start = {})
      : machine_(machine), framework_(framework), gpu_(gpu), verdict_(std::move(start)) {}

  const Machine& machine() const { return machine_; }
  const Inventory& inventory() const { return machine_.inventory; }
  const Environment& environment() const { return *machine_.environment; }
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
  const Machine& machine_;
  const Framework& framework_;
  const Gpu& gpu_;
  Verdict verdict_;
};

// With the suffix "a" where the GPU has one, which is what Triton and XLA ask for.
SmTarget ArchTarget(SmTarget gpu);

// Each framework's own rules, for a GPU of a vendor that it serves.
using FrameworkRules = void(Judgement& judgement);
FrameworkRules JudgeTriton, JudgeJax, JudgeTorch, JudgeTensorflow, JudgeNumba, JudgeCupy,
    JudgeJulia;

// What their rules say of any GPU.
using GeneralRules = void(const Machine& machine, const Framework& framework, Verdict& verdict);
GeneralRules JudgeTritonAnywhere, JudgeJaxAnywhere, JudgeJuliaAnywhere;

// For a release that has never been tried.
Finding Unverified(const Framework& framework);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_JUDGE_COMPILERS_JUDGEMENT_H_
