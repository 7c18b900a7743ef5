// Refuses what LLVM would turn into wrong code, or would refuse without naming the cause.

#ifndef ISAPROBE_LIB_CODEGEN_CHECKS_H_
#define ISAPROBE_LIB_CODEGEN_CHECKS_H_

#include <string>

#include "absl/status/status.h"
#include "isaprobe/build.h"
#include "isaprobe/plan.h"
#include "lib/core/model/remedy.h"
#include "llvm/IR/Module.h"

namespace isaprobe::internal {

// Whether the IR is valid, and is for the plan's kind of processor.
absl::Status CheckModule(const Plan& plan, const llvm::Module& module);
absl::Status CheckTriple(const Plan& plan, const llvm::Module& module);
absl::Status CheckTriple(const Plan& plan, const std::string& text);

// Whether the code generator can take a module that is linked and optimised.
absl::Status CheckCanEmit(const Plan& plan, const llvm::Module& module,
                          const BuildOptions& options);

// For a module that the linked LLVM does not understand.
Remedy NewerLlvmRemedy();

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CODEGEN_CHECKS_H_
