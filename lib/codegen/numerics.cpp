#include "lib/codegen/numerics.h"

#include <memory>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Operator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/SourceMgr.h"

namespace isaprobe::internal {
namespace {

constexpr unsigned kAmdConstantAddressSpace = 4;

// LLVM 23 spells the mode in a new way, which older parsers reject. It ignores the old way.
llvm::AttributeSet FlushingAttributes(llvm::LLVMContext& context) {
  for (const char* mode : {"denormal_fpenv(float: preservesign)",
                           R"("denormal-fp-math-f32"="preserve-sign,preserve-sign")"}) {
    llvm::SMDiagnostic error;
    const std::unique_ptr<llvm::Module> sample = llvm::parseAssemblyString(
        absl::StrCat("define void @f() ", mode, " { ret void }"), error, context);
    if (sample != nullptr) return sample->getFunction("f")->getAttributes().getFnAttrs();
  }
  return {};
}

void SetContraction(bool allowed, llvm::Function& function) {
  if (!allowed) function.removeFnAttr("unsafe-fp-math");
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (llvm::isa<llvm::FPMathOperator>(instruction)) instruction.setHasAllowContract(allowed);
    auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (allowed || call == nullptr || call->getIntrinsicID() != llvm::Intrinsic::fmuladd) continue;
    llvm::IRBuilder<> builder(call);
    builder.setFastMathFlags(call->getFastMathFlags());
    call->replaceAllUsesWith(
        builder.CreateFAdd(builder.CreateFMul(call->getArgOperand(0), call->getArgOperand(1)),
                           call->getArgOperand(2)));
    call->eraseFromParent();
  }
}

bool IsCallOf(const llvm::Value& value, llvm::StringRef start) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&value);
  return call != nullptr && call->getCalledFunction()->getName().starts_with(start);
}

bool IsOnFloat(const llvm::Value& value) { return value.getType()->getScalarType()->isFloatTy(); }

bool IsDivision(const llvm::Instruction& instruction) {
  return instruction.getOpcode() == llvm::Instruction::FDiv && IsOnFloat(instruction);
}

bool IsSquareRoot(const llvm::Value& value) {
  return IsOnFloat(value) && (IsCallOf(value, "llvm.sqrt.") || IsCallOf(value, "llvm.nvvm.sqrt.f"));
}

// The bounds are those that hipcc gives without its correctly rounded division and square root.
void AllowAmdErrors(const Math& math, llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    const float ulps = !math.precise_division && IsDivision(instruction) ? 2.5F
                       : !math.precise_sqrt && IsSquareRoot(instruction) ? 3.0F
                                                                         : 0;
    if (ulps > 0 && llvm::cast<llvm::FPMathOperator>(instruction).getFPAccuracy() < ulps) {
      instruction.setMetadata(llvm::LLVMContext::MD_fpmath,
                              llvm::MDBuilder(function.getContext()).createFPMath(ulps));
    }
  }
}

absl::Status DefineControl(const AmdControl& control, llvm::Module& module) {
  llvm::Type* type = llvm::Type::getIntNTy(module.getContext(), control.bits);
  llvm::GlobalVariable* variable = module.getNamedGlobal(control.name);
  if (variable == nullptr) {
    variable = new llvm::GlobalVariable(
        module, type, /*isConstant=*/true, llvm::GlobalValue::ExternalLinkage, nullptr,
        control.name, nullptr, llvm::GlobalValue::NotThreadLocal, kAmdConstantAddressSpace);
  }
  if (variable->getValueType() != type) return absl::OkStatus();
  llvm::Constant* value = llvm::ConstantInt::get(type, control.value);
  if (variable->hasInitializer() && variable->getInitializer() != value) {
    if (absl::StrContains(control.name, "wavefrontsize")) {
      return Refusal(
          Code::kBadModule,
          absl::StrCat("the module's ", control.name, " is not the plan's ", control.value),
          "Plan for the module's wavefront size, or make it again for this GPU");
    }
    const bool names_target =
        control.name == kIsaVersionSymbol || control.name == kAbiVersionSymbol;
    const bool is_exact = (control.value != 0) == absl::StrContains(control.name, "correctly");
    if (!names_target && is_exact) value = variable->getInitializer();
  }
  variable->setInitializer(value);
  variable->setConstant(true);
  variable->setLinkage(llvm::GlobalValue::LinkOnceODRLinkage);
  variable->setVisibility(llvm::GlobalValue::HiddenVisibility);
  return absl::OkStatus();
}

