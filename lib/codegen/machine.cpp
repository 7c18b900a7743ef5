// Registers LLVM's back ends, and makes their target machines.

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "lib/codegen/steps.h"
#include "lib/core/llvm/api_changes.h"
#include "lib/core/llvm/subtargets.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/unicode.h"
#include "lib/core/vendors/build.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"

namespace isaprobe::internal {
namespace {

// LLVM would only print a warning, and then write code for some other target.
absl::Status CheckIsFor(const LlvmFacts& linked, const Plan& plan) {
  if (plan.amd ? linked.gfx.empty() : linked.sm.empty()) {
    const char* back_end = plan.amd ? "AMDGPU" : "NVPTX";
    return Refusal(Code::kWrongPlan,
                   absl::StrCat("the plan is for ", plan.gpu, ", but this build has no ", back_end,
                                " back end"),
                   absl::StrCat("Build isa-probe and LLVM with ", back_end));
  }
  const std::optional<SmTarget> sm = ParseSmTarget(plan.llvm.cpu);
  const bool known =
      plan.nvidia ? sm && Contains(linked.sm, *sm) && Contains(linked.ptx, plan.nvidia->ptx_isa)
                  : plan.amd && Contains(linked.gfx, plan.llvm.cpu);
  if (known && plan.llvm_version.major == linked.version.major) return absl::OkStatus();
  return Refusal(Code::kWrongPlan,
                 absl::StrCat("the plan is for ", Quoted(plan.llvm.cpu), " with LLVM ",
                              plan.llvm_version.ToString(), ", which the linked ", linked.Label(),
                              " cannot stand in for"),
                 "Plan without naming another LLVM");
}

}  // namespace

const LlvmFacts& RegisterCodeGenerators() {
  static LlvmFacts* linked = nullptr;
  static std::once_flag once;
  std::call_once(once, [] {
    linked = new LlvmFacts(LinkedLlvm());
    AddLinkedNvptx(*linked);
    AddLinkedAmdgpu(*linked);
#if ISAPROBE_HAS_NVPTX
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXAsmPrinter();
#endif
#if ISAPROBE_HAS_AMDGPU
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUAsmPrinter();
    LLVMInitializeAMDGPUAsmParser();  // For inline assembly.
#endif
  });
  return *linked;
}

absl::StatusOr<std::unique_ptr<llvm::TargetMachine>> MachineFor(const LlvmTarget& target,
                                                                int level) {
  std::string error;
  const llvm::Target* back_end =
      ISAPROBE_WITH_TRIPLE(target.triple, llvm::TargetRegistry::lookupTarget(triple, error));
  if (back_end == nullptr) return Refusal(Code::kWrongPlan, error);
  llvm::TargetOptions options;
  // AMD's runtime runs the constructors in .init_array, and would miss those in .ctors.
  options.UseInitArray = true;
  std::unique_ptr<llvm::TargetMachine> machine(ISAPROBE_WITH_TRIPLE(
      target.triple,
      back_end->createTargetMachine(triple, target.cpu, target.features, options, llvm::Reloc::PIC_,
                                    std::nullopt, static_cast<llvm::CodeGenOptLevel>(level))));
  if (machine == nullptr) {
    return Refusal(Code::kWrongPlan, "LLVM has no code generator for " + target.cpu);
  }
  return machine;
}

absl::StatusOr<std::unique_ptr<llvm::TargetMachine>> MakeMachine(const Plan& plan,
                                                                 const BuildOptions& options) {
  ISAPROBE_RETURN_IF_ERROR(CheckBuildOptions(options));
  ISAPROBE_RETURN_IF_ERROR(CheckIsFor(RegisterCodeGenerators(), plan));
  return MachineFor(plan.llvm, options.optimization_level);
}

}  // namespace isaprobe::internal
