#include "lib/frameworks/run_time_compilers.h"

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "isaprobe/version.h"
#include "lib/frameworks/libraries.h"
#include "lib/frameworks/reading.h"
#include "lib/model/codes.h"
#include "lib/model/framework.h"
#include "lib/model/gpu.h"
#include "lib/model/inventory.h"
#include "lib/model/sm_target.h"
#include "lib/model/tool_kind.h"
#include "lib/support/versions.h"
#include "lib/verdicts/judgement.h"

namespace isaprobe::internal {

void AddCompilerLibrary(Environment& environment, LibraryLoad& load, const ToolKind& kind,
                        const std::string& name, Framework& framework) {
  std::string path = load.FindAsPathfinder(name);
  // CUDA 12's wheel has libNVVM under its bare name, and a CUDA 13 one may lie beside it.
  if (&kind == &kNvvm && framework.runtime < Version{13} &&
      !environment.WheelCopy("libnvvm.so").empty()) {
    path = environment.WheelCopy("libnvvm.so");
  }
  if (path.empty()) return load.NoteMissing(name);
  framework.libraries[name] = path;
  framework.tools.push_back(AskTool(environment, kind, path));
}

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

int CudaMajorFor(const Inventory& inventory, const Gpu& gpu) {
  if (gpu.sm() == nullptr) return 0;
  const int driver = inventory.driver.cuda.value_or(Version{13}).major;
  return driver >= 13 && gpu.sm()->number >= 75 ? 13 : driver >= 12 ? 12 : 0;
}

}  // namespace isaprobe::internal
