#include "lib/codegen/checks.h"

#include <cstddef>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "lib/codegen/annotations.h"
#include "lib/codegen/crash_shapes.h"
#include "lib/codegen/diagnostics.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/unicode.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Verifier.h"
#include "llvm/TargetParser/Triple.h"

namespace isaprobe::internal {
namespace {

constexpr unsigned kSharedAddressSpace = 3;
constexpr unsigned kLocalAddressSpace = 5;

std::string NameOf(const llvm::Value& value) { return Quoted(value.getName().str()); }

absl::Status ForOtherProcessor(const Plan& plan, absl::string_view what) {
  return Refusal(Code::kBadModule, absl::StrCat(what, ", but the plan is for ", plan.gpu),
                 "Plan for the GPU that the module was written for");
}

absl::Status CheckVendor(const Plan& plan, const llvm::Function& function) {
  const llvm::CallingConv::ID foreign =
      plan.amd ? llvm::CallingConv::PTX_Kernel : llvm::CallingConv::AMDGPU_KERNEL;
  if (function.getCallingConv() == foreign) {
    return ForOtherProcessor(
        plan, absl::StrCat(NameOf(function), " is ", plan.amd ? "an NVIDIA" : "an AMD", " kernel"));
  }
  if (!function.isIntrinsic() || function.use_empty()) return absl::OkStatus();
  if (function.getIntrinsicID() == llvm::Intrinsic::not_intrinsic) {
    return RefusalAbout(
        {function.getName().str()}, Code::kUnsupportedOperation,
        absl::StrCat("LLVM ", plan.llvm_version.ToString(), " has no intrinsic ", NameOf(function)),
        Remedy("Check the name").AddSentence(NewerLlvmRemedy()));
  }
  const llvm::StringRef name = function.getName();
  const bool own = plan.amd ? name.starts_with("llvm.amdgcn.") || name.starts_with("llvm.r600.")
                            : name.starts_with("llvm.nvvm.");
  if (own || !function.isTargetIntrinsic()) return absl::OkStatus();
  return ForOtherProcessor(plan, absl::StrCat("the module calls ", NameOf(function)));
}

absl::Status CheckGlobal(const Plan& plan, const BuildOptions& options,
                         const llvm::GlobalValue& value) {
  const auto refuse = [&](const char* what, const Remedy& remedy) {
    return Refusal(Code::kUnsupportedOperation, absl::StrCat(NameOf(value), " ", what), remedy);
  };
  const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&value);
  const llvm::Constant* initial =
      variable != nullptr && variable->hasInitializer() ? variable->getInitializer() : nullptr;
  if (value.isThreadLocal()) return refuse("is thread-local", "Keep it on the stack");
  if (initial != nullptr && value.getAddressSpace() == kSharedAddressSpace &&
      !llvm::isa<llvm::UndefValue>(initial) && (plan.amd || !initial->isNullValue())) {
    return refuse("is in shared memory, which cannot have an initial value",
                  "Make the value undef");
  }
  if (plan.amd) return absl::OkStatus();
  if ((value.getName() == "llvm.global_ctors" || value.getName() == "llvm.global_dtors") &&
      initial != nullptr && !initial->isNullValue() && !options.runs_constructors) {
    return refuse("lists functions that the driver does not run",
                  {"Call them from a kernel, or launch nvptx$device$init yourself and pass ",
                   Use{Control::kRunsConstructors}});
  }
  const auto is_allowed = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '$'; };
  if (!value.hasLocalLinkage() && !value.getName().starts_with("llvm.") &&
      (!value.isDeclaration() || !value.use_empty()) &&
      !llvm::all_of(value.getName(), is_allowed)) {
    return refuse("is not a name that PTX allows", "Use only letters, digits, _ and $");
  }
  return absl::OkStatus();
}

absl::Status CheckStack(const llvm::Function& function) {
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    const auto* stack = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    if (stack == nullptr || stack->getAddressSpace() == kLocalAddressSpace) continue;
    return Refusal(Code::kBadModule,
                   absl::StrCat("in ", NameOf(function), ": ", TextOf(instruction),
                                " is not in AMD's private memory"),
                   "Add addrspace(5)");
  }
  return absl::OkStatus();
}

// LLVM drops a function that needs one of these where the processor lacks it, and its callers
// become empty. The list is that of its pass AMDGPURemoveIncompatibleFunctions.
constexpr llvm::StringRef kFeaturesThatDrop[] = {
    "gfx8-insts",           "gfx9-insts",    "gfx10-insts",   "gfx11-insts", "dpp",
    "16-bit-insts",         "dot1-insts",    "dot2-insts",    "dot3-insts",  "dot4-insts",
    "dot5-insts",           "dot6-insts",    "dot7-insts",    "dot8-insts",  "dot10-insts",
    "extended-image-insts", "s-memrealtime", "s-memtime-inst"};

