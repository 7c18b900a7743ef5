// The steps of isaprobe/codegen.h, with errors that have yet to be worded.

#ifndef ISAPROBE_LIB_CODEGEN_STEPS_H_
#define ISAPROBE_LIB_CODEGEN_STEPS_H_

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "isaprobe/build.h"
#include "isaprobe/codegen.h"
#include "isaprobe/plan.h"
#include "lib/core/model/inventory.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace isaprobe::internal {

absl::StatusOr<std::unique_ptr<llvm::TargetMachine>> MakeMachine(const Plan& plan,
                                                                 const BuildOptions& options);
absl::Status Prepare(const Plan& plan, const llvm::TargetMachine& machine, llvm::Module& module,
                     const BuildOptions& options);
absl::Status LinkLibraries(const Plan& plan, llvm::Module& module,
                           const codegen::CompileOptions& options);
absl::Status RunPipeline(llvm::TargetMachine& machine, llvm::Module& module,
                         const codegen::CompileOptions& options);

// Which .version and .target PTX gets. Where an assembler follows, it can tell which is needed.
enum class Header { kLlvms, kRaisedForAssembly };
absl::StatusOr<Binary> EmitCode(const Plan& plan, llvm::TargetMachine& machine,
                                llvm::Module& module, const BuildOptions& options, Header header);

// All of the above.
absl::StatusOr<Binary> Generate(const Plan& plan, llvm::Module& module,
                                const codegen::CompileOptions& options);
absl::StatusOr<Binary> GenerateFromCopy(const Plan& plan, const llvm::Module& module,
                                        const codegen::CompileOptions& options);

// ---- Parts that the steps share.

// A Prober has registered only the tables, with which LLVM makes no target machine.
const LlvmFacts& RegisterCodeGenerators();
// LLVM must know the target's processor and features.
absl::StatusOr<std::unique_ptr<llvm::TargetMachine>> MachineFor(const LlvmTarget& target,
                                                                int level);
// PTX or an object file, or else AMD's assembly, with none of our checks.
absl::StatusOr<std::string> RunBackEnd(llvm::TargetMachine& machine, llvm::Module& module,
                                       bool assembly = false);

// Reads the rest of a module that was loaded lazily.
absl::Status ReadWhole(llvm::Module& module);

// The AMD code object version that the module names, or 0.
int CodeObjectVersionOf(const llvm::Module& module);
// The plan with that version.
absl::StatusOr<Plan> PlanForModule(const Plan& plan, const llvm::Module& module);

void KeepDebugInfoAsAsked(llvm::Module& module, const BuildOptions& options);
bool DeviceLibraryDefines(const Plan& plan, const std::string& name);
// Whether the module has inline assembly that did not come from the vendor's library.
bool HasOwnAssembly(const llvm::Module& module);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CODEGEN_STEPS_H_
