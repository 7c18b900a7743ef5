// Julia's GPU packages, of which only the tools and bitcode among a depot's artifacts can be seen.

#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/support/unicode.h"
#include "lib/doctor/judge/compilers/judgement.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/picked_tool.h"

namespace isaprobe::internal {

void JudgeJuliaAnywhere(const Machine& machine, const Framework& julia, Verdict& verdict) {
  for (const PickedTool& theirs : julia.tools) {
    const auto ours = absl::c_find_if(machine.inventory.device_libs, [&](const DeviceLibs& libs) {
      return theirs.kind == "device-libs" && libs.Usable() &&
             libs.producer.major > theirs.version.major;
    });
    if (ours == machine.inventory.device_libs.end()) continue;
    verdict.warnings.push_back(
        {Code::kMixedInstalls,
         Printable(absl::StrCat("Julia's artifact ", theirs.path,
                                " has device libraries from LLVM ", theirs.version.major,
                                ", older than those from LLVM ", ours->producer.major, " in ",
                                ours->path)),
         "If kernels fail to link or load in Julia, update AMDGPU.jl or Reactant, or use a ROCm of "
         "the artifact's age"});
  }
}

// A depot holds the artifacts of all its projects, so only a fault of every one is certain.
void JudgeJulia(Judgement& judgement) {
  std::optional<Verdict> failed;
  for (const PickedTool& tool : judgement.framework().tools) {
    if (judgement.gpu().sm() == nullptr || tool.kind != kPtxas.name) continue;
    Framework alone = judgement.framework();
    alone.tools = {tool};
    Judgement trial(judgement.machine(), alone, judgement.gpu());
    if (trial.CheckAssembler(kPtxas, judgement.gpu().sm()->With(SmSuffix::kBase))) {
      judgement.verdict().tool = tool;
      failed.reset();
      break;
    }
    failed = std::move(trial.verdict());
  }
  if (failed) {
    judgement.verdict() = *std::move(failed);
  } else {
    judgement.CannotJudge("are shared by every project, and which ones a project uses is not read",
                          Remedy());
  }
}

}  // namespace isaprobe::internal
