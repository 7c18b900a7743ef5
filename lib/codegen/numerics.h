// Makes a module compute as Plan::math and the choice of FMA say. A plan only ever allows less
// exact results: what a module itself allows stays allowed.

#ifndef ISAPROBE_LIB_CODEGEN_NUMERICS_H_
#define ISAPROBE_LIB_CODEGEN_NUMERICS_H_

#include <optional>

#include "absl/status/status.h"
#include "isaprobe/plan.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/Module.h"

namespace isaprobe::internal {

// For a function of the caller's module or libraries.
void SetOwnMath(const Plan& plan, std::optional<bool> fma, llvm::Function& function);
// For a function of the vendor's library, which already has its denormal mode.
void SetLibraryMath(const Plan& plan, std::optional<bool> fma, llvm::Function& function);
void SetDenormalMode(const Plan& plan, llvm::Module& module);

// Defines what the device libraries ask about: AMD's constants, and NVIDIA's __nvvm_reflect.
absl::Status AnswerLibraries(const Plan& plan, llvm::Module& module);

// Under NVIDIA's fast math, redirects calls of libdevice to the quick variants that it has.
void CallFastFunctions(const Plan& plan, const llvm::StringSet<>& in_libdevice,
                       llvm::Module& module);

// Replaces NVIDIA's divisions and square roots with the approximations that nvcc would use.
// LLVM has only command-line options for this. It comes last, since it hides them from the passes.
void Approximate(const Plan& plan, llvm::Module& module);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CODEGEN_NUMERICS_H_
