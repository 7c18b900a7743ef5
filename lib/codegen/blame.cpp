#include "lib/codegen/blame.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <mutex>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/codegen/diagnostics.h"
#include "lib/codegen/layout.h"
#include "lib/codegen/steps.h"
#include "lib/core/llvm/api_changes.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/inventory.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Verifier.h"

namespace isaprobe::internal {
namespace {

constexpr std::size_t kMostSuspects = 256;
constexpr std::size_t kMostRemembered = 1024;
constexpr std::size_t kMostTargetsNamed = 3;

bool IsWideFloat(const llvm::Value* value) {
  const llvm::Type* type = value->getType()->getScalarType();
  return type->isFloatingPointTy() && type->getScalarSizeInBits() > 64;
}

bool IsSuspect(const llvm::Instruction& instruction) {
  if (llvm::isa<llvm::IntrinsicInst>(instruction)) {
    return !llvm::cast<llvm::CallBase>(instruction).hasOperandBundles() &&
           (instruction.getType()->isVoidTy() || instruction.getType()->isSized()) &&
           llvm::all_of(instruction.operand_values(),
                        [](const llvm::Value* operand) { return operand->getType()->isSized(); });
  }
  return llvm::isa<llvm::BinaryOperator, llvm::CmpInst, llvm::CastInst>(instruction) &&
         (IsWideFloat(&instruction) || IsWideFloat(instruction.getOperand(0)));
}

// Whether LLVM emits a kernel that loads the operands, does the operation, and stores the result.
// A trial that is not valid IR proves nothing, so it counts as emitted.
bool Emits(const Suspect& suspect, llvm::TargetMachine& machine) {
  llvm::LLVMContext& context = suspect.instruction->getContext();
  llvm::Module module("", context);
  ISAPROBE_WITH_TRIPLE(machine.getTargetTriple().str(), module.setTargetTriple(triple));
  SettleLayout(machine, module).IgnoreError();
  llvm::IRBuilder<> builder(context);
  llvm::Function* kernel = llvm::Function::Create(
      llvm::FunctionType::get(builder.getVoidTy(), {builder.getPtrTy(1)}, false),
      llvm::GlobalValue::ExternalLinkage, "trial", module);
  kernel->setCallingConv(machine.getTargetTriple().isNVPTX() ? llvm::CallingConv::PTX_Kernel
                                                             : llvm::CallingConv::AMDGPU_KERNEL);
  for (const llvm::Attribute attribute : suspect.function_attributes) {
    if (attribute.isStringAttribute() && attribute.getKindAsString().ends_with("fp-math")) {
      kernel->addFnAttr(attribute);
    }
  }
  builder.SetInsertPoint(llvm::BasicBlock::Create(context, "", kernel));
  llvm::Instruction* operation = suspect.instruction->clone();
  if (auto* call = llvm::dyn_cast<llvm::CallBase>(operation)) {
    call->setCalledFunction(module.getOrInsertFunction(suspect.intrinsic, call->getFunctionType()));
  }
  for (llvm::Use& operand : operation->operands()) {
    if (llvm::isa<llvm::PoisonValue>(operand)) {
      operand = builder.CreateLoad(operand->getType(), kernel->getArg(0), /*isVolatile=*/true);
    }
  }
  builder.Insert(operation);
  if (!operation->getType()->isVoidTy()) {
    builder.CreateStore(operation, kernel->getArg(0), /*isVolatile=*/true);
  }
  builder.CreateRetVoid();
  return llvm::verifyModule(module) || RunBackEnd(machine, module).ok();
}

bool EmitsFor(const Suspect& suspect, const LlvmTarget& target) {
  const absl::StatusOr<std::unique_ptr<llvm::TargetMachine>> machine = MachineFor(target, 1);
  return machine.ok() && Emits(suspect, **machine);
}

std::string PtxFeature(Version ptx) { return absl::StrCat("+ptx", ptx.major, ptx.minor); }

// The first few that have the intrinsic, starting from those that follow the plan's own.
std::vector<std::string> TargetsWith(const Suspect& suspect, const Plan& plan) {
  const LlvmFacts& linked = RegisterCodeGenerators();
  std::vector<std::string> names;
  if (plan.nvidia) {
    for (const SmTarget target : linked.sm) names.push_back(target.Name());
  } else {
    // For the oldest processors, LLVM loops forever on some intrinsics with 16-bit operands.
    llvm::copy_if(linked.gfx, std::back_inserter(names), [](const std::string& name) {
      return GfxVersion(name) >= Version{9} && !absl::StrContains(name, "generic");
    });
  }
  std::rotate(names.begin(), llvm::find(names, plan.llvm.cpu), names.end());
  std::vector<std::string> found;
  for (const std::string& name : names) {
    if (found.size() == kMostTargetsNamed) break;
    const LlvmTarget target = plan.amd
                                  ? LlvmTarget{kAmdgpuTriple, name, ""}
                                  : LlvmTarget{kNvptxTriple, name, PtxFeature(linked.ptx.back())};
    if (name != plan.llvm.cpu && EmitsFor(suspect, target)) found.push_back(name);
  }
  return found;
}

Finding WhyNotOwnIntrinsic(const Suspect& suspect, const Plan& plan) {
  const std::string& name = suspect.intrinsic;
  for (const Version ptx : plan.nvidia ? RegisterCodeGenerators().ptx : std::vector<Version>()) {
    if (ptx <= plan.nvidia->ptx_isa ||
        !EmitsFor(suspect, {plan.llvm.triple, plan.llvm.cpu, PtxFeature(ptx)})) {
      continue;
    }
    return {Code::kUnsupportedOperation,
            absl::StrCat(name, " needs PTX ", ptx.ToString(), ", and the plan has ",
                         plan.nvidia->ptx_isa.ToString()),
            {"Plan with ", Use{Control::kMinPtxIsa, ptx.ToString()},
             ", and the refusal will name what to install"}};
  }
  const std::vector<std::string> others = TargetsWith(suspect, plan);
  if (others.empty()) {
    return {Code::kUnsupportedOperation,
            absl::StrCat("LLVM ", plan.llvm_version.ToString(), " cannot emit this call of ", name,
                         " for any target"),
            "Check its arguments, or use inline assembly"};
  }
  return {Code::kUnsupportedOperation, absl::StrCat(plan.llvm.cpu, " lacks ", name),
          "Lower it another way, or build for a target that has it, such as " +
              absl::StrJoin(others, " ")};
}

// Each failed trial leaves a little memory behind, so the answers are kept.
Finding RememberedWhyNot(const Suspect& suspect, const Plan& plan) {
  static auto* mutex = new std::mutex;
  static auto* known = new std::map<std::string, Finding>;
  const std::string key = absl::StrCat(plan.llvm.cpu, plan.llvm.features, suspect.intrinsic,
                                       TextOf(*suspect.instruction));
  {
    const std::lock_guard<std::mutex> lock(*mutex);
    if (const auto found = known->find(key); found != known->end()) return found->second;
  }
  Finding why = WhyNotOwnIntrinsic(suspect, plan);
  const std::lock_guard<std::mutex> lock(*mutex);
  if (known->size() < kMostRemembered) known->emplace(key, why);
  return why;
}

Finding WhyNotOperation(const Suspect& suspect, const Plan& plan) {
  const llvm::Instruction& operation = *suspect.instruction;
  if (suspect.intrinsic.empty()) {
    const llvm::Value* wide = IsWideFloat(&operation) ? &operation : operation.getOperand(0);
    return {Code::kUnsupportedOperation,
            absl::StrCat(plan.llvm.cpu, " has no instruction for ", operation.getOpcodeName(),
                         " on ", TextOf(*wide->getType())),
            "Use double"};
  }
  const std::string stem = SplitOn(suspect.intrinsic, ".")[1];
  if (stem == "nvvm" || stem == "amdgcn") return RememberedWhyNot(suspect, plan);
  // On a CPU, such an intrinsic becomes a call into the C library.
  const unsigned bits = operation.getOperand(0)->getType()->getScalarSizeInBits();
  const std::string function = plan.amd ? absl::StrCat("__ocml_", stem, "_f", bits)
                                        : absl::StrCat("__nv_", stem, bits == 64 ? "" : "f");
  return {Code::kUnsupportedOperation,
          absl::StrCat(plan.llvm.cpu, " has no instruction for ", suspect.intrinsic),
          bits > 64                              ? "Use double"
          : DeviceLibraryDefines(plan, function) ? "Call " + function
                                                 : "Lower it another way"};
}

}  // namespace

Suspects::Suspects(const llvm::Module& module) {
  // The opcode, the flags, the callee or else the operand's type, and the result's type.
  std::set<std::tuple<unsigned, unsigned, const void*, const void*>> seen;
  for (const llvm::Function& function : module) {
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      if (seen.size() == kMostSuspects) return;
      if (!IsSuspect(instruction)) continue;
      const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      const void* kind = instruction.getOperand(0)->getType();
      if (call != nullptr) kind = call->getCalledFunction();
      if (!seen.emplace(instruction.getOpcode(), instruction.getRawSubclassOptionalData(), kind,
                        instruction.getType())
               .second) {
        continue;
      }
      Suspect& suspect = suspects_.emplace_back();
      suspect.instruction.reset(instruction.clone());
      suspect.instruction->dropUnknownNonDebugMetadata(llvm::ArrayRef<unsigned>());
      suspect.instruction->setDebugLoc({});
      for (llvm::Use& operand : suspect.instruction->operands()) {
        if (!llvm::isa<llvm::ConstantData>(operand)) {
          operand = llvm::PoisonValue::get(operand->getType());
        }
      }
      if (call != nullptr) suspect.intrinsic = call->getCalledFunction()->getName().str();
      suspect.function = function.getName().str();
      suspect.function_attributes = function.getAttributes().getFnAttrs();
    }
  }
}

std::optional<Finding> Suspects::Blame(const Plan& plan, llvm::TargetMachine& machine) const {
  for (const Suspect& suspect : suspects_) {
    if (Emits(suspect, machine)) continue;
    Finding why = WhyNotOperation(suspect, plan);
    why.message = absl::StrCat("in ", Quoted(suspect.function), ": ", why.message);
    why.names = {suspect.intrinsic, suspect.function};
    return why;
  }
  return std::nullopt;
}

}  // namespace isaprobe::internal
