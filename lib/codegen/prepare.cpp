// Writes a plan and the options into a module.

#include <algorithm>
#include <climits>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/codegen/annotations.h"
#include "lib/codegen/checks.h"
#include "lib/codegen/diagnostics.h"
#include "lib/codegen/features.h"
#include "lib/codegen/layout.h"
#include "lib/codegen/numerics.h"
#include "lib/codegen/steps.h"
#include "lib/core/amd/negotiate/bitcode.h"
#include "lib/core/llvm/api_changes.h"
#include "lib/core/model/code_object.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfo.h"

namespace isaprobe::internal {
namespace {

void SetFlags(const Plan& plan, llvm::Module& module) {
  llvm::Type* type = llvm::Type::getInt32Ty(module.getContext());
  for (const auto& [name, value] : plan.module_flags) {
    module.setModuleFlag(llvm::Module::Error, name,
                         llvm::ConstantAsMetadata::get(llvm::ConstantInt::get(type, value)));
  }
}

// Tells Link() that the object's older version is meant.
void MarkOwnCodeObjectVersion(llvm::Module& module) {
  llvm::LLVMContext& context = module.getContext();
  module.getOrInsertNamedMetadata("llvm.ident")
      ->addOperand(llvm::MDNode::get(context, llvm::MDString::get(context, kOwnVersionMark)));
}

void LowerLimit(llvm::StringRef attribute, int limit, llvm::Function& function) {
  const int own =
      ParseNumber(function.getFnAttribute(attribute).getValueAsString().str()).value_or(0);
  function.addFnAttr(attribute, absl::StrCat(own > 0 ? std::min(own, limit) : limit));
}

void LimitRegisters(const Plan& plan, int limit, llvm::Function& function) {
  if (plan.amd) {
    // Where VGPRs and AGPRs are one file, LLVM doubles the number to allow for both.
    return LowerLimit("amdgpu-num-vgpr", plan.HasFeature("gfx90a-insts") ? limit / 2 : limit,
                      function);
  }
  // An older LLVM reads the annotation instead. Both count on kernels only.
  LowerLimit("nvvm.maxnreg", limit, function);
}

absl::Status PrepareUnguarded(const Plan& given, const llvm::TargetMachine& machine,
                              llvm::Module& module, const BuildOptions& options) {
  ISAPROBE_RETURN_IF_ERROR(CheckTriple(given, module));
  ISAPROBE_ASSIGN_OR_RETURN(const Plan plan, PlanForModule(given, module));
  ISAPROBE_WITH_TRIPLE(plan.llvm.triple, module.setTargetTriple(triple));
  ISAPROBE_RETURN_IF_ERROR(SettleLayout(machine, module));
  ISAPROBE_RETURN_IF_ERROR(CheckModule(plan, module));
  UpgradeAnnotations(module);
  SetFlags(plan, module);
  if (plan.amd && plan.amd->code_object_version < 5 && given.amd->code_object_version >= 5) {
    MarkOwnCodeObjectVersion(module);
  }
  ISAPROBE_RETURN_IF_ERROR(AnswerLibraries(plan, module));
  KeepDebugInfoAsAsked(module, options);
  if (options.max_registers > 0 && plan.nvidia) {
    AnnotateRegisterLimit(options.max_registers, module);
  }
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

absl::Status ReadWhole(llvm::Module& module) {
  return RunOnModule(module, Code::kBadModule, [&] {
    llvm::Error error = module.materializeAll();
    if (!error) return absl::OkStatus();
    return Refusal(Code::kBadModule, "the bitcode is damaged: " + llvm::toString(std::move(error)));
  });
}

int CodeObjectVersionOf(const llvm::Module& module) {
  const llvm::ConstantInt* own = nullptr;
  if (const llvm::GlobalVariable* control = module.getNamedGlobal(kAbiVersionSymbol);
      control != nullptr && control->hasInitializer()) {
    own = llvm::dyn_cast<llvm::ConstantInt>(control->getInitializer());
  }
  // LLVM goes by the flag, whose name changed in release 19.
  for (const char* name : {"amdgpu_code_object_version", "amdhsa_code_object_version"}) {
    if (const auto* flag =
            llvm::mdconst::dyn_extract_or_null<llvm::ConstantInt>(module.getModuleFlag(name))) {
      own = flag;
    }
  }
  return own == nullptr ? 0 : static_cast<int>(own->getLimitedValue(INT_MAX) / 100);
}

absl::StatusOr<Plan> PlanForModule(const Plan& plan, const llvm::Module& module) {
  const int version = plan.amd ? CodeObjectVersionOf(module) : 0;
  return version == 0 ? plan : WithCodeObjectVersion(plan, version);
}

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
  ISAPROBE_RETURN_IF_ERROR(ReadWhole(module));
  return RunOnModule(module, Code::kBadModule,
                     [&] { return PrepareUnguarded(plan, machine, module, options); });
}

}  // namespace isaprobe::internal
