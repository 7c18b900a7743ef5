#include "lib/core/llvm/subtargets.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/core/llvm/api_changes.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/sm_target.h"
#include "llvm-c/Core.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/StringTableBuilder.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Object/IRSymtab.h"
#include "llvm/Support/TargetSelect.h"

#if __has_include("llvm/Support/VCSRevision.h")
#include "llvm/Support/VCSRevision.h"
#endif

namespace isaprobe::internal {
namespace {

#ifdef LLVM_REVISION
constexpr bool kHeadersNameACommit = true;
#else
constexpr bool kHeadersNameACommit = false;
#endif

// `cpu` must be empty or from LLVM's own table: any other name makes it warn.
std::unique_ptr<llvm::MCSubtargetInfo> MakeSubtarget(const std::string& name, const char* cpu) {
  std::string error;
  const llvm::Target* target =
      ISAPROBE_WITH_TRIPLE(name, llvm::TargetRegistry::lookupTarget(triple, error));
  if (target == nullptr) return nullptr;
  return std::unique_ptr<llvm::MCSubtargetInfo>(
      ISAPROBE_WITH_TRIPLE(name, target->createMCSubtargetInfo(triple, cpu, "")));
}

// No function returns the commit, but a bitcode symbol table is signed with the
// version followed by it.
std::string RunningRevision(Version version) {
  llvm::LLVMContext context;
  llvm::Module module("", context);
  module.setDataLayout("e");
  llvm::SmallVector<char, 0> table;
  llvm::StringTableBuilder builder(llvm::StringTableBuilder::RAW);
  llvm::BumpPtrAllocator allocator;
  if (llvm::errorToBool(llvm::irsymtab::build({&module}, table, builder, allocator))) return "";
  builder.finalizeInOrder();
  std::string strings(builder.getSize(), '\0');
  builder.write(reinterpret_cast<std::uint8_t*>(strings.data()));
  const llvm::StringRef producer =
      reinterpret_cast<const llvm::irsymtab::storage::Header*>(table.data())->Producer.get(strings);
  constexpr std::size_t kCommitDigits = 40;
  const llvm::StringRef commit =
      producer.substr(version.ToString().size()).take_back(kCommitDigits);
  return commit.size() == kCommitDigits && llvm::all_of(commit, llvm::isHexDigit) ? commit.str()
                                                                                  : "";
}

// A verifier that knows the xnack flag rejects a value other than 0 or 1.
bool KnowsXnackFlag() {
  llvm::LLVMContext context;
  llvm::Module module("", context);
  module.addModuleFlag(llvm::Module::Error, "amdgpu.xnack", std::uint32_t{2});
  return llvm::verifyModule(module);
}

// The registry has no lock, so it is written only if the host has not already
// done so. std::call_once, unlike a guarded static, recovers after a fork.
void RegisterBackEnds() {
  static std::once_flag once;
  std::call_once(once, [] {
#if ISAPROBE_HAS_NVPTX
    if (MakeSubtarget(kNvptxTriple, "") == nullptr) {
      LLVMInitializeNVPTXTargetInfo();
      LLVMInitializeNVPTXTargetMC();
    }
#endif
#if ISAPROBE_HAS_AMDGPU
    if (MakeSubtarget(kAmdgpuTriple, "") == nullptr) {
      LLVMInitializeAMDGPUTargetInfo();
      LLVMInitializeAMDGPUTargetMC();
    }
#endif
  });
}

}  // namespace

LlvmFacts LinkedLlvm() {
  LlvmFacts facts;
  // Asked at run time, since LLVM may be upgraded under an installed isa-probe.
  unsigned parts[3] = {};
  LLVMGetVersion(&parts[0], &parts[1], &parts[2]);
  facts.version = {static_cast<int>(parts[0]), static_cast<int>(parts[1]),
                   static_cast<int>(parts[2])};
  // A distribution's release has no commit to ask for, and asking is slow beside a plan.
  if (kHeadersNameACommit ||
      facts.version != Version{LLVM_VERSION_MAJOR, LLVM_VERSION_MINOR, LLVM_VERSION_PATCH}) {
    facts.revision = RunningRevision(facts.version);
  }
  return facts;
}

void AddLinkedNvptx(LlvmFacts& facts) {
  if (!ISAPROBE_HAS_NVPTX) return;
  RegisterBackEnds();
  const std::unique_ptr<llvm::MCSubtargetInfo> info = MakeSubtarget(kNvptxTriple, "");
  if (info == nullptr) return;
  for (const llvm::SubtargetSubTypeKV& processor : info->getAllProcessorDescriptions()) {
    if (const std::optional<SmTarget> target = ParseSmTarget(KeyOf(processor))) {
      facts.sm.push_back(*target);
    }
  }
  for (const llvm::SubtargetFeatureKV& feature : info->getAllProcessorFeatures()) {
    if (const std::optional<Version> ptx = ParsePtxFeature(KeyOf(feature))) {
      facts.ptx.push_back(*ptx);
    }
  }
  absl::c_sort(facts.sm);
  absl::c_sort(facts.ptx);
}

void AddLinkedAmdgpu(LlvmFacts& facts) {
  if (!ISAPROBE_HAS_AMDGPU) return;
  RegisterBackEnds();
  const std::unique_ptr<llvm::MCSubtargetInfo> tables = MakeSubtarget(kAmdgpuTriple, "");
  if (tables == nullptr) return;
  for (const llvm::SubtargetSubTypeKV& processor : tables->getAllProcessorDescriptions()) {
    if (absl::StartsWith(KeyOf(processor), "gfx")) facts.gfx.emplace_back(KeyOf(processor));
  }
  // Subarches came before the flags, so older releases are spared the slower question.
  facts.amd_module_flags = llvm::Triple(SubarchTriple("gfx942")).isAMDGCN() && KnowsXnackFlag();
  facts.amd_subarch = facts.amd_module_flags;
}

void AddLinkedGfxFeatures(const std::string& processor, LlvmFacts& facts) {
  if (!absl::c_linear_search(facts.gfx, processor) || facts.gfx_features.count(processor) > 0) {
    return;
  }
  const std::unique_ptr<llvm::MCSubtargetInfo> info =
      MakeSubtarget(kAmdgpuTriple, processor.c_str());
  std::string& features = facts.gfx_features[processor];
  for (const llvm::SubtargetFeatureKV& feature : info->getAllProcessorFeatures()) {
    if (info->getFeatureBits().test(feature.Value)) {
      absl::StrAppend(&features, features.empty() ? "" : " ", KeyOf(feature));
    }
  }
}

}  // namespace isaprobe::internal
