#include "isaprobe/codegen.h"

#include "isaprobe/prober.h"
#include "lib/codegen/checks.h"
#include "lib/codegen/containment.h"
#include "lib/codegen/steps.h"
#include "lib/model/finding.h"
#include "lib/support/status_macros.h"
#include "lib/vendors/build.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace isaprobe::codegen {

using internal::Worded;

absl::StatusOr<Binary> Compile(const Plan& plan, llvm::Module& module,
                               const CompileOptions& options) {
  const auto generate = [&](const Plan& /*same*/) {
    return internal::Generate(plan, module, options);
  };
  return Worded(internal::BuildGenerated({&plan, 1}, generate, options), Audience::kCpp);
}

absl::StatusOr<Binary> Compile(const std::vector<Plan>& plans, const llvm::Module& module,
                               const CompileOptions& options) {
  const auto generate = [&](const Plan& plan) -> absl::StatusOr<Binary> {
    std::unique_ptr<llvm::Module> copy;
    const auto clone = [&] {
      // Only a valid module can be copied.
      ISAPROBE_RETURN_IF_ERROR(internal::CheckModule(plan, module));
      copy = llvm::CloneModule(module);
      return absl::OkStatus();
    };
    ISAPROBE_RETURN_IF_ERROR(internal::RunContained(internal::Code::kBadModule, clone, [] {}));
    return internal::Generate(plan, *copy, options);
  };
  return Worded(internal::BuildGenerated(plans, generate, options), Audience::kCpp);
}

absl::StatusOr<std::unique_ptr<llvm::TargetMachine>> MakeTargetMachine(
    const Plan& plan, const CompileOptions& options) {
  return Worded(internal::MakeMachine(plan, options), Audience::kCpp);
}

absl::Status PrepareModule(const Plan& plan, const llvm::TargetMachine& machine,
                           llvm::Module& module, const CompileOptions& options) {
  return Worded(internal::Prepare(plan, machine, module, options), Audience::kCpp);
}

absl::Status LinkBitcode(const Plan& plan, llvm::Module& module, const CompileOptions& options) {
  return Worded(internal::LinkLibraries(plan, module, options), Audience::kCpp);
}

absl::Status Optimize(llvm::TargetMachine& machine, llvm::Module& module,
                      const CompileOptions& options) {
  return Worded(internal::RunPipeline(machine, module, options), Audience::kCpp);
}

absl::StatusOr<Binary> Emit(const Plan& plan, llvm::TargetMachine& machine, llvm::Module& module,
                            const CompileOptions& options) {
  return Worded(
      internal::EmitCode(plan, machine, module, options, internal::Header::kRaisedForAssembly),
      Audience::kCpp);
}

}  // namespace isaprobe::codegen
