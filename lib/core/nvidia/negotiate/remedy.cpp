#include "lib/core/nvidia/negotiate/remedy.h"

#include <cstdlib>
#include <optional>
#include <tuple>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/nvidia/negotiate/advisories.h"
#include "lib/core/nvidia/negotiate/features.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/versions.h"

namespace isaprobe::internal {
namespace {

struct CudaOption {
  Version version;
  SmChoice choice;
};

// The recorded release that does best, if that beats `have`. Among equals: the
// nearest major, the least risk, then the nearest minor.
std::optional<CudaOption> BestCuda(const Inventory& inventory, const LlvmFacts& llvm,
                                   const Request& request, SmTarget gpu, Version near,
                                   SmRank have) {
  std::optional<CudaOption> best;
  std::tuple<SmRank, int, Risk, int> best_score;
  for (const Assembler& release : RecordedCudaReleases()) {
    const absl::StatusOr<SmChoice> choice = ChooseUsableSm(inventory, llvm, release, gpu, request);
    if (RankOf(choice) <= have) continue;
    const Risk risk = RiskOf(AdvisoriesFor(inventory, release, gpu.number));
    const int distance =
        100 * (release.version.major - near.major) + release.version.minor - near.minor;
    const std::tuple score(RankOf(choice), -std::abs(release.version.major - near.major),
                           Risk{-risk.first, -risk.second}, -std::abs(distance));
    if (!best || score > best_score) {
      best = CudaOption{release.version, *choice};
      best_score = score;
    }
  }
  return best;
}

std::string Describe(const SmChoice& choice) {
  return absl::StrCat(choice.llvm.Name(),
                      choice.arch == choice.llvm ? "" : " built for " + choice.arch.Name(),
                      " at PTX ", choice.ptx.ToString());
}

// The oldest recorded LLVM that does best with `assembler`, if that beats `have`.
std::string BetterLlvm(const Inventory& inventory, const Assembler& assembler,
                       const Request& request, SmTarget gpu, SmRank have) {
  std::string advice;
  for (const int major : RecordedLlvmReleases()) {
    const absl::StatusOr<SmChoice> choice =
        ChooseUsableSm(inventory, *RecordedLlvm(major), assembler, gpu, request);
    if (RankOf(choice) <= have) continue;
    have = RankOf(choice);
    advice = absl::StrCat("LLVM ", major, " would give ", Describe(*choice));
  }
  return advice;
}

// How to get this release's assembler for `route`, and have it used.
Remedy GetAssembler(const Inventory& inventory, const ToolKind& kind, Version version) {
  if (&kind == &kNvPtxCompiler) return "link that release's nvPTXCompiler";
  if (&kind == &kNvJitLink) {
    return PipInstall(version.major < 13 ? "nvidia-nvjitlink-cu12" : "nvidia-nvjitlink",
                      absl::StrCat("==", Release(version).ToString(), ".*"));
  }
  for (const Assembler& named : inventory.assemblers) {
    if (named.pinned && !named.path.empty()) {
      return {InstallPtxas(version), "; then point ", named.origin.Setting(),
              " at it, or drop that to search"};
    }
  }
  return InstallPtxas(version);
}

std::string LastResort(SmTarget gpu) {
  if (gpu.number < KnownSmTargets().front().number) {
    return absl::StrCat(gpu.Name(), " needs a CUDA older than any that isa-probe supports");
  }
  if (!PtxFloor(gpu)) {
    return absl::StrCat(SuggestGpu(gpu.Name()), "No recorded release knows ", gpu.Name(),
                        ": check the name, or use a newer CUDA and LLVM");
  }
  return absl::StrCat("No recorded CUDA and LLVM do better for ", gpu.Name(), "; a newer LLVM may");
}

}  // namespace

Remedy NvidiaRemedy(const Inventory& inventory, const Request& request, SmTarget gpu,
                    const Assembler* current, SmRank have) {
  const Version near = current != nullptr
                           ? current->version
                           : inventory.driver.cuda.value_or(RecordedCudaBuilds().back().version);
  const LlvmFacts newest_llvm = *RecordedLlvm(RecordedLlvmReleases().back());
  const auto describe = [&](const CudaOption& option) {
    return Remedy("CUDA ", Release(option.version).ToString(), " would give ",
                  Describe(option.choice), ": ",
                  GetAssembler(inventory, AssemblerKind(request.route), option.version));
  };
  const auto search = [&](const Inventory& facts) -> Remedy {
    if (auto option = BestCuda(facts, inventory.llvm, request, gpu, near, have)) {
      return describe(*option);
    }
    if (auto option = BestCuda(facts, newest_llvm, request, gpu, near, have)) {
      return Remedy("With LLVM ", newest_llvm.version.major, ", ", describe(*option));
    }
    return "";
  };

  Remedy advice = current != nullptr ? BetterLlvm(inventory, *current, request, gpu, have) : "";
  if (request.route == Route::kJit) {
    for (const Assembler& release : RecordedCudaReleases()) {
      if (RankOf(ChooseSm(inventory.llvm, DriverJit(release.version, gpu), gpu, request)) <= have) {
        continue;
      }
      advice.AddSentence({"A driver for CUDA ", Release(release.version).ToString(),
                          " would do better, as may ", Use{Control::kCubinRoute}});
      break;
    }
  } else if (advice.empty() || BestCuda(inventory, inventory.llvm, request, gpu, near, have)) {
    Remedy cuda = search(inventory);
    if (cuda.empty() && inventory.driver.cuda) {
      Inventory any_driver;
      any_driver.site_advisories = inventory.site_advisories;
      cuda = search(any_driver);
      if (!cuda.empty()) cuda = Remedy("With a newer driver, or cuda-compat: ", cuda);
    }
    advice.AddSentence(cuda);
  }
  return advice.empty() ? LastResort(gpu) : advice;
}

Remedy AbsentFeatureRemedy(const std::vector<std::string>& absent) {
  std::vector<std::string> others;
  for (const SmTarget target : KnownSmTargets()) {
    const bool top = target.suffix == SmSuffix::kArch || target.number < 90;
    if (top && Without(absent, NvidiaFeatures(target)).empty()) {
      others.push_back(target.With(SmSuffix::kBase).Name());
    }
  }
  return absl::StrCat(
      "Drop the requirement",
      others.empty() ? "" : absl::StrCat(", or use one of ", absl::StrJoin(others, " ")));
}

Remedy AdvisoryRemedy(const Inventory& inventory, const Request& request, SmTarget gpu,
                      const Assembler& current, SmRank have) {
  if (current.Is(kDriverJit)) return {"Update the driver, or use ", Use{Control::kCubinRoute}};

  std::optional<Assembler> best;
  Risk least = RiskOf(AdvisoriesFor(inventory, current, gpu.number));
  std::optional<Version> out_of_reach;
  // Only forwards: an older release trades one known bug for a lower PTX ISA.
  for (Assembler& release : RecordedCudaReleases(current.version)) {
    release.kind = current.kind;
    // As the library would tell it.
    if (current.version.patch < 0) release.version = Release(release.version);
    const Risk theirs = RiskOf(AdvisoriesFor(inventory, release, gpu.number));
    if (theirs >= least) continue;
    const absl::StatusOr<SmChoice> choice =
        ChooseUsableSm(inventory, inventory.llvm, release, gpu, request);
    if (RankOf(choice) >= have) {
      best = release;
      least = theirs;
    } else if (theirs == Risk{} && FindingOf(choice.status()).code == Code::kDriverTooOld) {
      out_of_reach = release.version;
    }
    if (theirs == Risk{} && (least == Risk{} || out_of_reach)) break;
  }
  Remedy remedy = "If results look wrong, compare with a build from outside the advisory's range";
  if (best) {
    remedy =
        Remedy(best->Label(), least == Risk{} ? " has no advisory: " : " has fewer advisories: ",
               GetAssembler(inventory, *current.kind, best->version));
  }
  if (out_of_reach) {
    remedy.AddSentence({"CUDA ", Release(*out_of_reach).ToString(),
                        " has none, but needs a driver for CUDA ", out_of_reach->major});
  }
  return remedy;
}

Remedy InstallPtxas(Version version) {
  const char* name = version.major >= 13   ? "nvidia-cuda-nvcc"
                     : version.major == 12 ? "nvidia-cuda-nvcc-cu12"
                                           : "nvidia-cuda-nvcc-cu11";
  const Install wheel = PipInstall(name, "==" + version.ToString());
  if (version.major != 12) return wheel;
  return {wheel, ", or ", CondaInstall("cuda-nvcc-tools", "=" + Release(version).ToString())};
}

}  // namespace isaprobe::internal