absl::Status CheckLibraryFunction(const Plan& plan, const llvm::Function& function) {
  // Until the libraries' tests of the processor are folded, a call may be on a path not taken.
  const llvm::GlobalVariable* isa = function.getParent()->getNamedGlobal("__oclc_ISA_version");
  if (function.use_empty() || plan.features.empty() || (isa != nullptr && !isa->use_empty())) {
    return absl::OkStatus();
  }
  const llvm::StringRef own = function.getFnAttribute("target-features").getValueAsString();
  for (llvm::StringRef feature : llvm::split(own, ',')) {
    if (feature.consume_front("+") && llvm::is_contained(kFeaturesThatDrop, feature) &&
        !plan.HasFeature(feature.str())) {
      return Refusal(Code::kUnsupportedOperation,
                     absl::StrCat(NameOf(function), " needs ", feature.str(), ", which ",
                                  plan.llvm.cpu, " lacks"),
                     "Lower it another way, or build for a target that has it");
    }
  }
  return absl::OkStatus();
}

}  // namespace

Remedy NewerLlvmRemedy() {
  return {"If a newer LLVM wrote it, name that LLVM's llc with ", Use{Control::kLlc},
          ", or have it write PTX or assembly and build that with the plan"};
}

absl::Status CheckTriple(const Plan& plan, const llvm::Module& module) {
  // Before LLVM 21 the module's is a string.
  return CheckTriple(plan, llvm::Triple(module.getTargetTriple()).str());
}

absl::Status CheckTriple(const Plan& plan, const std::string& text) {
  const llvm::Triple triple(text);
  // LLVM 24 puts the processor in the name, as in amdgpu9.42.
  const bool has_arch = plan.amd ? triple.isAMDGCN() || triple.getArchName().starts_with("amdgpu")
                                 : triple.getArch() == llvm::Triple::nvptx64;
  // Another system, such as amdpal or nvcl, passes a kernel's arguments in another way.
  const bool has_system = triple.getOS() == llvm::Triple::UnknownOS ||
                          triple.getOS() == llvm::Triple(plan.llvm.triple).getOS();
  if (triple.str().empty() || (has_arch && has_system)) return absl::OkStatus();
  if (!has_arch) return ForOtherProcessor(plan, "the module is for " + Quoted(triple.str()));
  return Refusal(
      Code::kBadModule,
      absl::StrCat("the module is for ", Quoted(triple.str()),
                   ", whose kernels are called in another way than those of ", plan.llvm.triple),
      "Make the module for " + plan.llvm.triple);
}

absl::Status CheckModule(const Plan& plan, const llvm::Module& module) {
  ISAPROBE_RETURN_IF_ERROR(CheckTriple(plan, module));
  ISAPROBE_RETURN_IF_ERROR(CheckAnnotations(module));
  if (plan.amd) ISAPROBE_RETURN_IF_ERROR(CheckAmdMetadata(module));
  for (const llvm::Function& function : module) {
    ISAPROBE_RETURN_IF_ERROR(CheckVendor(plan, function));
  }
  constexpr std::size_t kMostShown = 2000;
  std::string faults;
  llvm::raw_string_ostream out(faults);
  if (!llvm::verifyModule(module, &out)) return absl::OkStatus();
  return Refusal(
      Code::kBadModule,
      "the IR is invalid: " + Printable(absl::StripAsciiWhitespace(faults).substr(0, kMostShown)));
}

absl::Status CheckCanEmit(const Plan& plan, const llvm::Module& module,
                          const BuildOptions& options) {
  ISAPROBE_RETURN_IF_ERROR(CheckModule(plan, module));
  ISAPROBE_RETURN_IF_ERROR(CheckForCrashShapes(plan, module));
  for (const llvm::GlobalValue& value : module.global_values()) {
    ISAPROBE_RETURN_IF_ERROR(CheckGlobal(plan, options, value));
  }
  if (!plan.amd) return absl::OkStatus();
  for (const llvm::Function& function : module) {
    ISAPROBE_RETURN_IF_ERROR(CheckLibraryFunction(plan, function));
    ISAPROBE_RETURN_IF_ERROR(CheckStack(function));
  }
  return absl::OkStatus();
}

}  // namespace isaprobe::internal
