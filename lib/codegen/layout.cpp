#include "lib/codegen/layout.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/codegen/diagnostics.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/AutoUpgrade.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Operator.h"

namespace isaprobe::internal {
namespace {

constexpr unsigned kAddressSpaces = 10;

// The data layout is moving from the target machine to the triple. The first is preferred.
template <typename Machine>
auto LayoutOf(const Machine& machine, int /*rank*/)
    -> decltype(machine.getTargetTriple().computeDataLayout()) {
  return machine.getTargetTriple().computeDataLayout();
}
template <typename Machine>
auto LayoutOf(const Machine& machine, long /*rank*/) {
  return machine.createDataLayout();
}

// NVPTX takes the size of a pointer from the machine's copy of the layout. LLVM's only way to
// change that copy is a command-line option, which would change the host's compiles too.
struct OpenedMachine : llvm::TargetMachine {
  template <typename Self = OpenedMachine>
  static auto CopyIn(llvm::TargetMachine& machine, int /*rank*/)
      -> decltype(const_cast<llvm::DataLayout*>(&(machine.*&Self::DL))) {
    return const_cast<llvm::DataLayout*>(&(machine.*&Self::DL));
  }
  static llvm::DataLayout* CopyIn(llvm::TargetMachine& /*machine*/, long /*rank*/) {
    return nullptr;
  }
};

// Shared, constant, local, tensor and cluster memory.
bool MayHaveShortPointers(const llvm::TargetMachine& machine, unsigned space) {
  return machine.getTargetTriple().isNVPTX() && LLVM_VERSION_MAJOR >= 19 && space >= 3 &&
         space <= 7;
}

// Collects the address spaces of every pointer in a module.
class UsedSpaces {
 public:
  explicit UsedSpaces(const llvm::Module& module) {
    for (const llvm::GlobalValue& global : module.global_values()) {
      AddType(global.getValueType());
      AddValue(global);
      for (const llvm::Value* operand : global.operand_values()) AddValue(*operand);
    }
    for (const llvm::Function& function : module) {
      for (const llvm::Instruction& instruction : llvm::instructions(function)) {
        AddValue(instruction);
        for (const llvm::Value* operand : instruction.operand_values()) AddValue(*operand);
      }
    }
    // A named type may also stand in an attribute, such as byval.
    for (const llvm::StructType* type : module.getIdentifiedStructTypes()) AddType(type);
  }

  bool Has(unsigned space) const { return spaces_.contains(space); }

 private:
  void AddValue(const llvm::Value& value) {
    AddType(value.getType());
    if (const auto* offset = llvm::dyn_cast<llvm::GEPOperator>(&value)) {
      AddType(offset->getSourceElementType());
    }
    if (const auto* stack = llvm::dyn_cast<llvm::AllocaInst>(&value)) {
      AddType(stack->getAllocatedType());
    }
    const auto* constant = llvm::dyn_cast<llvm::Constant>(&value);
    if (constant == nullptr || llvm::isa<llvm::GlobalValue>(constant) ||
        !seen_.insert(constant).second) {
      return;
    }
    for (const llvm::Value* operand : constant->operand_values()) AddValue(*operand);
  }

  void AddType(const llvm::Type* type) {
    if (!seen_.insert(type).second) return;
    if (type->isPointerTy()) spaces_.insert(type->getPointerAddressSpace());
    for (const llvm::Type* part : type->subtypes()) AddType(part);
  }