void AnswerReflect(const NvidiaPlan& nvidia, llvm::Function& reflect) {
  for (llvm::User* user : llvm::make_early_inc_range(reflect.users())) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(user);
    llvm::StringRef name;
    if (call == nullptr || call->arg_size() != 1 || !call->getType()->isIntegerTy() ||
        !llvm::getConstantStringInfo(call->getArgOperand(0)->stripPointerCasts(), name)) {
      continue;
    }
    const auto answer = nvidia.reflect.find(name.str());
    if (answer == nvidia.reflect.end()) continue;
    call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), answer->second));
    call->eraseFromParent();
  }
}

// Applies a PTX instruction, such as "div.full", to floats or to each lane of vectors. Only
// instructions with two operands take doubles.
llvm::Value* ApplyPtx(llvm::IRBuilder<>& builder, const char* name,
                      const std::vector<llvm::Value*>& operands) {
  llvm::Type* type = operands[0]->getType();
  if (const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type)) {
    llvm::Value* result = llvm::PoisonValue::get(type);
    for (unsigned lane = 0; lane < vector->getNumElements(); ++lane) {
      std::vector<llvm::Value*> lanes = operands;
      for (llvm::Value*& operand : lanes) operand = builder.CreateExtractElement(operand, lane);
      result = builder.CreateInsertElement(result, ApplyPtx(builder, name, lanes), lane);
    }
    return result;
  }
  const bool flushes =
      builder.GetInsertBlock()->getParent()->getDenormalMode(type->getFltSemantics()).Output ==
      llvm::DenormalMode::PreserveSign;
  const bool wide = type->isDoubleTy();
  const bool two = operands.size() == 2;
  llvm::CallInst* call = builder.CreateCall(
      llvm::InlineAsm::get(
          llvm::FunctionType::get(type, std::vector<llvm::Type*>(operands.size(), type), false),
          absl::StrCat(name,
                       wide      ? ".f64"
                       : flushes ? ".ftz.f32"
                                 : ".f32",
                       " $0, $1", two ? ", $2;" : ";"),
          wide  ? "=d,d,d"
          : two ? "=f,f,f"
                : "=f,f",
          /*hasSideEffects=*/false),
      operands);
  call->setDoesNotAccessMemory();
  call->setDoesNotThrow();
  call->addFnAttr(llvm::Attribute::WillReturn);
  return call;
}

llvm::Value* ApproximateDivision(const Math& math, llvm::Instruction& division) {
  llvm::IRBuilder<> builder(&division);
  llvm::Value* top = division.getOperand(0);
  llvm::Value* bottom = division.getOperand(1);
  if (!llvm::PatternMatch::match(top, llvm::PatternMatch::m_FPOne())) {
    return ApplyPtx(builder, math.fast || division.hasApproxFunc() ? "div.approx" : "div.full",
                    {top, bottom});
  }
  if (!math.precise_sqrt && (IsSquareRoot(*bottom) || IsCallOf(*bottom, "llvm.nvvm.sqrt.approx"))) {
    return ApplyPtx(builder, "rsqrt.approx",
                    {llvm::cast<llvm::CallInst>(bottom)->getArgOperand(0)});
  }
  return ApplyPtx(builder, "rcp.approx", {bottom});
}

// nvcc's own compiler fuses an addition with a product that has no other user, and leaves every
// other case to ptxas. LLVM would fuse them all, which changes the last bits of powf and others.
llvm::Value* LeaveFusionToPtxas(llvm::Instruction& sum) {
  const bool adds = sum.getOpcode() == llvm::Instruction::FAdd;
  if (!adds && sum.getOpcode() != llvm::Instruction::FSub) return nullptr;
  if (!sum.getType()->isFloatTy() && !sum.getType()->isDoubleTy()) return nullptr;
  llvm::Instruction* fusible[2] = {};
  bool has_product = false;
  for (unsigned i = 0; i < 2; ++i) {
    auto* product = llvm::dyn_cast<llvm::Instruction>(sum.getOperand(i));
    if (product == nullptr || product->getOpcode() != llvm::Instruction::FMul) continue;
    has_product = true;
    if (adds && product->hasOneUser()) fusible[i] = product;
  }
  llvm::IRBuilder<> builder(&sum);
  // Of two products, nvcc fuses the second, and LLVM either.
  if (fusible[0] != nullptr && fusible[1] != nullptr && fusible[0] != fusible[1]) {
    return builder.CreateIntrinsic(
        llvm::Intrinsic::fma, {sum.getType()},
        {fusible[1]->getOperand(0), fusible[1]->getOperand(1), fusible[0]});
  }
  if (fusible[0] != nullptr || fusible[1] != nullptr) return nullptr;
  return has_product
             ? ApplyPtx(builder, adds ? "add" : "sub", {sum.getOperand(0), sum.getOperand(1)})
             : nullptr;
}

