#include "lib/core/nvidia/negotiate/choice.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/nvidia/negotiate/advisories.h"
#include "lib/core/nvidia/negotiate/features.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/versions.h"

namespace isaprobe::internal {
namespace {

SmRank RankOfChoice(const SmChoice& choice) {
  // Thor's old name ranks just below its new one.
  const int level = 2 * CurrentSmNumber(choice.llvm.number) - (choice.llvm.number == 101 ? 1 : 0);
  return {static_cast<int>(choice.llvm.suffix), level, choice.arch.number, choice.features.size()};
}

bool SameTarget(SmTarget a, SmTarget b) {
  return a.suffix == b.suffix && CurrentSmNumber(a.number) == CurrentSmNumber(b.number);
}

std::vector<SmTarget> Variants(int number) {
  return {{number, SmSuffix::kBase}, {number, SmSuffix::kFamily}, {number, SmSuffix::kArch}};
}

std::optional<Version> NewestCommonPtx(const LlvmFacts& llvm, const Assembler& assembler) {
  for (auto it = llvm.ptx.rbegin(); it != llvm.ptx.rend(); ++it) {
    if (Contains(assembler.ptx, *it)) return *it;
  }
  return std::nullopt;
}

// LLVM aborts, or silently raises the version, if `ptx` is below the floor.
bool CanName(SmTarget target, Version ptx, const LlvmFacts& llvm, const Assembler& assembler) {
  if (const std::optional<Version> floor = PtxFloor(target)) return ptx >= *floor;
  // A target that both tools list has a floor that both accept. A driver lists
  // nothing, so there only LLVM's own newest version is sure to be enough.
  return Contains(assembler.targets, target) &&
         (!assembler.Is(kDriverJit) || ptx == llvm.ptx.back());
}

// Every buildable pair, best first.
std::vector<SmChoice> AllChoices(const LlvmFacts& llvm, const Assembler& assembler, int gpu,
                                 Version ptx, bool portable) {
  std::vector<SmChoice> choices;
  for (const SmTarget arch : assembler.targets) {
    if (!RunsOn(arch, gpu) || (portable && arch.suffix != SmSuffix::kBase)) continue;
    for (const SmTarget target : llvm.sm) {
      if (target.suffix == arch.suffix && AssemblesFor(target, arch) &&
          CanName(target, ptx, llvm, assembler)) {
        choices.push_back({target, arch, ptx, {}});
      }
    }
  }
  absl::c_sort(choices, [](const SmChoice& a, const SmChoice& b) {
    return RankOfChoice(a) > RankOfChoice(b);
  });
  return choices;
}

}  // namespace

std::string WhyNot(SmTarget target, const LlvmFacts& llvm, const Assembler& assembler) {
  const auto knows = [&](const std::vector<SmTarget>& list) {
    return absl::c_any_of(list, [&](SmTarget known) { return SameTarget(known, target); });
  };
  const std::optional<Version> floor = PtxFloor(target);
  const bool llvm_knows = knows(llvm.sm);
  if (!knows(assembler.targets) || (floor && assembler.ptx.back() < *floor)) {
    return llvm_knows ? absl::StrCat(assembler.Label(), " does not know ", target.Name())
                      : absl::StrCat("neither ", llvm.Label(), " nor ", assembler.Label(),
                                     " knows ", target.Name());
  }
  return llvm_knows ? absl::StrCat(llvm.Label(), " and ", assembler.Label(),
                                   " share no PTX ISA that has ", target.Name())
                    : absl::StrCat(llvm.Label(), " does not know ", target.Name());
}

SmRank RankOf(const absl::StatusOr<SmChoice>& choice) {
  return choice.ok() ? RankOfChoice(*choice) : kNoChoice;
}

absl::StatusOr<SmChoice> ChooseSm(const LlvmFacts& llvm, const Assembler& assembler, SmTarget gpu,
                                  const Request& request) {
  const auto refuse = [](Code code, const auto&... cause) {
    return Refusal(code, absl::StrCat(cause...));
  };
  const std::optional<Version> ptx = NewestCommonPtx(llvm, assembler);
  if (!ptx) {
    return refuse(Code::kNoCommonPtx, llvm.Label(), " and ", assembler.Label(),
                  " have no PTX ISA in common");
  }

  std::vector<SmChoice> choices = AllChoices(llvm, assembler, gpu.number, *ptx, request.portable);
  if (choices.empty()) {
    const bool dropped =
        !assembler.targets.empty() && gpu.number < assembler.targets.front().number;
    return refuse(Code::kGpuUnsupported, assembler.Label(),
                  dropped ? " no longer supports " : " cannot build for ", gpu.Name());
  }
  const SmTarget top = TopTarget(llvm, assembler, gpu, request.portable);
  if (gpu.suffix != SmSuffix::kBase || request.exact) {
    choices.erase(std::remove_if(choices.begin(), choices.end(),
                                 [&](const SmChoice& choice) { return IsFallback(choice, top); }),
                  choices.end());
    if (choices.empty()) return refuse(Code::kInexact, WhyNot(top, llvm, assembler));
  }
  if (request.min_ptx_isa && *ptx < *request.min_ptx_isa) {
    return refuse(Code::kPtxTooOld, llvm.Label(), " and ", assembler.Label(), " reach PTX ",
                  ptx->ToString(), ", not ", request.min_ptx_isa->ToString());
  }
  // A lesser target never has more features, so only the best is checked.
  SmChoice& best = choices.front();
  best.features = NvidiaFeatures(best.llvm, best.ptx);
  const std::vector<std::string> missing = Without(request.require, best.features);
  if (missing.empty()) return std::move(best);
  return refuse(Code::kMissingFeature, best.llvm.Name(), " at PTX ", ptx->ToString(), " lacks ",
                absl::StrJoin(missing, ", "),
                IsFallback(best, top) ? ", and " + WhyNot(top, llvm, assembler) : "");
}

absl::StatusOr<SmChoice> ChooseUsableSm(const Inventory& inventory, const LlvmFacts& llvm,
                                        const Assembler& assembler, SmTarget gpu,
                                        const Request& request) {
  absl::StatusOr<SmChoice> choice = ChooseSm(llvm, assembler, gpu, request);
  if (!choice.ok()) return choice;
  const std::optional<Version>& driver = inventory.driver.cuda;
  if (driver && !LoadsCubinsOf(*driver, assembler.version)) {
    return Refusal(Code::kDriverTooOld,
                   absl::StrCat("a driver for CUDA ", driver->ToString(),
                                " cannot load cubins from ", assembler.Label()),
                   "");
  }
  const std::vector<Advisory> advisories =
      AdvisoriesFor(inventory, assembler, gpu.number, llvm.version);
  if (const Advisory* denial = Denial(advisories)) {
    return Refusal(Code::kDenied,
                   absl::StrCat(assembler.Label(), " is denied by this site: ", denial->summary),
                   "");
  }
  return choice;
}

SmTarget TopTarget(const LlvmFacts& llvm, const Assembler& assembler, SmTarget gpu, bool portable) {
  const SmTarget specific = gpu.With(SmSuffix::kArch);
  const bool exists = PtxFloor(specific) || Contains(llvm.sm, specific) ||
                      (!assembler.Is(kDriverJit) && Contains(assembler.targets, specific));
  return gpu.suffix == SmSuffix::kBase && exists && !portable ? specific : gpu;
}

bool IsFallback(const SmChoice& choice, SmTarget top) { return !SameTarget(choice.llvm, top); }

Assembler IdealAssembler(const LlvmFacts& llvm, SmTarget gpu) {
  Assembler ideal;
  ideal.ptx = llvm.ptx;
  ideal.targets = llvm.sm;
  for (const SmTarget variant : Variants(CurrentSmNumber(gpu.number))) {
    if (variant.suffix == SmSuffix::kBase || PtxFloor(variant)) AddOnce(ideal.targets, variant);
  }
  absl::c_sort(ideal.targets);
  return ideal;
}

LlvmFacts IdealLlvm(const Assembler& assembler) {
  LlvmFacts ideal;
  ideal.ptx = assembler.ptx;
  ideal.sm = KnownSmTargets();
  if (!assembler.Is(kDriverJit)) {
    for (const SmTarget target : assembler.targets) AddOnce(ideal.sm, target);
  }
  return ideal;
}

Assembler DriverJit(Version cuda, SmTarget gpu) {
  Assembler jit;
  jit.asked = true;
  jit.kind = &kDriverJit;
  jit.version = cuda;
  // A driver accepts what the ptxas of its release does. Past the last recorded
  // release that is a safe lower bound.
  const RecordedCudaBuild* ptxas = nullptr;
  const RecordedCudaBuild* gpus_as_in = nullptr;
  for (const RecordedCudaBuild& build : RecordedCudaBuilds()) {
    if (Release(build.version) > cuda) break;
    ptxas = &build;
    // Driver 580, of CUDA 13.0, outlived the toolkit's support for sm_50 to sm_72.
    if (Release(build.version) != Version{13, 0}) gpus_as_in = &build;
  }
  if (ptxas != nullptr) jit.ptx = AssemblerOf(*ptxas).ptx;
  const int oldest_gpu =
      gpus_as_in != nullptr ? AssemblerOf(*gpus_as_in).targets.front().number : 0;
  // Levels with no recorded toolkit: the release history in the PTX ISA manual.
  if (Release(cuda) == Version{12, 7}) jit.ptx = PtxVersionsUpTo({8, 6});
  if (jit.ptx.empty() && cuda.major == 11) jit.ptx = PtxVersionsUpTo({7, cuda.minor});
  if (jit.ptx.empty() && cuda.major == 10) {
    jit.ptx = PtxVersionsUpTo({6, std::min(3 + cuda.minor, 5)});
  }
  const int number = cuda.major >= 13 ? CurrentSmNumber(gpu.number) : gpu.number;
  // It compiles for the device in hand, unless the release has dropped it.
  jit.targets = Variants(std::max(number, oldest_gpu));
  return jit;
}

std::optional<Finding> DriverAgeFault(Version driver, SmTarget gpu) {
  const std::string subject = absl::StrCat("a driver for CUDA ", driver.ToString());
  const std::optional<Version> floor = PtxFloor(gpu.With(SmSuffix::kBase));
  const Assembler jit = DriverJit(driver, gpu);
  if (floor && (jit.ptx.empty() || jit.ptx.back() < *floor)) {
    return Finding{
        Code::kDriverPredatesGpu,
        absl::StrCat(subject, " is older than ", gpu.Name(), " and is unlikely to run it"),
        "Update the driver"};
  }
  if (jit.targets.front().number <= CurrentSmNumber(gpu.number)) return std::nullopt;
  return Finding{Code::kDriverDroppedGpu, absl::StrCat(subject, " no longer supports ", gpu.Name()),
                 gpu.number >= 50 ? "Install driver 580, the last for Maxwell, Pascal and Volta"
                                  : "Install driver 470, the last for Kepler"};
}

bool UnknownToDriver(const Driver& driver, SmTarget gpu) {
  return !PtxFloor(gpu.With(SmSuffix::kBase)) && driver.cuda &&
         *driver.cuda <= RecordedCudaBuilds().back().version;
}

}  // namespace isaprobe::internal
