#include "lib/codegen/features.h"

#include <iterator>
#include <memory>
#include <mutex>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/codegen/diagnostics.h"
#include "lib/codegen/steps.h"
#include "lib/core/amd/negotiate/rules.h"
#include "lib/core/llvm/api_changes.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/InstrTypes.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/TargetParser/TargetParser.h"
#include "llvm/TargetParser/Triple.h"

#if __has_include("llvm/TargetParser/AMDGPUTargetParser.h")
#include "llvm/TargetParser/AMDGPUTargetParser.h"
#endif

namespace isaprobe::internal {
namespace {

constexpr char kFeatures[] = "target-features";

struct AmdFeatureSets {
  llvm::StringSet<> known;
  // What clang writes on a function only because its processor has it.
  llvm::StringSet<> of_processors = {"xnack", "sramecc", "wavefrontsize32", "wavefrontsize64"};
};

const AmdFeatureSets& AmdFeatures() {
  static AmdFeatureSets* sets = nullptr;
  static std::once_flag once;
  std::call_once(once, [] {
    sets = new AmdFeatureSets;
    std::string error;
    const llvm::Target* target =
        ISAPROBE_WITH_TRIPLE(kAmdgpuTriple, llvm::TargetRegistry::lookupTarget(triple, error));
    if (target == nullptr) return;
    const std::unique_ptr<llvm::MCSubtargetInfo> tables(
        ISAPROBE_WITH_TRIPLE(kAmdgpuTriple, target->createMCSubtargetInfo(triple, "", "")));
    for (const auto& feature : tables->getAllProcessorFeatures()) {
      sets->known.insert(KeyOf(feature));
    }
    llvm::SmallVector<llvm::StringRef> processors;
    llvm::AMDGPU::fillValidArchListAMDGCN(processors);
    for (const llvm::StringRef processor : processors) {
      llvm::StringMap<bool> features;
      llvm::AMDGPU::fillAMDGPUFeatureMap(processor, llvm::Triple(kAmdgpuTriple), features);
      for (const auto& feature : features) sets->of_processors.insert(feature.getKey());
    }
  });
  return *sets;
}

std::vector<std::string> FeaturesOf(const llvm::Function& function) {
  return SplitOn(function.getFnAttribute(kFeatures).getValueAsString().str(), ",");
}

bool IsWaveSize(const std::string& feature) { return absl::StrContains(feature, "wavefrontsize"); }

bool IsMode(const std::string& feature) {
  const std::string name = feature.substr(1);
  if (IsWaveSize(name) || name == "xnack" || name == "sramecc") return false;
  return feature[0] == '-' || !AmdFeatures().of_processors.contains(name);
}

// A function's own list replaces the target machine's, so the plan's features must be in it.
void SetFeatures(const Plan& plan, std::vector<std::string> features, llvm::Function& function) {
  function.removeFnAttr("target-cpu");
  function.removeFnAttr(kFeatures);
  if (features.empty()) return;
  const bool has_wave_size = llvm::any_of(features, IsWaveSize);
  for (const std::string& feature : SplitOn(plan.llvm.features, ",")) {
    if (!has_wave_size || !IsWaveSize(feature)) features.push_back(feature);
  }
  function.addFnAttr(kFeatures, absl::StrJoin(features, ","));
}

// LLVM 23 spells this attribute in a new way.
bool IsDenormalMode(llvm::Attribute attribute) {
  return (attribute.isStringAttribute()
              ? attribute.getKindAsString()
              : llvm::Attribute::getNameFromAttrKind(attribute.getKindAsEnum()))
      .starts_with("denormal");
}

// Whether the function asks which lane it is in, works with other lanes, or calls what may.
bool MayNoticeWaveSize(const llvm::Function& function) {
  return llvm::any_of(llvm::instructions(function), [](const llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call == nullptr) return false;
    const llvm::Function* callee = call->getCalledFunction();
    return callee == nullptr || callee->isTargetIntrinsic() ||
           (callee->isDeclaration() && !callee->isIntrinsic());
  });
}

// The wavefront size that a front end may have folded into the function's code, or 0.
int WaveSizeOf(const Plan& plan, const llvm::Function& function) {
  const std::vector<std::string> features = FeaturesOf(function);
  for (const int size : {64, 32}) {
    if (Contains(features, absl::StrCat("+wavefrontsize", size))) return size;
  }
  const llvm::AMDGPU::GPUKind kind =
      llvm::AMDGPU::parseArchAMDGCN(function.getFnAttribute("target-cpu").getValueAsString());
  if (kind == llvm::AMDGPU::GK_NONE) return 0;
  const std::string processor = llvm::AMDGPU::getArchNameAMDGCN(kind).str();
  const std::vector<int> sizes = WavefrontSizes(processor);
  if (sizes.size() == 1) return sizes.front();
  if (Contains(features, "-wavefrontsize32")) return 64;
  // With no features of its own, LLVM gives the function those of the target machine.
  if (features.empty() && plan.amd->wavefront_sizes.size() > 1) return 0;
  return MayNoticeWaveSize(function) ? sizes.front() : 0;
}

absl::Status CheckWaveSize(const Plan& plan, const llvm::Function& function) {
  const int size = function.isDeclaration() ? 0 : WaveSizeOf(plan, function);
  if (size == 0 || size == plan.amd->wavefront_size) return absl::OkStatus();
  return Refusal(
      Code::kBadModule,
      absl::StrCat(Quoted(function.getName().str()), " is for a wavefront size of ", size,
                   ", but the plan for ", plan.gpu, " has ", plan.amd->wavefront_size),
      Contains(plan.amd->wavefront_sizes, size)
          ? Remedy("Plan with ", Use{Control::kWavefrontSize, absl::StrCat(size)},
                   ", or make the module again for this GPU")
          : Remedy("Make the module again for this GPU"));
}

}  // namespace

