// Writes a plan and the options into a module.

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/codegen/checks.h"
#include "lib/codegen/diagnostics.h"
#include "lib/codegen/features.h"
#include "lib/codegen/layout.h"
#include "lib/codegen/numerics.h"
#include "lib/codegen/steps.h"
#include "lib/llvm/api_changes.h"
#include "lib/model/codes.h"
#include "lib/model/finding.h"
#include "lib/support/status_macros.h"
#include "lib/support/strings.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfo.h"

namespace isaprobe::internal {
namespace {

llvm::Metadata* NumberNode(llvm::LLVMContext& context, int value) {
  return llvm::ConstantAsMetadata::get(
      llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), value));
}

absl::Status SetFlags(const Plan& plan, llvm::Module& module) {
  ISAPROBE_RETURN_IF_ERROR(CheckCodeObjectVersion(plan, module));
  for (const auto& [name, value] : plan.module_flags) {
    module.setModuleFlag(llvm::Module::Error, name, NumberNode(module.getContext(), value));
  }
  return absl::OkStatus();
}

void LowerLimit(llvm::StringRef attribute, int limit, llvm::Function& function) {
  const int own =
      ParseNumber(function.getFnAttribute(attribute).getValueAsString().str()).value_or(0);
  function.addFnAttr(attribute, absl::StrCat(own > 0 ? std::min(own, limit) : limit));
}

// An older LLVM takes a kernel's first annotation, which would be the module's own.
void LowerAnnotatedLimits(int limit, llvm::Module& module) {
  const llvm::NamedMDNode* annotations = module.getNamedMetadata("nvvm.annotations");
  for (unsigned row = 0; annotations != nullptr && row < annotations->getNumOperands(); ++row) {
    llvm::MDNode* node = annotations->getOperand(row);
    for (unsigned i = 1; i + 1 < node->getNumOperands(); i += 2) {
      const auto* key = llvm::dyn_cast_or_null<llvm::MDString>(node->getOperand(i));
      const auto* own =
          llvm::mdconst::dyn_extract_or_null<llvm::ConstantInt>(node->getOperand(i + 1));
      if (key != nullptr && key->getString() == "maxnreg" && own != nullptr &&
          own->getValue().ugt(limit)) {
        node->replaceOperandWith(i + 1, NumberNode(module.getContext(), limit));
        break;
      }
    }
  }
}

void LimitRegisters(const Plan& plan, int limit, llvm::Function& function) {
  if (plan.amd) {
    // Where VGPRs and AGPRs are one file, LLVM doubles the number to allow for both.
    return LowerLimit("amdgpu-num-vgpr", plan.HasFeature("gfx90a-insts") ? limit / 2 : limit,
                      function);
  }
  // Each LLVM reads one of these two forms, on kernels only, and ignores the other.
  llvm::LLVMContext& context = function.getContext();
  LowerLimit("nvvm.maxnreg", limit, function);
  function.getParent()
      ->getOrInsertNamedMetadata("nvvm.annotations")
      ->addOperand(llvm::MDNode::get(
          context, {llvm::ValueAsMetadata::get(&function), llvm::MDString::get(context, "maxnreg"),
                    NumberNode(context, limit)}));
}

absl::Status PrepareUnguarded(const Plan& plan, const llvm::TargetMachine& machine,
                              llvm::Module& module, const BuildOptions& options) {
  if (llvm::Error error = module.materializeAll()) {
    return Refusal(Code::kBadModule, "the bitcode is damaged: " + llvm::toString(std::move(error)));
  }
  ISAPROBE_RETURN_IF_ERROR(CheckTriple(plan, module));
  ISAPROBE_WITH_TRIPLE(plan.llvm.triple, module.setTargetTriple(triple));
  ISAPROBE_RETURN_IF_ERROR(SettleLayout(machine, module));
  ISAPROBE_RETURN_IF_ERROR(CheckModule(plan, module));
  ISAPROBE_RETURN_IF_ERROR(SetFlags(plan, module));
  ISAPROBE_RETURN_IF_ERROR(AnswerLibraries(plan, module));
  KeepDebugInfoAsAsked(module, options);
  if (options.max_registers > 0) LowerAnnotatedLimits(options.max_registers, module);
  for (llvm::Function& function : module) {
    ISAPROBE_RETURN_IF_ERROR(FitToProcessor(plan, function));
    if (function.isDeclaration()) continue;
    if (options.max_registers > 0) LimitRegisters(plan, options.max_registers, function);
    SetOwnMath(plan, options.fma, function);
  }
  SetDenormalMode(plan, module);
  return absl::OkStatus();
}

}  // namespace

void KeepDebugInfoAsAsked(llvm::Module& module, const BuildOptions& options) {
  if (options.debug_info) return;
  if (options.line_info) {
    llvm::stripNonLineTableDebugInfo(module);
  } else {
    llvm::StripDebugInfo(module);
  }
}

absl::Status Prepare(const Plan& plan, const llvm::TargetMachine& machine, llvm::Module& module,
                     const BuildOptions& options) {
  return RunOnModule(module, Code::kBadModule,
                     [&] { return PrepareUnguarded(plan, machine, module, options); });
}

}  // namespace isaprobe::internal
