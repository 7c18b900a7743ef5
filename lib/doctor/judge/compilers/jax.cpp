// JAX: a plugin holds XLA and its LLVM, and takes its assembler and the runtime from around it.

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/judge/compilers/judgement.h"
#include "lib/doctor/judge/pins/jax_wheels.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/catalog.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/jax_releases.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/picked_tool.h"
#include "lib/doctor/read/records/python_version.h"
#include "lib/doctor/read/records/recorded.h"

namespace isaprobe::internal {
namespace {

// The releases that AMD tests, and the XLA_PYTHON_CLIENT_ALLOCATOR of each test, from the
// workflows of the repository ROCm/TheRock.
constexpr std::pair<const char*, const char*> kTestedOnRocm[] = {
    {"0.9.1", "platform"}, {"0.10.0", "platform"}, {"0.10.2", "default"}};

// Whether XLA's assembler serves the GPU and its driver.
bool CheckXlaAssembler(Judgement& judgement) {
  const Framework& jax = judgement.framework();
  const PickedTool& tool = jax.tools[0];
  const SmTarget gpu = judgement.gpu().sm()->With(SmSuffix::kBase);
  SmTarget target = ArchTarget(gpu);
  const std::vector<SmTarget> targets = TargetsOf(tool);
  if (HabitsOf(jax).uses_nvjitlink && !Contains(targets, target)) {
    for (const SmTarget each : targets) {
      if (each == each.With(SmSuffix::kFamily) && RunsOn(each, gpu.number)) target = each;
    }
  }
  if (tool.kind != kNvJitLink.name) return judgement.CheckAssembler(kPtxas, target);
  if (judgement.CheckAssembler(kNvJitLink, target)) return true;
  if (judgement.verdict().tool_at_fault &&
      judgement.verdict().failures.back().code != Code::kDriverTooOld) {
    const int major = jax.runtime.value_or(Version{}).major;
    judgement.verdict().failures.back().remedy = {
        InstallLibrary("libnvJitLink", major, "", /*upgrade=*/true), ", or add ", kXlaNvJitLinkFlag,
        "=false to XLA_FLAGS, so that it uses ptxas"};
  }
  return false;
}

}  // namespace

void JudgeJax(Judgement& judgement) {
  const Framework& jax = judgement.framework();
  if (!jax.vendor) return judgement.CannotJudge("has its GPU support in jaxlib, which is not read");
  const std::size_t before = judgement.verdict().failures.size();
  for (Graded& line : CheckJaxWheels(judgement.machine(), {judgement.gpu()}, /*required=*/false)) {
    if (line.grade != Graded::Grade::kFail) continue;
    judgement.verdict().failures.push_back(std::move(line.finding));
  }
  // With the wrong plugin, its tools are beside the point.
  if (judgement.verdict().failures.size() > before) return;
  if (PredatesRecords(jax)) judgement.CannotJudge("is older than any release that is recorded");
  if (judgement.gpu().gfx() != nullptr && !jax.kernel_file.empty()) {
    judgement.CheckKernels(jax.kernels);
  }
  if (judgement.gpu().sm() == nullptr || jax.tools.empty()) return;
  const SmTarget gpu = judgement.gpu().sm()->With(SmSuffix::kBase);
  judgement.verdict().tool = jax.tools[0];
  const Version version = LeadingVersion(jax.version).value_or(Version{});
  const RecordedJax* row = nullptr;
  for (const RecordedJax& each : kRecordedJaxes) {
    if (each.cuda == jax.runtime.value_or(Version{}).major &&
        (row == nullptr || each.version <= version)) {
      row = &each;
    }
  }
  if (row == nullptr || !Contains(*ParseSmList(kTriedSm), gpu) ||
      Contains(*ParseSmList(row->failing), gpu)) {
    if (row != nullptr && row->version == version && Contains(*ParseSmList(kTriedSm), gpu)) {
      return judgement.Fail(Code::kGpuUnsupported, "cannot compile for " + gpu.Name());
    }
    judgement.CannotJudge("has not been tried on " + gpu.Name());
  }
  if (!CheckXlaAssembler(judgement)) return;
  if (judgement.CheckKernels(jax.kernels) || !IsTegra(gpu.number)) return;
  judgement.verdict().failures.back().remedy = absl::StrCat(
      "Use a build for Jetson, or build JAX with `build/build.py build "
      "--cuda_compute_capabilities=",
      gpu.Name(), "`; its .bazelrc overrides the variables of `isa-probe env`");
}

void JudgeJaxAnywhere(const Machine& machine, const Framework& jax, Verdict& verdict) {
  if (jax.kernel_file.empty() || !jax.runtime) return;
  if (LeadingVersion(jax.version) > std::end(kRecordedJaxes)[-1].version) {
    verdict.warnings.push_back(Unverified(jax));
  }
  if (jax.lacks_libdevice) {
    verdict.failures.push_back({Code::kNoLibdevice, jax.Label() + " finds no nvvm/libdevice",
                                InstallLibrary("libnvvm", jax.runtime->major)});
  }
  if (jax.vendor == Vendor::kNvidia && jax.tools.empty()) {
    verdict.unknowns.push_back({Code::kNotExamined,
                                absl::StrCat(jax.Label(), " is for CUDA ", jax.runtime->major,
                                             ", whose libraries we do not know"),
                                {Use{Control::kVerifyFramework, jax.name}, " tries it"}});
  }
  // With none of NVIDIA's libraries, it was installed without the extra that brings them all.
  for (Finding& failure : verdict.failures) {
    if (failure.code != Code::kLibraryMissing ||
        !Contains(failure.names, absl::StrCat("libcudart.so.", jax.runtime->major)) ||
        !Contains(failure.names, "libcudnn.so.9")) {
      continue;
    }
    failure.remedy = Install{
        Install::With::kPip,
        {{"jax", "==" + PythonRelease(jax.version), absl::StrCat("cuda", jax.runtime->major)}}};
  }
  for (const auto& [release, allocator] : kTestedOnRocm) {
    if (jax.vendor != Vendor::kAmd || PythonRelease(jax.version) != release) continue;
    const std::optional<std::string> set =
        machine.environment->Variable("XLA_PYTHON_CLIENT_ALLOCATOR");
    verdict.warnings.push_back(
        {Code::kJaxAllocator,
         absl::StrCat("AMD tests JAX ", release, " with XLA_PYTHON_CLIENT_ALLOCATOR=", allocator,
                      set ? "; here it is " + Quoted(*set) : "")});
  }
}

}  // namespace isaprobe::internal
