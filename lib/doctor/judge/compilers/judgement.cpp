#include "lib/doctor/judge/compilers/judgement.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "isaprobe/plan.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/nvidia/negotiate/advisories.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/unicode.h"
#include "lib/doctor/judge/kernels/kernels.h"
#include "lib/doctor/judge/kernels/loading.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/image.h"
#include "lib/doctor/read/records/picked_tool.h"

namespace isaprobe::internal {

void Judgement::Fail(Code code, absl::string_view rest, Remedy remedy) {
  verdict_.failures.push_back(
      {code, absl::StrCat(framework_.Label(), " ", Printable(rest)), std::move(remedy)});
}

void Judgement::FailTool(Code code, absl::string_view rest) {
  verdict_.tool_at_fault = true;
  Fail(code, rest);
}

void Judgement::CannotJudge(absl::string_view rest, const std::optional<Remedy>& remedy) {
  verdict_.unknowns.push_back(
      {Code::kNotExamined, absl::StrCat(framework_.Label(), " ", Printable(rest)),
       remedy.value_or(Remedy(Use{Control::kVerifyFramework, framework_.name}, " tries it"))});
}

void Judgement::Warn(Code code, absl::string_view rest, Remedy remedy) {
  verdict_.warnings.push_back(
      {code, absl::StrCat(framework_.Label(), " ", Printable(rest)), std::move(remedy)});
}

const PickedTool* Judgement::Tool(const ToolKind& kind) const {
  for (const PickedTool& tool : framework_.tools) {
    if (tool.kind == kind.name && (gpu_.sm() == nullptr || gpu_.sm()->number >= tool.min_sm)) {
      return &tool;
    }
  }
  return nullptr;
}

const PickedTool* Judgement::UseTool(const ToolKind& kind) {
  const PickedTool* tool = Tool(kind);
  if (tool == nullptr) return nullptr;
  verdict_.tool = *tool;
  if (tool->Usable()) return tool;
  if (tool->interrupted) {
    CannotJudge(absl::StrCat("uses a tool that gave no answer: ", tool->problem));
  } else {
    FailTool(&kind == &kLld ? Code::kNoLinker : Code::kNoAssembler,
             tool->problem.empty()
                 ? absl::StrCat("finds no ", kind.name)
                 : absl::StrCat("cannot use its ", kind.name, ": ", tool->problem));
  }
  return nullptr;
}

bool Judgement::CheckDriverFor(Version cuda) {
  const std::optional<Version>& driver = inventory().driver.cuda;
  if (!driver || LoadsCubinsOf(*driver, cuda)) return true;
  Fail(Code::kDriverTooOld, absl::StrCat("needs a driver for CUDA ", cuda.major,
                                         ", and this one is for ", driver->ToString()));
  return false;
}

bool Judgement::CheckAssembler(const ToolKind& kind, SmTarget target) {
  const PickedTool* tool = UseTool(kind);
  if (tool == nullptr) return false;
  const std::string uses = "uses " + ToolLabel(*tool);
  const std::vector<SmTarget> targets = TargetsOf(*tool);
  if (targets.empty()) CannotJudge(uses + ", whose targets are unknown");
  if (!targets.empty() && !Contains(targets, target)) {
    FailTool(Code::kToolUnfit, absl::StrCat(uses, ", which cannot build for ", target.Name()));
    return false;
  }
  const std::optional<Version>& driver = inventory().driver.cuda;
  if (driver && !LoadsCubinsOf(*driver, tool->version)) {
    FailTool(Code::kDriverTooOld, absl::StrCat(uses, ", whose cubins a driver for CUDA ",
                                               driver->ToString(), " cannot load"));
    return false;
  }
  Assembler assembler = BlankProgram(kind);
  assembler.version = tool->version;
  const std::vector<Advisory> advisories =
      AdvisoriesFor(inventory(), assembler, gpu_.sm()->number, framework_.llvm.value_or(Version{}));
  if (const Advisory* denial = Denial(advisories)) {
    FailTool(Code::kDenied, absl::StrCat(uses, ", which this site denies: ", denial->summary));
    return false;
  }
  verdict_.evidence.push_back(
      {Proof::Of::kCode,
       Printable(absl::StrCat("it ", uses, ", which builds for ", target.Name()))});
  for (const Advisory& advisory : advisories) {
    Warn(Code::kAdvisory,
         absl::StrCat("uses ", assembler.Label(), ", which ", advisory.summary,
                      advisory.source.empty() ? "" : ". Source: ", advisory.source));
  }
  return true;
}

bool Judgement::CheckKernels(const Container& kernels) {
  if (kernels.empty()) {
    CannotJudge("ships kernels whose targets could not be read");
    return true;
  }
  const Loading loading =
      Load(kernels, {gpu_, gpu_.sm() != nullptr ? inventory().driver.cuda : std::nullopt});
  const std::string file = framework_.kernel_file.empty() ? "its build" : framework_.kernel_file;
  if (loading.result == Loading::Result::kUnknown) {
    CannotJudge("may not load its kernels: " + loading.obstacle);
  }
  if (loading.result == Loading::Result::kJit) {
    Warn(Code::kRouteJit, absl::StrCat("has no cubins for ", gpu_.Name(),
                                       ", so the driver compiles its PTX on first use"));
  }
  if (loading.result != Loading::Result::kNone) {
    verdict_.evidence.push_back(
        {Proof::Of::kCode, absl::StrCat(Printable(BaseName(file)), " has code for ", gpu_.Name())});
    return true;
  }
  Fail(Code::kNoKernels,
       absl::StrCat("has no kernels for ", gpu_.Name(), ": ", file, " has ", TargetsText(kernels),
                    loading.obstacle.empty() ? "" : ", and ", loading.obstacle));
  return false;
}

Finding Unverified(const Framework& framework) {
  return {
      Code::kFrameworkUnverified,
      framework.Label() + " is unverified: it has not been recorded, and is judged from its files",
      {Use{Control::kVerifyFramework, framework.name}, " tries it"}};
}

SmTarget ArchTarget(SmTarget gpu) {
  return gpu.With(gpu.number >= 90 ? SmSuffix::kArch : SmSuffix::kBase);
}

}  // namespace isaprobe::internal
