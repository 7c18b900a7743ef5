#include "lib/core/model/gfx_target.h"

#include <cstddef>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/core/model/amd_gpus.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"

namespace isaprobe::internal {
namespace {

// Where the oclc_isa_version file of a generic processor holds more than its name does. The matrix
// test reads those files.
constexpr std::pair<const char*, Version> kGenericVersions[] = {{"gfx9-4-generic", {9, 4, 2}},
                                                                {"gfx11-generic", {11, 0, 3}}};

constexpr char kHexDigits[] = "0123456789abcdef";

absl::Status BadTargetId(absl::string_view text, absl::string_view why) {
  return Refusal(Code::kBadGpu, absl::StrCat(Quoted(text), " is not an AMDGPU target ID: ", why),
                 "Write it as in gfx942 or gfx942:sramecc+:xnack-");
}

}  // namespace

std::string GfxTarget::Name() const {
  const auto spell = [](absl::string_view feature, GfxMode mode) {
    return mode == GfxMode::kAny ? ""
                                 : absl::StrCat(":", feature, mode == GfxMode::kOn ? "+" : "-");
  };
  return absl::StrCat(processor, spell("sramecc", sramecc), spell("xnack", xnack));
}

absl::StatusOr<GfxTarget> ParseGfxTarget(absl::string_view text) {
  const std::vector<absl::string_view> parts =
      absl::StrSplit(absl::StripPrefix(text, "amdgcn-amd-amdhsa--"), ':');
  GfxTarget target{std::string(parts[0])};
  if (!GfxVersion(target.processor)) return BadTargetId(text, "no processor is named like that");
  for (std::size_t i = 1; i < parts.size(); ++i) {
    absl::string_view feature = parts[i];
    const bool on = absl::ConsumeSuffix(&feature, "+");
    const bool has_sign = on || absl::ConsumeSuffix(&feature, "-");
    if (feature != "xnack" && feature != "sramecc") {
      return BadTargetId(text, "only sramecc and xnack may follow the processor");
    }
    if (!has_sign) return BadTargetId(text, absl::StrCat(feature, " needs a + or -"));
    GfxMode& mode = feature == "xnack" ? target.xnack : target.sramecc;
    if (mode != GfxMode::kAny) return BadTargetId(text, absl::StrCat(feature, " is given twice"));
    mode = on ? GfxMode::kOn : GfxMode::kOff;
  }
  return target;
}

std::optional<Version> GfxVersion(absl::string_view processor) {
  for (const auto& [name, version] : kGenericVersions) {
    if (processor == name) return version;
  }
  if (!absl::ConsumePrefix(&processor, "gfx") || absl::StartsWith(processor, "0")) {
    return std::nullopt;
  }
  Version version{0, 0, 0};
  if (absl::ConsumeSuffix(&processor, "-generic")) {
    const std::size_t dash = processor.find('-');
    version.major = ParseNumber(processor.substr(0, dash)).value_or(0);
    if (dash != absl::string_view::npos) {
      version.minor = ParseNumber(processor.substr(dash + 1)).value_or(-1);
    }
  } else if (processor.size() >= 3) {
    const std::size_t stepping = absl::string_view(kHexDigits).find(processor.back());
    version.major = ParseNumber(processor.substr(0, processor.size() - 2)).value_or(0);
    version.minor = ParseNumber(processor.substr(processor.size() - 2, 1)).value_or(-1);
    version.patch = stepping == absl::string_view::npos ? -1 : static_cast<int>(stepping);
  }
  return GfxName(version) ? std::optional(version) : std::nullopt;
}

std::optional<std::string> GfxName(Version version) {
  if (version.major < 6 || version.major > 63 || version.minor < 0 || version.minor > 9 ||
      version.patch < 0 || version.patch > 15) {
    return std::nullopt;
  }
  return absl::StrCat("gfx", version.major, version.minor, absl::Hex(version.patch));
}

std::string SubarchTriple(absl::string_view processor) {
  // The spelling is that of LLVM's Triple.cpp, against which a test checks it.
  std::string subarch(absl::StripPrefix(absl::StripSuffix(processor, "-generic"), "gfx"));
  if (IsGeneric(processor)) {
    absl::c_replace(subarch, '-', '.');
  } else {
    subarch.insert(subarch.size() - 2, ".");
  }
  return absl::StrCat("amdgpu", subarch, "-amd-amdhsa");
}

bool IsGeneric(absl::string_view processor) { return absl::EndsWith(processor, "-generic"); }

std::string GenericFor(absl::string_view processor) {
  const AmdGpu* gpu = FindAmdGpu(processor);
  return gpu != nullptr ? gpu->generic : "";
}

std::string TheRockFamily(absl::string_view processor) {
  const AmdGpu* gpu = FindAmdGpu(processor);
  return gpu != nullptr && *gpu->therock != '\0' ? gpu->therock : std::string(processor);
}

}  // namespace isaprobe::internal
