#include "lib/mlir/locate.h"

#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "lib/codegen/steps.h"
#include "lib/core/model/codes.h"
#include "lib/core/support/strings.h"
#include "lib/core/vendors/build.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Export.h"

namespace isaprobe::internal {
namespace {

// Returns null if the copy cannot be translated. Line N of it is at `locations[N]`.
std::unique_ptr<llvm::Module> NumberedCopy(mlir::gpu::GPUModuleOp module,
                                           llvm::LLVMContext& context,
                                           std::vector<mlir::Location>& locations) {
  mlir::OwningOpRef<mlir::ModuleOp> holder = mlir::ModuleOp::create(module.getLoc());
  mlir::Operation* copy = module->clone();
  holder->push_back(copy);
  copy->walk([&](mlir::Operation* operation) {
    // These belong to the debug information that is being replaced.
    if (mlir::isa<mlir::LLVM::DbgDeclareOp, mlir::LLVM::DbgValueOp, mlir::LLVM::DbgLabelOp>(
            operation)) {
      return operation->erase();
    }
    locations.push_back(operation->getLoc());
    operation->setLoc(
        mlir::FileLineColLoc::get(module.getContext(), "numbered", locations.size() - 1, 1));
  });
  mlir::PassManager passes(module.getContext());
  passes.enableVerifier(false);
  passes.addPass(mlir::LLVM::createDIScopeForLLVMFuncOpPass());
  return mlir::succeeded(passes.run(*holder)) ? mlir::translateModuleToLLVMIR(copy, context)
                                              : nullptr;
}

// The first use of the named intrinsic or symbol, or else the function of that name. 0 is none.
unsigned LineOfName(const std::string& name, const llvm::Module& module) {
  const llvm::GlobalValue* named = module.getNamedValue(name);
  if (named == nullptr) return 0;
  if (const auto* function = llvm::dyn_cast<llvm::Function>(named);
      function != nullptr && !function->isDeclaration() && function->getSubprogram() != nullptr) {
    return function->getSubprogram()->getLine();
  }
  for (const llvm::Function& function : module) {
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      if (instruction.getDebugLoc() && llvm::is_contained(instruction.operand_values(), named)) {
        return instruction.getDebugLoc().getLine();
      }
    }
  }
  return 0;
}

// ptxas names a line of the PTX, and the last .loc before that line names ours.
unsigned LineThatPtxasRejects(llvm::Module& module, const TargetJob& job) {
  codegen::CompileOptions options = job.options;
  options.line_info = options.assembly = true;
  options.debug_info = false;
  const absl::StatusOr<Binary> ptx = Generate(job.plan, module, options);
  if (!ptx.ok()) return 0;
  const absl::Status rejection = BuildWith(job.plan, ptx->bytes, options).status();
  int lines_left = ParseNumber(Between(rejection.message(), ", line ", ";")).value_or(0);
  unsigned line = 0;
  for (const absl::string_view text : absl::StrSplit(ptx->bytes, '\n')) {
    if (lines_left-- <= 0) break;
    const std::vector<std::string> words = SplitOn(text, " \t");
    if (words.size() > 2 && words[0] == ".loc") line = ParseNumber(words[2]).value_or(0);
  }
  return line;
}

}  // namespace

mlir::Location Locate(const Finding& refusal, mlir::gpu::GPUModuleOp module, const TargetJob& job) {
  const bool is_from_ptxas = refusal.code == Code::kBuildFailed && job.plan.nvidia;
  if (refusal.names.empty() && !is_from_ptxas) return module.getLoc();
  std::vector<mlir::Location> locations = {module.getLoc()};
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> copy = NumberedCopy(module, context, locations);
  if (copy == nullptr) return module.getLoc();
  unsigned line = is_from_ptxas ? LineThatPtxasRejects(*copy, job) : 0;
  for (const std::string& name : refusal.names) {
    if (line == 0) line = LineOfName(name, *copy);
  }
  return line < locations.size() ? locations[line] : module.getLoc();
}

}  // namespace isaprobe::internal
