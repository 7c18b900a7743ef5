#include "lib/doctor/commands/compile/compile.h"

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/string_view.h"
#include "isaprobe/build.h"
#include "isaprobe/doctor.h"
#include "isaprobe/launch.h"
#include "isaprobe/plan.h"
#include "lib/core/llvm/bitcode.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/nvidia/probe/install.h"
#include "lib/core/session/gpu_lists.h"
#include "lib/core/session/session.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/system/search.h"
#include "lib/core/vendors/build.h"
#include "lib/core/vendors/generated.h"
#include "lib/doctor/commands/common/atomic_write.h"
#include "lib/doctor/commands/compile/generator.h"

namespace isaprobe::internal {
namespace {

const char* FormatOf(const std::vector<Plan>& plans, const BuildOptions& options) {
  if (options.assembly) return plans[0].amd ? "amdgcn" : "ptx";
  if (plans[0].amd) return plans.size() > 1 ? "bundle" : "hsaco";
  if (plans.size() > 1) return "fatbin";
  return plans[0].nvidia->route == Route::kJit ? "ptx" : "cubin";
}

std::vector<Note> WarningsIn(const std::vector<Plan>& plans) {
  std::vector<Note> warnings;
  for (const Plan& plan : plans) {
    for (const Note& note : plan.notes) {
      const Code code = ValueNamed<Code>(note.code, kCodeNames).value_or(Code::kAdvisory);
      // A missing part that was needed would have been an error.
      const bool matters = SeverityOf(code) != Severity::kRoutine && code != Code::kNoLinker &&
                           code != Code::kNoLibdevice && code != Code::kDefineControls;
      const auto is_same = [&](const Note& said) { return said.message == note.message; };
      if (matters && absl::c_none_of(warnings, is_same)) warnings.push_back(note);
    }
  }
  return warnings;
}

absl::Status FitKernels(Launch launch, Built& built) {
  if (built.binary.kernels.empty()) {
    return Refusal(Code::kBadOption, "there is no machine code of a kernel to fit the launch to",
                   "Build a cubin or a code object with a kernel, or leave the launch out");
  }
  for (const Plan& plan : built.plans) {
    for (Kernel& kernel : built.binary.kernels) {
      if (IsForDriver(plan) || kernel.target != TargetOf(plan)) continue;
      ISAPROBE_ASSIGN_OR_RETURN(const Occupancy fit, FitLaunch(plan, kernel, launch));
      kernel.blocks_per_sm = fit.blocks_per_sm;
      kernel.blocks_limited_by = std::string(fit.limited_by);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<CompileJob> PlanCompilation(Session& session, const doctor::Query& query,
                                           const doctor::CompileOptions& options) {
  ISAPROBE_ASSIGN_OR_RETURN(std::vector<Plan> plans,
                            PlanFewest(session, query.gpus, query.request));
  ISAPROBE_ASSIGN_OR_RETURN(CodeGenerator generator, CodeGenerator::For(session, options.helper));
  CompileJob job{std::move(plans), std::move(generator), options, session.audience()};
  // A wheel's ptxas has no packer beside it, but another install may.
  const bool may_pack = job.plans.size() > 1 || !job.plans[0].unshared.empty();
  if (may_pack && job.plans[0].nvidia && !session.from_snapshot()) {
    for (const Place& root : session.Installs(Vendor::kNvidia)) {
      job.options.tool_folders.push_back(CudaInstall(root.path).Bin());
    }
  }
  return job;
}

absl::StatusOr<doctor::Compilation> RunCompilation(const CompileJob& job, absl::string_view ir) {
  constexpr std::size_t kMaxIrBytes = std::size_t{512} << 20;
  if (ir.size() > kMaxIrBytes) {
    return Refusal(Code::kBadModule, "the input is larger than 512 MiB",
                   "Split it, and link the parts");
  }
  const std::string clean = IrOf(std::string(ir));
  if (absl::StripAsciiWhitespace(clean).empty()) {
    return Refusal(Code::kBadModule, "the input is empty", "Give LLVM IR, as text or bitcode");
  }
  const auto generate = [&](const Plan& plan) {
    return job.generator.Generate(plan, clean, job.options.bitcode, job.options);
  };
  ISAPROBE_ASSIGN_OR_RETURN(Built built, BuildGenerated(job.plans, generate, job.options));
  if (job.options.launch) ISAPROBE_RETURN_IF_ERROR(FitKernels(*job.options.launch, built));
  if (!job.options.output.empty()) {
    ISAPROBE_RETURN_IF_ERROR(SaveOutput(job.options.output, built.binary.bytes));
  }
  return doctor::Compilation{built.plans, FormatOf(built.plans, job.options),
                             std::move(built.binary), job.options.output, WarningsIn(built.plans)};
}

absl::Status SaveOutput(const std::string& path, absl::string_view bytes) {
  const absl::Status written = WriteFileAtomically(path, bytes);
  if (written.ok()) return absl::OkStatus();
  return Refusal(Code::kCannotWrite, written.message(),
                 "Name a file in a folder that you can write to");
}

}  // namespace isaprobe::internal
