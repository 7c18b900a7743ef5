// Runs LLVM's back end.

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "lib/codegen/blame.h"
#include "lib/codegen/checks.h"
#include "lib/codegen/diagnostics.h"
#include "lib/codegen/encodings.h"
#include "lib/codegen/layout.h"
#include "lib/codegen/numerics.h"
#include "lib/codegen/steps.h"
#include "lib/codegen/symbols.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/nvidia/providers/headers.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/vendors/build.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Config/abi-breaking.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Support/BuryPointer.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace isaprobe::internal {
namespace {

absl::Status RunBackEndOnce(llvm::TargetMachine& machine, llvm::Module& module, bool assembly,
                            llvm::SmallString<0>& code, bool& gave_up) {
  llvm::raw_svector_ostream out(code);
  std::unique_ptr<llvm::legacy::PassManager> passes = MakeCheckedPasses(machine);
  const auto step = [&] {
    const llvm::Triple& triple = machine.getTargetTriple();
    // Without this, LLVM takes the C library to be there.
    passes->add(new llvm::TargetLibraryInfoWrapperPass(triple));
    if (machine.addPassesToEmitFile(*passes, out, nullptr,
                                    triple.isNVPTX() || assembly
                                        ? llvm::CodeGenFileType::AssemblyFile
                                        : llvm::CodeGenFileType::ObjectFile)) {
      return Refusal(Code::kWrongPlan,
                     "the target machine cannot emit code for " + machine.getTargetCPU().str(),
                     "Make it with MakeTargetMachine()");
    }
    passes->run(module);
    passes.reset();
    return absl::OkStatus();
  };
  return RunOnModule(module, Code::kUnsupportedOperation, step, [&] {
    gave_up = true;
    // An LLVM with assertions refuses to destroy instruction selection half way.
    if (LLVM_ENABLE_ABI_BREAKING_CHECKS) llvm::BuryPointer(std::move(passes));
    passes.reset();
  });
}

}  // namespace

absl::StatusOr<std::string> RunBackEnd(llvm::TargetMachine& machine, llvm::Module& module,
                                       bool assembly) {
  const LentLayout layout(machine, module);
  llvm::SmallString<0> code;
  bool gave_up = false;
  absl::Status status = RunBackEndOnce(machine, module, assembly, code, gave_up);
  if (status.ok()) return std::string(code);
  // NVPTX remembers a module's annotations by its address until it has emitted it, so a later
  // module at that address would get them. The module is empty by now.
  if (gave_up && machine.getTargetTriple().isNVPTX()) {
    RunBackEndOnce(machine, module, assembly, code, gave_up).IgnoreError();
  }
  return status;
}

absl::StatusOr<Binary> EmitCode(const Plan& plan, llvm::TargetMachine& machine,
                                llvm::Module& module, const BuildOptions& options, Header header) {
  if (module.getDataLayoutStr().empty()) {
    return Refusal(Code::kBadModule, "the module has no data layout", "Call PrepareModule() first");
  }
  const CaughtDiagnostics log(module.getContext(), Code::kUnsupportedOperation);
  bool raise = false;
  std::optional<Suspects> suspects;
  ISAPROBE_RETURN_IF_ERROR(RunOnModule(module, Code::kBadModule, [&]() -> absl::Status {
    ISAPROBE_RETURN_IF_ERROR(SettleLayout(machine, module));
    ISAPROBE_RETURN_IF_ERROR(CheckCanEmit(plan, module, options));
    if (!options.relocatable) ISAPROBE_RETURN_IF_ERROR(SettleUndefined(plan, options, module));
    raise = plan.nvidia && header == Header::kRaisedForAssembly && HasOwnAssembly(module);
    Approximate(plan, module);
    suspects.emplace(module);
    return absl::OkStatus();
  }));
  absl::StatusOr<std::string> code = RunBackEnd(machine, module, options.assembly);
  if (!code.ok()) {
    Finding why = FindingOf(code.status());
    if (why.code != Code::kUnsupportedOperation) return code.status();
    why = suspects->Blame(plan, machine).value_or(why);
    if (plan.amd && options.optimization_level == 0) {
      why.remedy.AddSentence(
          "If that is in AMD's library, optimize at level 1, which removes its code for other "
          "GPUs");
    }
    return RefusalAs(code.status().code(), why);
  }
  if (raise) code = RaiseHeader(plan, *code);
  if (!code.ok()) return code.status();
  return Binary{WithDebugMarkAsAsked(*std::move(code), options), log.warnings(), ""};
}

absl::StatusOr<Binary> Generate(const Plan& plan, llvm::Module& module,
                                const codegen::CompileOptions& options) {
  ISAPROBE_ASSIGN_OR_RETURN(const std::unique_ptr<llvm::TargetMachine> machine,
                            MakeMachine(plan, options));
  const CaughtDiagnostics log(module.getContext(), Code::kUnsupportedOperation);
  ISAPROBE_RETURN_IF_ERROR(Prepare(plan, *machine, module, options));
  ISAPROBE_RETURN_IF_ERROR(LinkLibraries(plan, module, options));
  ISAPROBE_RETURN_IF_ERROR(RunPipeline(*machine, module, options));
  const bool is_last_step = IsForDriver(plan) || options.assembly;
  ISAPROBE_ASSIGN_OR_RETURN(Binary code,
                            EmitCode(plan, *machine, module, options,
                                     is_last_step ? Header::kRaisedForAssembly : Header::kLlvms));
  code.log = log.warnings();
  return code;
}

absl::StatusOr<Binary> GenerateFromCopy(const Plan& plan, const llvm::Module& module,
                                        const codegen::CompileOptions& options) {
  if (!module.isMaterialized()) {
    return Refusal(Code::kBadModule, "the module was loaded lazily, so it cannot be copied",
                   "Call its materializeAll() first");
  }
  // Only a valid module can be copied.
  ISAPROBE_RETURN_IF_ERROR(CheckModule(plan, module));
  return Generate(plan, *llvm::CloneModule(module), options);
}

}  // namespace isaprobe::internal
