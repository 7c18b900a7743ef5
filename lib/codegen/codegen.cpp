#include "isaprobe/codegen.h"

#include "isaprobe/prober.h"
#include "lib/codegen/fatal_errors.h"
#include "lib/codegen/steps.h"
#include "lib/core/model/finding.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/vendors/generated.h"

namespace isaprobe::codegen {
namespace {

using internal::Worded;

absl::StatusOr<Binary> BinaryOf(absl::StatusOr<internal::Built> built) {
  if (!built.ok()) return Worded(built.status(), Audience::kCpp);
  return std::move(built->binary);
}

}  // namespace

absl::StatusOr<Binary> Compile(const Plan& plan, llvm::Module& module,
                               const CompileOptions& options) {
  // A shared plan may need the module more than once.
  if (!plan.unshared.empty()) {
    ISAPROBE_RETURN_IF_ERROR(Worded(internal::ReadWhole(module), Audience::kCpp));
    return Compile(std::vector<Plan>{plan}, module, options);
  }
  const auto generate = [&](const Plan& /*same*/) {
    return internal::Generate(plan, module, options);
  };
  return BinaryOf(internal::BuildGenerated({&plan, 1}, generate, options));
}

absl::StatusOr<Binary> Compile(const std::vector<Plan>& plans, const llvm::Module& module,
                               const CompileOptions& options) {
  const auto generate = [&](const Plan& plan) {
    return internal::GenerateFromCopy(plan, module, options);
  };
  return BinaryOf(internal::BuildGenerated(plans, generate, options));
}

void InstallFatalErrorHandler(llvm::fatal_error_handler_t handler, void* user_data) {
  internal::SetHostsHandler(handler, user_data);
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
