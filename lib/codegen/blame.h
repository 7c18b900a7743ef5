// Finds which operation of a module LLVM cannot emit, by trying each one alone. LLVM's own
// message rarely names it, and never says which target has it.

#ifndef ISAPROBE_LIB_CODEGEN_BLAME_H_
#define ISAPROBE_LIB_CODEGEN_BLAME_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "isaprobe/plan.h"
#include "lib/core/model/finding.h"
#include "llvm/IR/Attributes.h"
#include "llvm/IR/Instruction.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace isaprobe::internal {

// A copy of an instruction, outside any module. Its unknown operands are poison.
struct Suspect {
  std::unique_ptr<llvm::Instruction, llvm::ValueDeleter> instruction;
  std::string intrinsic;  // Empty for an operation on wide floats.
  std::string function;
  llvm::AttributeSet function_attributes;
};

class Suspects {
 public:
  // Notes each kind of intrinsic call and of wide-float operation, since a failure empties the
  // module. They must not outlive its context.
  explicit Suspects(const llvm::Module& module);

  // Nothing if each of them can be emitted.
  std::optional<Finding> Blame(const Plan& plan, llvm::TargetMachine& machine) const;

 private:
  std::vector<Suspect> suspects_;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CODEGEN_BLAME_H_
