#include "lib/core/amd/negotiate/targets.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/core/amd/negotiate/rules.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/decision.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/remedy.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/status_macros.h"

namespace isaprobe::internal {
namespace {

absl::Status CheckTargetId(const GfxTarget& gpu, const GfxTraits& traits) {
  // A runtime may report a mode that code cannot ask for. The plan then leaves it out.
  const bool bad_xnack =
      gpu.xnack != GfxMode::kAny && !traits.has_xnack &&
      (gpu.xnack == GfxMode::kOff || !Contains(traits.features, "xnack-support"));
  const bool bad_sramecc =
      gpu.sramecc != GfxMode::kAny && !Contains(traits.features, "sramecc-support");
  if (traits.features.empty() || (!bad_xnack && !bad_sramecc)) return absl::OkStatus();
  const char* feature = bad_xnack ? "xnack" : "sramecc";
  return Refusal(Code::kBadGpu, absl::StrCat(gpu.processor, " has no ", feature, " setting"),
                 absl::StrCat("Leave ", feature, " out of the target ID"));
}

std::string FeatureRemedy(const std::string& processor, const std::vector<std::string>& missing) {
  for (const int major : RecordedLlvmReleases()) {
    const LlvmFacts llvm = *RecordedLlvm(major);
    if (Contains(llvm.gfx, processor) &&
        Without(missing, TraitsOf(llvm, processor).features).empty()) {
      return absl::StrCat("LLVM ", major, " has that for ", processor);
    }
  }
  const LlvmFacts newest = *RecordedLlvm(RecordedLlvmReleases().back());
  std::vector<std::string> others;
  for (const std::string& other : newest.gfx) {
    if (!IsGeneric(other) && others.size() < 8 &&
        Without(missing, TraitsOf(newest, other).features).empty()) {
      others.push_back(other);
    }
  }
  return absl::StrCat("Drop the requirement", others.empty() ? "" : ", or use a GPU that has it: ",
                      absl::StrJoin(others, " "));
}

absl::Status CheckRuntime(const RocmRuntime& rocm, const std::string& processor) {
  const RuntimeSupport support = rocm.Supports(processor);
  if (support.answer != RuntimeSupport::Answer::kNo) return absl::OkStatus();
  const std::optional<Version> first = FirstRocmFor(processor);
  const std::string which =
      first > rocm.version ? absl::StrCat(" (", first->ToString(), " at the least)") : "";
  return Refusal(Code::kRuntimeTooOld, support.why,
                 Remedy("Use a ROCm that supports it", which, ", or pass ",
                        Use{Control::kRocmVersion}, " if the code will run elsewhere"));
}

// Leaves only the version that the request names, if it names one.
absl::Status NarrowCodeObject(const Inventory& inventory, int version, BitcodeNeeds& needs) {
  if (version == 0) return absl::OkStatus();
  const Remedy drop("drop ", Use{Control::kCodeObjectVersion});
  if (version < needs.min_code_object) {
    return Refusal(
        Code::kGpuUnsupported,
        absl::StrCat(needs.processor, " needs code object version ", needs.min_code_object),
        {"Ask for that, or ", drop});
  }
  if (version > LlvmCodeObject(inventory.llvm.version)) {
    return Refusal(
        Code::kGpuUnsupported,
        absl::StrCat(inventory.llvm.Label(), " cannot write code object version ", version),
        {"Use LLVM 19 or newer, or ", drop});
  }
  if (version > needs.max_code_object) {
    return Refusal(Code::kRuntimeTooOld,
                   absl::StrCat("this ROCm does not load code object version ", version),
                   {"Use a newer ROCm, or ", drop});
  }
  needs.min_code_object = needs.max_code_object = version;
  return absl::OkStatus();
}

// `target` is `gpu` or its generic.
absl::StatusOr<GfxOption> MakeOption(const Inventory& inventory, const Request& request,
                                     const GfxTarget& gpu, GfxTarget target) {
  const LlvmFacts& llvm = inventory.llvm;
  const std::string processor = target.processor;
  // LLVM only warns about a processor that it lacks, and writes a useless object.
  if (!Contains(llvm.gfx, processor)) {
    return Refusal(Code::kGpuUnsupported, absl::StrCat(llvm.Label(), " does not know ", processor),
                   LlvmRemedyFor(processor));
  }
  ISAPROBE_RETURN_IF_ERROR(CheckRuntime(inventory.rocm, gpu.processor));
  ISAPROBE_RETURN_IF_ERROR(CheckRuntime(inventory.rocm, processor));
  GfxTraits traits = TraitsOf(llvm, processor);
  if (!traits.has_sramecc) target.sramecc = GfxMode::kAny;
  if (!traits.has_xnack) target.xnack = GfxMode::kAny;
  if (request.address_sanitizer) {
    if (!traits.has_xnack || target.xnack == GfxMode::kOff) {
      return Refusal(
          Code::kAsanNeedsXnack,
          absl::StrCat("AddressSanitizer needs xnack+, which ", target.Name(), " is not"),
          traits.has_xnack ? absl::StrCat("Ask for ", processor, ":xnack+ and run with HSA_XNACK=1")
                           : "Build without AddressSanitizer");
    }
    target.xnack = GfxMode::kOn;
  }

  BitcodeNeeds needs{processor, request.wavefront_size,
                     IsGeneric(processor) ? 6 : kOldestCodeObject,
                     std::min(LlvmCodeObject(llvm.version),
                              RocmReleaseOf(inventory.rocm.version).newest_code_object)};
  if (Contains(traits.features, "requires-cov6")) needs.min_code_object = 6;
  if (needs.min_code_object > needs.max_code_object) {
    return Refusal(Code::kRuntimeTooOld, processor + " needs code object version 6",
                   "Use LLVM 19 and ROCm 6.3, or newer ones");
  }
  ISAPROBE_RETURN_IF_ERROR(NarrowCodeObject(inventory, request.code_object_version, needs));
  const std::vector<int> sizes = WavefrontSizes(processor);
  if (needs.wavefront_size == 0) needs.wavefront_size = sizes.front();
  if (!Contains(sizes, needs.wavefront_size)) {
    return Refusal(Code::kBadWavefront,
                   absl::StrCat(processor, " has no wavefront of ", needs.wavefront_size, " lanes"),
                   absl::StrCat("Ask for ", absl::StrJoin(sizes, " or ")));
  }
  // The subtarget table gives defaults; the plan's own settings replace them.
  const std::vector<std::string> settings = {"wavefrontsize32", "wavefrontsize64", "xnack",
                                             "sramecc"};
  traits.features = Without(traits.features, settings);
  traits.features.push_back(absl::StrCat("wavefrontsize", needs.wavefront_size));
  if (target.sramecc == GfxMode::kOn) traits.features.emplace_back("sramecc");
  if (target.xnack == GfxMode::kOn) traits.features.emplace_back("xnack");
  if (const std::vector<std::string> missing = Without(request.require, traits.features);
      !missing.empty()) {
    const bool is_setting = Without(missing, settings).empty();
    if (traits.unknown && !is_setting) {
      return Refusal(
          Code::kFeaturesUnknown,
          absl::StrCat("it is unknown whether ", processor, " has ", absl::StrJoin(missing, ", ")),
          UnknownFeaturesRemedy());
    }
    if (const std::vector<std::string> foreign = Without(missing, AmdFeatureNames(llvm));
        !foreign.empty()) {
      return Refusal(Code::kMissingFeature,
                     absl::StrCat("only NVIDIA plans can have ", absl::StrJoin(foreign, ", ")),
                     Remedy(Use{Control::kPlanFeatures}, " lists the features of ", processor));
    }
    return Refusal(
        Code::kMissingFeature, absl::StrCat(target.Name(), " lacks ", absl::StrJoin(missing, ", ")),
        is_setting ? Remedy("Set xnack and sramecc in the target ID, and the wavefront size with ",
                            Use{Control::kWavefrontSize})
                   : FeatureRemedy(gpu.processor, missing));
  }
  return GfxOption{std::move(target), std::move(traits), std::move(needs)};
}

}  // namespace

absl::StatusOr<std::vector<GfxOption>> GfxOptions(const Inventory& inventory,
                                                  const Request& request, const GfxTarget& gpu) {
  if (inventory.llvm.gfx.empty()) {
    return Refusal(Code::kNoBackEnd,
                   inventory.llvm.Label() + " was built without the AMDGPU back end",
                   NoBackEndRemedy(inventory.llvm, "AMDGPU"));
  }
  if (gpu.xnack != GfxMode::kAny || gpu.sramecc != GfxMode::kAny) {
    ISAPROBE_RETURN_IF_ERROR(CheckTargetId(gpu, TraitsOf(inventory.llvm, gpu.processor)));
  }
  const GfxTarget wanted = request.portable ? GfxTarget{gpu.processor} : gpu;
  std::vector<GfxOption> options;
  absl::StatusOr<GfxOption> native = MakeOption(inventory, request, gpu, wanted);
  if (native.ok()) options.push_back(*native);
  const std::string generic = GenericFor(gpu.processor);
  if (!request.exact && Contains(inventory.llvm.gfx, generic)) {
    absl::StatusOr<GfxOption> fallback =
        MakeOption(inventory, request, gpu, {generic, wanted.sramecc, wanted.xnack});
    if (fallback.ok()) options.push_back(*std::move(fallback));
  }
  if (options.empty()) return native.status();
  return options;
}

std::string LlvmRemedyFor(const std::string& processor) {
  std::vector<int> majors;
  for (const int major : RecordedLlvmReleases()) {
    if (RecordedGfxFeatures(major, processor)) majors.push_back(major);
  }
  if (majors.empty()) {
    return absl::StrCat(SuggestGpu(processor), "No recorded LLVM knows ", processor,
                        ": check the name, or use a newer LLVM");
  }
  return absl::StrCat("Use LLVM ", majors.front(),
                      majors.back() == RecordedLlvmReleases().back()
                          ? " or newer"
                          : absl::StrCat(" to ", majors.back()));
}

}  // namespace isaprobe::internal