  llvm::DenseSet<const void*> seen_;
  llvm::DenseSet<unsigned> spaces_ = {0};
};

// `layout`, but with the pointers of `other` in each address space that the module does not use.
// XLA's layout for AMD dates from when those spaces had other numbers.
llvm::DataLayout WithUnusedSpacesOf(const llvm::DataLayout& other, const llvm::DataLayout& layout,
                                    const llvm::Module& module) {
  std::optional<UsedSpaces> used;
  std::string text = layout.getStringRepresentation();
  for (unsigned space = 1; space < kAddressSpaces; ++space) {
    if (layout.getPointerSizeInBits(space) == other.getPointerSizeInBits(space)) continue;
    if (!used) used.emplace(module);
    if (used->Has(space)) continue;
    // A later entry replaces an earlier one.
    absl::StrAppend(&text, "-p", space, ":", other.getPointerSizeInBits(space), ":",
                    8 * other.getPointerABIAlignment(space).value(), ":",
                    8 * other.getPointerPrefAlignment(space).value(), ":",
                    other.getIndexSizeInBits(space));
  }
  return llvm::DataLayout(text);
}

// What the back end cannot do, or "". It reads sizes and alignments of other types from the module.
std::string Obstacle(const llvm::TargetMachine& machine, const llvm::DataLayout& layout) {
  const llvm::DataLayout usual(LayoutOf(machine, 0));
  if (layout.isBigEndian()) return "is big-endian";
  if (layout.getAllocaAddrSpace() != usual.getAllocaAddrSpace()) {
    return absl::StrCat("puts the stack in address space ", layout.getAllocaAddrSpace());
  }
  if (layout.getProgramAddressSpace() != usual.getProgramAddressSpace()) {
    return absl::StrCat("puts functions in address space ", layout.getProgramAddressSpace());
  }
  for (unsigned space = 0; space < kAddressSpaces; ++space) {
    const unsigned bits = layout.getPointerSizeInBits(space);
    if (bits == usual.getPointerSizeInBits(space) ||
        (MayHaveShortPointers(machine, space) && (bits == 32 || bits == 64))) {
      continue;
    }
    return absl::StrCat("has pointers of ", bits, " bits in address space ", space);
  }
  return "";
}

}  // namespace

absl::Status SettleLayout(const llvm::TargetMachine& machine, llvm::Module& module) {
  if (module.getDataLayoutStr().empty()) {
    module.setDataLayout(LayoutOf(machine, 0));
    return absl::OkStatus();
  }
  const std::string stated = module.getDataLayoutStr();
  // How symbols are spelt belongs to the target, and must not rename a kernel.
  std::vector<std::string> parts = SplitOn(stated, "-");
  llvm::erase_if(parts, [](const std::string& part) { return absl::StartsWith(part, "m:"); });
  // This adds the address spaces that an older front end did not know, as LLVM's readers do.
  llvm::Expected<llvm::DataLayout> layout = llvm::DataLayout::parse(
      llvm::UpgradeDataLayoutString(absl::StrJoin(parts, "-"), machine.getTargetTriple().str()));
  if (layout && !Obstacle(machine, *layout).empty()) {
    *layout = WithUnusedSpacesOf(llvm::DataLayout(LayoutOf(machine, 0)), *layout, module);
  }
  const std::string obstacle =
      layout ? Obstacle(machine, *layout) : "is invalid: " + llvm::toString(layout.takeError());
  if (obstacle.empty()) {
    module.setDataLayout(*layout);
    return absl::OkStatus();
  }
  return Refusal(Code::kBadModule,
                 absl::StrCat("the module's data layout ", obstacle, ", which LLVM's back end for ",
                              machine.getTargetCPU().str(), " cannot honour: ", Quoted(stated)),
                 "Make the module for this target, or with no data layout");
}

absl::Status CheckSameLayout(const llvm::Module& library, const llvm::Module& module) {
  const llvm::DataLayout& ours = module.getDataLayout();
  if (library.getDataLayoutStr().empty() || library.getDataLayout() == ours) {
    return absl::OkStatus();
  }
  const llvm::DataLayout its = WithUnusedSpacesOf(ours, library.getDataLayout(), library);
  const auto refuse = [](const std::string& what) {
    return Refusal(Code::kBadModule,
                   absl::StrCat("its data layout and the module's differ in ", what),
                   "Make both with the same layout");
  };
  // The later address spaces hold nothing that is stored, and differ between LLVM's releases.
  for (unsigned space = 0; space <= 5; ++space) {
    if (its.getPointerSize(space) != ours.getPointerSize(space)) {
      return refuse(absl::StrCat("the pointers of address space ", space));
    }
  }
  for (llvm::StructType* type : library.getIdentifiedStructTypes()) {
    if (type->isSized() && its.getTypeAllocSize(type) != ours.getTypeAllocSize(type)) {
      return refuse("the size of " + TextOf(*type));
    }
  }
  return absl::OkStatus();
}

LentLayout::LentLayout(llvm::TargetMachine& machine, const llvm::Module& module)
    : slot_(OpenedMachine::CopyIn(machine, 0)) {
  if (slot_ == nullptr || module.getDataLayoutStr().empty() || *slot_ == module.getDataLayout()) {
    return;
  }
  own_ = *slot_;
  *slot_ = module.getDataLayout();
}

LentLayout::~LentLayout() {
  if (own_) *slot_ = *own_;
}

}  // namespace isaprobe::internal
