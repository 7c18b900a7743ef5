#include "lib/codegen/annotations.h"

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "llvm/IR/AutoUpgrade.h"
#include "llvm/IR/Constants.h"

namespace isaprobe::internal {
namespace {

constexpr char kAnnotations[] = "nvvm.annotations";

// One key and its value, in a row that reads: subject, key, value, key, value...
struct Annotation {
  llvm::MDNode* row;
  unsigned value_index;
  const llvm::GlobalValue* subject;
  const llvm::MDString* key;        // Null if it is no string.
  const llvm::ConstantInt* number;  // Null if the value is no number.
};

const llvm::ConstantInt* NumberIn(const llvm::Metadata* value) {
  return llvm::mdconst::dyn_extract_or_null<llvm::ConstantInt>(value);
}

// A row whose subject has been deleted is left out, as LLVM leaves it out.
std::vector<Annotation> AnnotationsOf(const llvm::Module& module) {
  std::vector<Annotation> all;
  const llvm::NamedMDNode* rows = module.getNamedMetadata(kAnnotations);
  for (unsigned index = 0; rows != nullptr && index < rows->getNumOperands(); ++index) {
    llvm::MDNode* row = rows->getOperand(index);
    const unsigned size = row->getNumOperands();
    if (size == 0) {
      all.push_back({row, 0, nullptr, nullptr, nullptr});
      continue;
    }
    const auto* subject = llvm::mdconst::dyn_extract_or_null<llvm::GlobalValue>(row->getOperand(0));
    for (unsigned at = 2; subject != nullptr && at <= size; at += 2) {
      all.push_back({row, at, subject,
                     llvm::dyn_cast_or_null<llvm::MDString>(row->getOperand(at - 1)),
                     at < size ? NumberIn(row->getOperand(at)) : nullptr});
    }
  }
  return all;
}

bool ListsParameters(const llvm::Metadata* value, const llvm::Function& function) {
  const auto* list = llvm::dyn_cast_or_null<llvm::MDNode>(value);
  return list != nullptr && llvm::all_of(list->operands(), [&](const llvm::MDOperand& item) {
           const llvm::ConstantInt* position = NumberIn(item);
           return position != nullptr && !position->isZero() &&
                  position->getValue().ule(function.arg_size());
         });
}

// What is wrong with it, or "".
std::string FlawIn(const Annotation& annotation) {
  if (annotation.subject == nullptr) return "is empty";
  if (annotation.key == nullptr) return "has a key that is not a string";
  const std::string key = annotation.key->getString().str();
  if (annotation.value_index == annotation.row->getNumOperands()) {
    return "has no value for " + Quoted(key);
  }
  const auto* function = llvm::dyn_cast<llvm::Function>(annotation.subject);
  if (function == nullptr &&
      MatchesAny(key, "kernel align grid_constant max* min* reqntid* cluster*")) {
    return absl::StrCat("gives ", Quoted(key), " to something that is not a function");
  }
  if (key == "grid_constant") {
    return ListsParameters(annotation.row->getOperand(annotation.value_index), *function)
               ? ""
               : "does not give 'grid_constant' a list of parameters, counted from 1";
  }
  if (annotation.number == nullptr || annotation.number->getValue().getActiveBits() > 32) {
    return absl::StrCat("does not give ", Quoted(key), " a number of up to 32 bits");
  }
  // The low half is the alignment, and the high half says of which parameter.
  const std::uint64_t number = annotation.number->getZExtValue();
  if (key == "align" &&
      (!llvm::isPowerOf2_64(number & 0xFFFFU) || number >> 16U > function->arg_size())) {
    return "does not give 'align' a parameter and a power of two";
  }
  return "";
}

template <typename Module>
auto UpgradeIfLlvmCan(Module& module, int /*rank*/) -> decltype(UpgradeNVVMAnnotations(module)) {
  UpgradeNVVMAnnotations(module);
}
template <typename Module>
void UpgradeIfLlvmCan(Module& /*module*/, long /*rank*/) {}

}  // namespace

absl::Status CheckAnnotations(const llvm::Module& module) {
  for (const Annotation& annotation : AnnotationsOf(module)) {
    const std::string flaw = FlawIn(annotation);
    if (flaw.empty()) continue;
    const std::string subject =
        annotation.subject == nullptr ? "" : " for " + Quoted(annotation.subject->getName().str());
    return Refusal(Code::kBadModule, absl::StrCat("an entry of ", kAnnotations, subject, " ", flaw),
                   R"(Write it as in !{ptr @k, !"kernel", i32 1})");
  }
  return absl::OkStatus();
}

void UpgradeAnnotations(llvm::Module& module) { UpgradeIfLlvmCan(module, 0); }

llvm::DenseSet<const llvm::GlobalValue*> AnnotatedKernels(const llvm::Module& module) {
  llvm::DenseSet<const llvm::GlobalValue*> kernels;
  for (const Annotation& annotation : AnnotationsOf(module)) {
    if (annotation.key != nullptr && annotation.key->getString() == "kernel") {
      kernels.insert(annotation.subject);
    }
  }
  return kernels;
}

void AnnotateRegisterLimit(int limit, llvm::Module& module) {
  llvm::LLVMContext& context = module.getContext();
  llvm::Metadata* number =
      llvm::ConstantAsMetadata::get(llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), limit));
  // LLVM takes a kernel's first annotation, which would be the module's own.
  for (const Annotation& own : AnnotationsOf(module)) {
    if (own.key->getString() == "maxnreg" && own.number->getValue().ugt(limit)) {
      own.row->replaceOperandWith(own.value_index, number);
    }
  }
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    module.getOrInsertNamedMetadata(kAnnotations)
        ->addOperand(llvm::MDNode::get(context, {llvm::ValueAsMetadata::get(&function),
                                                 llvm::MDString::get(context, "maxnreg"), number}));
  }
}

}  // namespace isaprobe::internal