bool IsAmdFeature(const std::string& name) {
  RegisterCodeGenerators();
  return AmdFeatures().known.contains(name);
}

absl::Status FitToProcessor(const Plan& plan, llvm::Function& function) {
  if (plan.amd) ISAPROBE_RETURN_IF_ERROR(CheckWaveSize(plan, function));
  std::vector<std::string> modes;
  // NVPTX has no features but the processor and the PTX version.
  for (const std::string& feature : plan.amd ? FeaturesOf(function) : modes) {
    if (!IsMode(feature)) continue;
    if ((feature[0] == '+' || feature[0] == '-') &&
        AmdFeatures().known.contains(feature.substr(1))) {
      modes.push_back(feature);
    } else {
      Warn(function.getContext(), absl::StrCat("LLVM ", plan.llvm_version.ToString(),
                                               " has no feature ", Quoted(feature)));
    }
  }
  SetFeatures(plan, modes, function);
  return absl::OkStatus();
}

SharedModes::SharedModes(const llvm::Module& module) {
  bool first = true;
  for (const llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    const llvm::AttributeSet attributes = function.getAttributes().getFnAttrs();
    const std::vector<std::string> features = FeaturesOf(function);
    if (first) {
      llvm::copy_if(features, std::back_inserter(features_), IsMode);
      llvm::copy_if(attributes, std::back_inserter(denormals_), IsDenormalMode);
    }
    first = false;
    llvm::erase_if(features_, [&](const std::string& mode) { return !Contains(features, mode); });
    llvm::erase_if(denormals_,
                   [&](llvm::Attribute mode) { return !llvm::is_contained(attributes, mode); });
  }
}

void SharedModes::ApplyTo(const Plan& plan, llvm::Function& library_function) const {
  // AMD's libraries keep their own features, which mark what only some processors have.
  std::vector<std::string> features;
  if (plan.amd) {
    features = FeaturesOf(library_function);
    features.insert(features.end(), features_.begin(), features_.end());
  }
  SetFeatures(plan, features, library_function);
  if (library_function.isDeclaration()) return;
  for (const llvm::Attribute mode : denormals_) library_function.addFnAttr(mode);
}

}  // namespace isaprobe::internal
