#include "lib/core/model/partial_llvm.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/recorded.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/unicode.h"

namespace isaprobe::internal {
namespace {

// From llvm-project pull request 204595, merged just after release 23 branched.
constexpr int kFirstLlvmWithAmdModuleFlags = 24;

int BaselineRelease(Version version) {
  // From 18 on a release is X.1, and X.0 is any commit since the one before it.
  const int major = version.major >= 18 && version.minor == 0 ? version.major - 1 : version.major;
  const std::vector<int> recorded = RecordedLlvmReleases();
  return std::clamp(major, recorded.front(), recorded.back());
}

// The oldest recorded release that has the newest target of each list.
Version VersionFromLists(const PartialLlvm& known) {
  Version version;
  for (const int major : RecordedLlvmReleases()) {
    const LlvmFacts release = *RecordedLlvm(major);
    version = release.version;
    if ((!known.ptx || known.ptx->empty() || known.ptx->back() <= release.ptx.back()) &&
        (!known.gfx || Without(*known.gfx, release.gfx).empty())) {
      break;
    }
  }
  return version;
}

}  // namespace

LlvmFacts CompleteLlvm(PartialLlvm known) {
  if (known.sm) absl::c_sort(*known.sm);
  if (known.ptx) absl::c_sort(*known.ptx);
  LlvmFacts llvm;
  const auto take = [&](auto& value, auto otherwise, LlvmFact fact) {
    if (value) return *std::move(value);
    AddOnce(llvm.assumed, fact);
    return otherwise;
  };
  llvm.version =
      take(known.version, known.version ? Version{} : VersionFromLists(known), LlvmFact::kVersion);
  llvm.revision = std::move(known.revision);
  llvm.build = std::move(known.build);
  const LlvmFacts baseline = *RecordedLlvm(BaselineRelease(llvm.version));
  llvm.sm = take(known.sm, baseline.sm, LlvmFact::kSm);
  llvm.ptx = take(known.ptx, baseline.ptx, LlvmFact::kPtx);
  llvm.gfx = take(known.gfx, baseline.gfx, LlvmFact::kGfx);
  if (llvm.gfx.empty()) return llvm;
  llvm.gfx_features = std::move(known.gfx_features);
  if (known.gfx_features_unread) llvm.assumed.push_back(LlvmFact::kGfxFeatures);
  llvm.amd_module_flags =
      take(known.amd_module_flags, llvm.version.major >= kFirstLlvmWithAmdModuleFlags,
           LlvmFact::kAmdForm);
  llvm.amd_subarch = known.amd_subarch.value_or(llvm.amd_module_flags);
  return llvm;
}

std::optional<Finding> AssumptionNote(const LlvmFacts& llvm, bool amd) {
  const std::string baseline = absl::StrCat(" those of LLVM ", BaselineRelease(llvm.version));
  std::vector<std::string> parts;
  const auto say = [&](LlvmFact fact, const auto&... text) {
    if (Contains(llvm.assumed, fact)) parts.push_back(absl::StrCat(text...));
  };
  say(LlvmFact::kVersion, "that it is ", llvm.Label(), ", going by its targets");
  if (amd) {
    say(LlvmFact::kGfx, "that its processors are", baseline);
    say(LlvmFact::kGfxFeatures, "that a processor has the features of the nearest recorded LLVM");
    say(LlvmFact::kAmdForm, "that it takes xnack and sramecc as ",
        llvm.amd_module_flags ? "module flags" : "subtarget features");
  } else {
    say(LlvmFact::kSm, "that its sm targets are", baseline);
    say(LlvmFact::kPtx, "that its PTX versions are", baseline);
  }
  if (parts.empty()) return std::nullopt;
  return Finding{
      Code::kLlvmAssumed,
      absl::StrCat("not all is known of ",
                   llvm.library.empty() ? llvm.Label() : "the LLVM in " + Printable(llvm.library),
                   ", so the plan assumes ", absl::StrJoin(parts, "; ")),
      "Name that LLVM's llc, or give these facts in its description"};
}

}  // namespace isaprobe::internal
