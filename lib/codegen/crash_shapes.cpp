#include "lib/codegen/crash_shapes.h"

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/codegen/diagnostics.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Intrinsics.h"

namespace isaprobe::internal {
namespace {

// These are about a CPU's stack, code or loop counter. Found by trying every intrinsic.
constexpr char kCpuIntrinsics[] =
    "llvm.addressofreturnaddress* llvm.sponentry* llvm.*.trampoline llvm.icall.branch.funnel "
    "llvm.eh.dwarf.cfa llvm.experimental.patchpoint* llvm.*loop.iterations* llvm.loop.decrement*";

bool IsNumber(const llvm::MDOperand& item) {
  return llvm::mdconst::dyn_extract_or_null<llvm::ConstantInt>(item) != nullptr;
}
bool IsText(const llvm::MDOperand& item) { return llvm::isa_and_nonnull<llvm::MDString>(item); }

// Whether LLVM can read a node of OpenCL's metadata with this name.
bool IsWellFormed(const std::string& name, const llvm::MDNode& node) {
  if (MatchesAny(name, "reqd_work_group_size work_group_size_hint opencl.ocl.version")) {
    return llvm::all_of(node.operands(), IsNumber);
  }
  if (MatchesAny(name,
                 "kernel_arg_name kernel_arg_*type* kernel_arg_access_qual llvm.printf.fmts")) {
    return llvm::all_of(node.operands(), IsText);
  }
  return name != "vec_type_hint" ||
         (node.getNumOperands() == 2 &&
          llvm::isa_and_nonnull<llvm::ValueAsMetadata>(node.getOperand(0)) &&
          IsNumber(node.getOperand(1)));
}

bool HasDirectMemoryOutput(const llvm::InlineAsm& assembly) {
  return llvm::any_of(assembly.ParseConstraints(), [](const llvm::InlineAsm::ConstraintInfo& each) {
    return each.Type == llvm::InlineAsm::isOutput && !each.isIndirect &&
           each.Codes == llvm::InlineAsm::ConstraintCodeVector{"m"};
  });
}

// Each of these returns what cannot be compiled, or "".

std::string ShapeOfInstruction(const Plan& plan, const llvm::Instruction& instruction) {
  if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      call != nullptr && call->isInlineAsm()) {
    return HasDirectMemoryOutput(*llvm::cast<llvm::InlineAsm>(call->getCalledOperand()))
               ? "inline assembly with the constraint =m in place of =*m"
               : "";
  }
  // These pointers describe buffers, and only AMD's intrinsics can follow them.
  const llvm::Value* pointer = llvm::isa<llvm::AddrSpaceCastInst>(instruction)
                                   ? instruction.getOperand(0)
                                   : llvm::getLoadStorePointerOperand(&instruction);
  const unsigned space = pointer != nullptr ? pointer->getType()->getPointerAddressSpace() : 0;
  if (plan.amd &&
      (space == 9 || (space == 8 && !llvm::isa<llvm::AddrSpaceCastInst>(instruction)))) {
    return absl::StrCat(instruction.getOpcodeName(), " with a pointer of address space ", space);
  }
  return "";
}

std::string ShapeOfFunction(const Plan& plan, const llvm::Function& function) {
  if (function.isIntrinsic()) {
    const std::string name = function.getName().str();
    const bool is_for_cpu =
        !function.isTargetIntrinsic() &&
        (MatchesAny(name, kCpuIntrinsics) ||
         (plan.amd && function.getIntrinsicID() == llvm::Intrinsic::frameaddress));
    return is_for_cpu && !function.use_empty() ? "this CPU intrinsic" : "";
  }
  if (function.isDeclaration()) return "";
  if (plan.amd && function.getFnAttribute("fentry-call").getValueAsString() == "true") {
    return "the attribute fentry-call";
  }
  for (const llvm::Type* type : function.getFunctionType()->subtypes()) {
    if (plan.amd ? type->isPPC_FP128Ty() : type->isTargetExtTy()) {
      return "a parameter or result of type " + TextOf(*type);
    }
  }
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    if (std::string shape = ShapeOfInstruction(plan, instruction); !shape.empty()) return shape;
  }
  return "";
}

}  // namespace

absl::Status CheckAmdMetadata(const llvm::Module& module) {
  const auto refuse = [](llvm::StringRef name, const std::string& where) {
    return Refusal(Code::kBadModule,
                   absl::StrCat("the metadata ", Quoted(name.str()), where, " is malformed"),
                   "Write it as clang does for OpenCL, or leave it out");
  };
  for (const llvm::NamedMDNode& list : module.named_metadata()) {
    for (const llvm::MDNode* node : list.operands()) {
      if (!IsWellFormed(list.getName().str(), *node)) return refuse(list.getName(), "");
    }
  }
  llvm::SmallVector<llvm::StringRef> names;
  module.getMDKindNames(names);
  for (const llvm::Function& function : module) {
    llvm::SmallVector<std::pair<unsigned, llvm::MDNode*>> attached;
    function.getAllMetadata(attached);
    for (const auto& [kind, node] : attached) {
      if (!IsWellFormed(names[kind].str(), *node)) {
        return refuse(names[kind], " of " + Quoted(function.getName().str()));
      }
    }
  }
  return absl::OkStatus();
}

absl::Status CheckForCrashShapes(const Plan& plan, const llvm::Module& module) {
  const auto refuse = [&](const llvm::GlobalValue& where, const std::string& shape) {
    return RefusalAbout({where.getName().str()}, Code::kUnsupportedOperation,
                        absl::StrCat("in ", Quoted(where.getName().str()), ": LLVM cannot compile ",
                                     shape, " for ", plan.llvm.cpu),
                        "Lower it another way");
  };
  if (!module.ifunc_empty()) return refuse(*module.ifunc_begin(), "an ifunc");
  for (const llvm::Function& function : module) {
    if (const std::string shape = ShapeOfFunction(plan, function); !shape.empty()) {
      return refuse(function, shape);
    }
  }
  return absl::OkStatus();
}

}  // namespace isaprobe::internal