void ReplaceEach(llvm::Function& function,
                 llvm::function_ref<llvm::Value*(llvm::Instruction&)> replacement_of) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (llvm::Value* replacement = replacement_of(instruction)) {
      instruction.replaceAllUsesWith(replacement);
      instruction.eraseFromParent();
    }
  }
}

}  // namespace

void SetOwnMath(const Plan& plan, std::optional<bool> fma, llvm::Function& function) {
  if (fma && !function.hasFnAttribute(llvm::Attribute::StrictFP)) SetContraction(*fma, function);
  if (plan.amd) AllowAmdErrors(plan.math, function);
}

void SetLibraryMath(const Plan& plan, std::optional<bool> fma, llvm::Function& function) {
  // libdevice is written for nvcc, which fuses whatever has no explicit rounding. AMD's libraries
  // mark what may be fused, and their results may depend on each other rounding.
  if (plan.nvidia || fma == false) SetContraction(fma != false, function);
  if (plan.nvidia && fma != false) ReplaceEach(function, LeaveFusionToPtxas);
}

void SetDenormalMode(const Plan& plan, llvm::Module& module) {
  if (!plan.math.flush_denormals) return;
  const llvm::AttributeSet flushing = FlushingAttributes(module.getContext());
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    for (const llvm::Attribute attribute : flushing) function.addFnAttr(attribute);
  }
}

absl::Status AnswerLibraries(const Plan& plan, llvm::Module& module) {
  absl::Status status;
  if (plan.amd) {
    for (const AmdControl& control : plan.amd->controls) {
      status.Update(DefineControl(control, module));
    }
    return status;
  }
  for (const char* name : {"__nvvm_reflect", "llvm.nvvm.reflect"}) {
    if (llvm::Function* reflect = module.getFunction(name)) AnswerReflect(*plan.nvidia, *reflect);
  }
  return status;
}

void CallFastFunctions(const Plan& plan, const llvm::StringSet<>& in_libdevice,
                       llvm::Module& module) {
  if (!plan.nvidia || !plan.math.fast) return;
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    llvm::StringRef name = function.getName();
    if (!function.isDeclaration() || !name.consume_front("__nv_")) continue;
    const std::string fast = "__nv_fast_" + name.str();
    if (!in_libdevice.contains(fast)) continue;
    function.replaceAllUsesWith(
        module.getOrInsertFunction(fast, function.getFunctionType()).getCallee());
    function.eraseFromParent();
  }
}

void Approximate(const Plan& plan, llvm::Module& module) {
  if (!plan.nvidia) return;
  for (llvm::Function& function : module) {
    // Divisions come first, since one of them may take in a square root.
    if (!plan.math.precise_division) {
      ReplaceEach(function, [&](llvm::Instruction& each) {
        return IsDivision(each) ? ApproximateDivision(plan.math, each) : nullptr;
      });
    }
    if (!plan.math.precise_sqrt) {
      ReplaceEach(function, [&](llvm::Instruction& each) {
        llvm::IRBuilder<> builder(&each);
        // LLVM would merge libdevice's approximate root with an exact division.
        const bool from_libdevice =
            IsCallOf(each, plan.math.flush_denormals ? "llvm.nvvm.sqrt.approx.ftz"
                                                     : "llvm.nvvm.sqrt.approx.f");
        return IsSquareRoot(each) || from_libdevice
                   ? ApplyPtx(builder, "sqrt.approx", {each.getOperand(0)})
                   : nullptr;
      });
    }
  }
}

}  // namespace isaprobe::internal
