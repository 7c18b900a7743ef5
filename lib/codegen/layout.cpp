#include "lib/codegen/layout.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/codegen/diagnostics.h"
#include "lib/model/codes.h"
#include "lib/model/finding.h"
#include "lib/support/strings.h"
#include "lib/support/unicode.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/AutoUpgrade.h"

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
  const llvm::DataLayout& its = library.getDataLayout();
  const llvm::DataLayout& ours = module.getDataLayout();
  if (library.getDataLayoutStr().empty() || its == ours) return absl::OkStatus();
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
