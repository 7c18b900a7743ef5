#include "lib/doctor/commands/exports/flags.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "isaprobe/doctor.h"
#include "isaprobe/plan.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/recorded.h"
#include "lib/core/session/session.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/doctor/commands/common/query.h"
#include "lib/doctor/commands/exports/mlir_flags.h"
#include "lib/doctor/judge/evaluate/plans.h"
#include "lib/doctor/read/records/toolkit.h"

namespace isaprobe::internal {
namespace {

using doctor::FlagFormat;
using Words = std::vector<std::string>;

Words NvptxPrecisionFlags(const Plan& plan) {
  Words flags;
  if (!plan.nvidia) return flags;
  if (!plan.math.precise_sqrt) flags.emplace_back("-nvptx-prec-sqrtf32=0");
  if (!plan.math.precise_division) {
    flags.emplace_back(plan.math.fast ? "-nvptx-prec-divf32=0" : "-nvptx-prec-divf32=1");
  }
  return flags;
}

void AddClangMath(const Plan& plan, Words& flags, std::vector<Finding>& warnings) {
  const Math& math = plan.math;
  if (plan.amd && math.fast != math.finite_only) {
    flags.emplace_back(math.fast ? "-funsafe-math-optimizations" : "-ffinite-math-only");
  } else if (math.fast) {
    flags.emplace_back("-ffast-math");
  }
  if (math.flush_denormals) flags.emplace_back("-fgpu-flush-denormals-to-zero");
  // -ffast-math already approximates both.
  for (const std::string& flag : math.fast ? Words() : NvptxPrecisionFlags(plan)) {
    flags.insert(flags.end(), {"-mllvm", flag});
  }
  if (plan.amd && !math.precise_sqrt && !math.precise_division) {
    flags.emplace_back("-fno-hip-fp32-correctly-rounded-divide-sqrt");
  } else if (plan.amd ? math.precise_sqrt != math.precise_division
                      : math.fast && (math.precise_sqrt || math.precise_division)) {
    SayOnce(warnings, {Code::kExportIncomplete,
                       "clang has no flags for this choice of precision in division and square "
                       "root, so they keep its defaults"});
  }
}

Words ClangFlags(const Plan& plan, const Request& request, const Inventory& inventory,
                 std::vector<Finding>& warnings) {
  Words flags;
  if (plan.nvidia) {
    flags = {"--offload-arch=" + plan.llvm.cpu, "--cuda-feature=" + plan.llvm.features};
    // clang gives ptxas its own target, so then only embedded PTX can reach the GPU.
    if (plan.nvidia->arch != plan.llvm.cpu || plan.nvidia->route == Route::kJit) {
      flags.emplace_back("--cuda-include-ptx=all");
    }
    const std::string ptxas =
        plan.nvidia->route == Route::kCubin ? plan.nvidia->assembler.value_or(Tool{}).path : "";
    if (!ptxas.empty()) flags.push_back("--ptxas-path=" + ptxas);
    // clang takes only a whole toolkit, headers included.
    const std::optional<Toolkit> toolkit = ToolkitOf(inventory, ptxas);
    if (toolkit && toolkit->has_libdevice && toolkit->has_headers) {
      flags.push_back("--cuda-path=" + toolkit->root);
    } else if (!plan.bitcode.empty()) {
      flags.insert(flags.end(),
                   {"-nocudalib", "-Xclang", "-mlink-builtin-bitcode", "-Xclang", plan.bitcode[0]});
    }
  }
  if (plan.amd) {
    flags = {"--offload-arch=" + plan.amd->target_id,
             absl::StrCat("-mcode-object-version=", plan.amd->code_object_version)};
    if (!plan.bitcode.empty()) {
      flags.push_back("--rocm-device-lib-path=" + DirName(plan.bitcode[0]));
    }
    if (plan.amd->wavefront_size != plan.amd->wavefront_sizes.front()) {
      flags.emplace_back("-mwavefrontsize64");
    }
    if (request.address_sanitizer) flags.emplace_back("-fsanitize=address");
  }
  AddClangMath(plan, flags, warnings);
  return flags;
}

Words LlcFlags(const Plan& plan, std::vector<Finding>& warnings) {
  if (plan.nvidia && !plan.module_flags.empty()) {
    SayOnce(warnings,
            {Code::kExportIncomplete,
             "llc has no option for libdevice's denormals: the module must carry the flag " +
                 absl::StrJoin(plan.module_flags, " ", absl::PairFormatter("="))});
  }
  Words flags = {"-mtriple=" + plan.llvm.triple, "-mcpu=" + plan.llvm.cpu};
  if (!plan.llvm.features.empty()) flags.push_back("-mattr=" + plan.llvm.features);
  if (plan.amd) {
    flags.push_back(absl::StrCat("--amdhsa-code-object-version=", plan.amd->code_object_version));
  }
  // Each of these flags has an option that overrides it: --amdgpu-xnack for amdgpu.xnack.
  for (const auto& [name, value] : SettingFlags(plan)) {
    flags.push_back(absl::StrCat("--", absl::StrReplaceAll(name, {{".", "-"}}), "=", value));
  }
  for (std::string& flag : MathFlagsOfLlc(plan)) flags.push_back(std::move(flag));
  return flags;
}

Words LitFeatures(const Plan& plan) {
  Words features = {plan.amd ? "amdgpu" : "nvptx", plan.gpu.substr(0, plan.gpu.find(':'))};
  AddOnce(features, plan.llvm.cpu);
  for (const std::string& feature : plan.features) AddOnce(features, feature);
  if (plan.nvidia) {
    for (const Version version : PtxVersionsUpTo(plan.nvidia->ptx_isa)) {
      if (version.major >= 6) features.push_back("ptx-isa-" + version.ToString());
    }
  }
  return features;
}

}  // namespace

std::vector<std::string> MathFlagsOfLlc(const Plan& plan) {
  Words flags = NvptxPrecisionFlags(plan);
  if (plan.math.flush_denormals) flags.emplace_back("--denormal-fp-math-f32=preserve-sign");
  return flags;
}

absl::StatusOr<doctor::Flags> ExportFlags(Session& session, FlagFormat format,
                                          const doctor::Query& query) {
  ISAPROBE_ASSIGN_OR_RETURN(const std::vector<GpuDecision> decisions, PlanEach(session, query));
  const Inventory& inventory = session.WithSurroundings();
  doctor::Flags flags;
  std::vector<Finding> warnings;
  for (const auto& [gpu, decision] : decisions) {
    const Plan& plan = *decision.plan;
    for (const Finding& note : WarningsOf(decision)) SayOnce(warnings, note);
    doctor::Flags::Line& line = flags.lines.emplace_back();
    line.gpu = gpu.Name();
    if (format == FlagFormat::kClang) {
      line.words = ClangFlags(plan, query.request, inventory, warnings);
    }
    if (format == FlagFormat::kLlc) line.words = LlcFlags(plan, warnings);
    if (format == FlagFormat::kLit) line.words = LitFeatures(plan);
    if (format == FlagFormat::kMlir) SetMlirFlags(plan, inventory, line, warnings);
  }
  flags.warnings = Worded(warnings, session.audience());
  return flags;
}

}  // namespace isaprobe::internal
