// Triton: it brings its own LLVM and ptxas, and a variable can replace the ptxas.

#include <iterator>
#include <optional>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "isaprobe/version.h"
#include "lib/core/amd/negotiate/rules.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/rocm_release.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/shell.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/judge/compilers/judgement.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/picked_tool.h"
#include "lib/doctor/read/records/recorded.h"
#include "lib/doctor/read/records/triton_releases.h"

namespace isaprobe::internal {
namespace {

bool HasBitcode(Judgement& judgement, const char* kind) {
  const Framework& triton = judgement.framework();
  for (const PickedTool& tool : triton.tools) {
    if (tool.kind != kind) continue;
    judgement.Fail(Code::kFrameworkIncomplete,
                   "cannot compile without its device library: " + tool.problem,
                   absl::StartsWith(tool.path, triton.folder)
                       ? NotInstalledWhole({triton.package, triton.version, "", "pip"}, "").remedy
                       : Remedy("Correct or unset ", kLibdeviceVariable));
    return false;
  }
  return true;
}

// Whether its LLVM and its own code can serve the GPU. `name` is spelt as in the lists.
bool CheckTritonKnows(Judgement& judgement, const std::string& name, bool tried, bool worked,
                      std::optional<bool> in_llvm) {
  const bool recorded = IsRecordedTriton(judgement.framework());
  if (recorded ? !tried : !in_llvm.has_value()) {
    judgement.CannotJudge("has not been tried on " + name);
  } else if (recorded ? !worked : !*in_llvm) {
    judgement.Fail(Code::kGpuUnsupported, "cannot compile for " + name);
    return false;
  } else if (tried && !worked) {
    judgement.CannotJudge("is close to a release that cannot compile for " + name);
  }
  if (judgement.framework().lacks_c_compiler && judgement.verdict().failures.empty()) {
    judgement.CannotJudge("can run a kernel only if its cache has the launcher");
  }
  return true;
}

void JudgeTritonOnAmd(Judgement& judgement, const std::string& gfx) {
  const Framework& triton = judgement.framework();
  const RecordedTriton& row = TritonRow(triton);
  if (!CheckTritonKnows(
          judgement, gfx, Contains(SplitOn(kTriedGfx, " "), gfx),
          Contains(SplitOn(row.gfx, " "), gfx),
          triton.llvm_gfx.empty() ? std::nullopt : std::optional(Contains(triton.llvm_gfx, gfx)))) {
    return;
  }
  if (const PickedTool* lld = judgement.UseTool(kLld);
      lld != nullptr && LldCodeObject(lld->version) < row.code_object) {
    judgement.FailTool(Code::kToolUnfit,
                       absl::StrCat("uses ", ToolLabel(*lld),
                                    ", which cannot link code object version ", row.code_object));
  }
  RocmRuntime rocm = judgement.inventory().rocm;
  // It prefers the runtime that comes with torch.
  for (const Framework& other : judgement.environment().frameworks) {
    if (other.name == "torch" && other.vendor == Vendor::kAmd) rocm = {other.runtime, ""};
  }
  for (const Package& package : judgement.environment().packages) {
    if (package.name == "torch" && !package.hip.path.empty()) rocm.hip = package.hip;
  }
  const RuntimeSupport support = rocm.Supports(gfx);
  if (!rocm.version && rocm.hip.path.empty()) {
    judgement.CannotJudge("needs a HIP runtime to run its kernels, and no ROCm was found",
                          Remedy("Set ROCM_PATH, or pass ", Use{Control::kRocmVersion, "X.Y"}));
  } else if (support.answer == RuntimeSupport::Answer::kNo) {
    judgement.Fail(Code::kRuntimeTooOld, absl::StrCat("compiles for ", gfx, ", but ", support.why),
                   "Install a newer ROCm");
  } else if (support.answer == RuntimeSupport::Answer::kUnknown) {
    judgement.CannotJudge(absl::StrCat("compiles for ", gfx, ", but ", support.why));
  } else {
    judgement.verdict().evidence.push_back(
        {Proof::Of::kCode, absl::StrCat("it compiles for ", gfx, ", which the runtime loads")});
  }
}

}  // namespace

void JudgeTriton(Judgement& judgement) {
  const Framework& triton = judgement.framework();
  if (LeadingVersion(triton.version) < kRecordedTritons[0].version) {
    if (judgement.gpu().sm() != nullptr && !triton.tools.empty() &&
        !judgement.CheckAssembler(kPtxas, judgement.gpu().sm()->With(SmSuffix::kBase))) {
      return;
    }
    return judgement.CannotJudge("is older than any release that is recorded");
  }
  if (!HasBitcode(judgement, judgement.gpu().gfx() != nullptr ? "device-libs" : "libdevice")) {
    return;
  }
  if (LeadingVersion(triton.version) > std::end(kRecordedTritons)[-1].version &&
      Release(*LeadingVersion(triton.version)) != Release(std::end(kRecordedTritons)[-1].version)) {
    judgement.CannotJudge("is newer than any release that is recorded");
  }
  if (judgement.gpu().gfx() != nullptr) {
    return JudgeTritonOnAmd(judgement, judgement.gpu().gfx()->processor);
  }
  const RecordedTriton& row = TritonRow(triton);
  const SmTarget gpu = judgement.gpu().sm()->With(SmSuffix::kBase);
  const std::vector<SmTarget> asked = *ParseSmList(row.targets);
  const auto recorded =
      absl::c_find_if(asked, [&](SmTarget target) { return target.number == gpu.number; });
  const SmTarget target = recorded != asked.end() ? *recorded : ArchTarget(gpu);
  if (const PickedTool* ptxas = judgement.Tool(kPtxas)) judgement.verdict().tool = *ptxas;
  if (!CheckTritonKnows(judgement, gpu.Name(), Contains(*ParseSmList(kTriedSm), gpu),
                        recorded != asked.end(),
                        triton.llvm_sm.empty() ? std::nullopt
                                               : std::optional(Contains(triton.llvm_sm, target)))) {
    return;
  }
  const PickedTool* ptxas = judgement.Tool(kPtxas);
  const std::optional<Version> newest = ParseVersion(row.newest_cuda);
  const Version oldest = TritonHabitsOf(triton).oldest_cuda;
  if (ptxas != nullptr && ptxas->steered && newest && Release(ptxas->version) > *newest) {
    return judgement.FailTool(
        Code::kToolUnfit, absl::StrCat("uses ", ToolLabel(*ptxas), ", but takes none newer than ",
                                       newest->ToString()));
  }
  if (ptxas != nullptr && ptxas->Usable() && Release(ptxas->version) < oldest) {
    return judgement.FailTool(
        Code::kToolUnfit, absl::StrCat("uses ", ToolLabel(*ptxas), ", but takes none older than ",
                                       oldest.ToString()));
  }
  judgement.CheckAssembler(kPtxas, target);
}

void JudgeTritonAnywhere(const Machine& machine, const Framework& triton, Verdict& verdict) {
  if (triton.llvm && !IsRecordedTriton(triton)) verdict.warnings.push_back(Unverified(triton));
  for (const PickedTool& tool : triton.passed_over) {
    verdict.warnings.push_back(
        {Code::kCandidateBroken,
         Printable(absl::StrCat("Triton cannot use ", tool.variable, ": ", tool.problem)),
         "Correct or unset it"});
  }
  if (!triton.tools.empty() && !triton.vendor && machine.environment->Variable(kSecondVariable) &&
      absl::string_view(TritonRow(triton).second_variable) != kSecondVariable) {
    verdict.warnings.push_back(
        {Code::kVariableIgnored, absl::StrCat(triton.Label(), " does not read ", kSecondVariable)});
  }
  if (const std::string& folder = triton.folder_without_libcuda_so; !folder.empty()) {
    verdict.failures.push_back(
        {Code::kHostCompiler,
         absl::StrCat(triton.Label(), " links its launcher with -lcuda, but ", Printable(folder),
                      " has only libcuda.so.1"),
         "ln -s libcuda.so.1 " + PrintableShellWord(JoinPath(folder, "libcuda.so"))});
  }
  if (!triton.lacks_c_compiler) return;
  constexpr char kBuilds[] = "Triton builds a launcher before it runs a kernel, and ";
  if (const std::optional<std::string> named = machine.environment->Variable("CC")) {
    verdict.failures.push_back(
        {Code::kNoCCompiler,
         absl::StrCat(kBuilds, "CC names ", Quoted(*named), ", which is no program"),
         "Correct or unset CC"});
  } else {
    verdict.warnings.push_back({Code::kNoCCompiler, absl::StrCat(kBuilds, "finds no C compiler"),
                                "Put gcc or clang on PATH, or set CC"});
  }
}

}  // namespace isaprobe::internal
