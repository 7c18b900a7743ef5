#include "lib/core/amd/negotiate/features.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/core/amd/negotiate/rules.h"
#include "lib/core/model/limits.h"
#include "lib/core/model/recorded.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/strings.h"

namespace isaprobe::internal {
namespace {

struct ShortName {
  const char* name;
  const char* llvm_feature;
};

// A name holds if any of its rows does.
constexpr ShortName kShortNames[] = {
    {"mfma", "mai-insts"},    {"wmma", "gfx11-insts"},         {"xf32", "xf32-insts"},
    {"fp8", "fp8-insts"},     {"fp8", "fp8-conversion-insts"}, {"fp4", "fp4-cvt-scale-insts"},
    {"fp4", "gfx1250-insts"},
};
constexpr const char* kDerivedNames[] = {"fp8-fnuz", "fp8-ocp"};

}  // namespace

std::map<std::string, std::string> GfxTraits::Properties() const {
  return {{"fp8_format", fp8_format.empty() ? "none" : fp8_format},
          {"lds_bytes", absl::StrCat(lds_bytes)},
          {"wavefront_sizes", absl::StrJoin(wavefront_sizes, " ")}};
}

GfxTraits TraitsOf(const LlvmFacts& llvm, const std::string& processor) {
  GfxTraits traits;
  const std::vector<std::string> own = GfxFeatures(llvm, processor);
  if (own.empty()) return traits;
  // That much is all that can be learnt from an llc.
  traits.unknown = Without(own, {processor, "sramecc-support", "xnack-support"}).empty();
  for (const ShortName& row : kShortNames) {
    if (Contains(own, row.llvm_feature)) AddOnce(traits.features, row.name);
  }
  if (HasXf32(processor)) AddOnce(traits.features, "xf32");
  if (Contains(traits.features, "fp8")) {
    traits.fp8_format = Fp8Format(processor);
    traits.features.push_back("fp8-" + traits.fp8_format);
  }
  for (std::string& name : RecordedGfxInstructions(processor)) {
    traits.features.push_back(std::move(name));
  }
  for (const std::string& feature : own) {
    absl::string_view size = absl::StripPrefix(feature, "addressable");
    if (absl::ConsumePrefix(&size, "localmemorysize")) {
      traits.lds_bytes = std::max(traits.lds_bytes, ParseNumber(size).value_or(0));
    }
    traits.features.push_back(feature);
  }
  // gfx12.5 has xnack always on, and clang 22 rejects a target ID that sets either for it.
  const bool settable = !Contains(own, "gfx1250-insts");
  traits.has_xnack =
      Contains(own, "xnack-on-off-modes") || (settable && Contains(own, "xnack-support"));
  traits.has_sramecc = settable && Contains(own, "sramecc-support");
  traits.wavefront_sizes = WavefrontSizes(processor);
  return traits;
}

std::vector<std::string> AmdFeatureNames(const LlvmFacts& llvm) {
  std::vector<std::string> names(std::begin(kDerivedNames), std::end(kDerivedNames));
  for (const ShortName& row : kShortNames) names.emplace_back(row.name);
  for (std::string& name : RecordedGfxInstructionNames()) names.push_back(std::move(name));
  for (std::string& name : RecordedGfxFeatureNames()) names.push_back(std::move(name));
  for (const auto& [processor, features] : llvm.gfx_features) {
    for (std::string& name : SplitOn(features, " ")) names.push_back(std::move(name));
  }
  return names;
}

std::vector<std::string> Capabilities(const std::vector<std::string>& features) {
  std::vector<std::string> kept;
  for (const std::string& feature : features) {
    const bool is_short =
        absl::c_linear_search(kDerivedNames, feature) ||
        absl::c_any_of(kShortNames, [&](const ShortName& row) { return feature == row.name; });
    if (is_short || absl::EndsWith(feature, "-insts") || absl::EndsWith(feature, "-inst") ||
        absl::EndsWith(feature, "-swap")) {
      kept.push_back(feature);
    }
  }
  return kept;
}

}  // namespace isaprobe::internal
