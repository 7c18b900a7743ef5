// CuPy and numba-cuda, which compile with NVIDIA's libraries while they run.

#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/judge/compilers/judgement.h"
#include "lib/doctor/read/records/catalog.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/picked_tool.h"

namespace isaprobe::internal {
namespace {

// Whether the framework's tool of this kind makes code that the GPU and its driver take.
void JudgeCompilerLibrary(Judgement& judgement, const ToolKind& kind) {
  const PickedTool* tool = judgement.UseTool(kind);
  if (tool == nullptr) return;
  const SmTarget gpu = judgement.gpu().sm()->With(SmSuffix::kBase);
  const std::vector<SmTarget> targets = TargetsOf(*tool);
  if (targets.empty() || gpu.number <= targets.back().number) {
    judgement.CheckAssembler(kind, gpu);
    return;
  }
  // For a newer GPU than it knows it writes PTX, which the driver must be able to read.
  const std::optional<Version>& driver = judgement.inventory().driver.cuda;
  if (driver && *driver < Release(tool->version)) {
    return judgement.FailTool(
        Code::kDriverTooOld,
        absl::StrCat("uses ", ToolLabel(*tool), ", whose PTX a driver for CUDA ",
                     driver->ToString(), " cannot compile"));
  }
  judgement.CannotJudge(absl::StrCat("uses ", ToolLabel(*tool), ", which is older than ",
                                     gpu.Name(), " and can only write PTX for it"));
}

}  // namespace

void JudgeCupy(Judgement& judgement) {
  const Framework& cupy = judgement.framework();
  if (!cupy.runtime || judgement.gpu().sm() == nullptr) {
    return judgement.CannotJudge("is not one of the wheels for CUDA, so its compiler is not known");
  }
  if (!judgement.CheckDriverFor(*cupy.runtime)) return;
  JudgeCompilerLibrary(judgement, kNvrtc);
  if (!cupy.kernels.empty() && judgement.verdict().failures.empty()) {
    judgement.CheckKernels(cupy.kernels);
  }
}

void JudgeNumba(Judgement& judgement) {
  const Framework& numba = judgement.framework();
  if (!numba.runtime || judgement.gpu().sm() == nullptr) {
    return judgement.CannotJudge("has no cuda-bindings beside it, so its tools are not known");
  }
  if (!judgement.CheckDriverFor(*numba.runtime)) return;
  const PickedTool* nvvm = judgement.UseTool(kNvvm);
  const PickedTool* linker = judgement.Tool(kNvJitLink);
  if (nvvm == nullptr || linker == nullptr) return;
  if (linker->Usable() && Release(linker->version) < Release(nvvm->version)) {
    return judgement.Fail(Code::kToolUnfit,
                          absl::StrCat("links with ", ToolLabel(*linker),
                                       ", which cannot read the code of ", ToolLabel(*nvvm)),
                          InstallLibrary("libnvJitLink", nvvm->version.major,
                                         ">=" + Release(nvvm->version).ToString()));
  }
  const std::vector<SmTarget> targets = TargetsOf(*nvvm);
  if (!targets.empty() && judgement.gpu().sm()->number < targets.front().number) {
    return judgement.FailTool(Code::kToolUnfit,
                              absl::StrCat("uses ", ToolLabel(*nvvm), ", which cannot build for ",
                                           judgement.gpu().Name()));
  }
  JudgeCompilerLibrary(judgement, kNvJitLink);
}

}  // namespace isaprobe::internal
