#include "lib/core/amd/negotiate/bitcode.h"

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/request_key.h"
#include "lib/core/support/containers.h"

namespace isaprobe::internal {
namespace {

// Whole or damaged.
bool Holds(const DeviceLibs& libs, const std::string& name) {
  return Contains(libs.files, name) || libs.damaged.count(name) > 0;
}

bool HoldsAny(const DeviceLibs& libs, absl::string_view prefix) {
  return absl::c_any_of(libs.files,
                        [&](const std::string& name) { return absl::StartsWith(name, prefix); }) ||
         absl::c_any_of(libs.damaged,
                        [&](const auto& file) { return absl::StartsWith(file.first, prefix); });
}

std::string AbiFile(int code_object_version) {
  return absl::StrCat("oclc_abi_version_", 100 * code_object_version);
}

bool IsOn(absl::string_view control, const BitcodeNeeds& needs, const Request& request) {
  const Math math = MathOf(request, Vendor::kAmd);
  if (control == "daz_opt") return math.flush_denormals;
  if (control == "wavefrontsize64") return needs.wavefront_size == 64;
  if (control == "correctly_rounded_sqrt") return math.precise_sqrt;
  return control == "finite_only" ? math.finite_only : math.fast;
}

}  // namespace

bool HasControlFiles(const DeviceLibs& libs) { return HoldsAny(libs, "oclc_"); }

int NewestCodeObject(const DeviceLibs& libs) {
  if (!HasControlFiles(libs)) return kNewestCodeObject;
  int version = kNewestCodeObject;
  while (version > kOldestCodeObject && !Holds(libs, AbiFile(version))) --version;
  return version;
}

absl::StatusOr<BitcodeSelection> SelectBitcode(const DeviceLibs& libs, const BitcodeNeeds& needs,
                                               const Request& request) {
  BitcodeSelection selection;
  selection.code_object_version = needs.max_code_object;
  std::vector<std::string> names = {"ocml", "ockl"};
  if (request.address_sanitizer) names.insert(names.begin(), "asanrtl");
  if (HasControlFiles(libs)) {
    // Releases drop a control's files once nothing reads it.
    for (const OnOffControl& control : kOnOffControls) {
      const std::string stem = absl::StrCat("oclc_", control.file, "_");
      if (HoldsAny(libs, stem) || Contains(libs.controls_used, control.file)) {
        names.push_back(stem + (IsOn(control.file, needs, request) ? "on" : "off"));
      }
    }
    names.push_back(absl::StrCat("oclc_isa_version_", absl::StripPrefix(needs.processor, "gfx")));
    int& version = selection.code_object_version;
    while (version > needs.min_code_object && !Holds(libs, AbiFile(version))) --version;
    // Before ROCm 5.1 there were no ABI files, and only version 4.
    if (version > kOldestCodeObject || HoldsAny(libs, "oclc_abi_") ||
        Contains(libs.controls_used, "abi_version")) {
      names.push_back(AbiFile(Holds(libs, AbiFile(version)) ? version : needs.max_code_object));
    }
  }

  std::vector<std::string> problems;
  for (const std::string& name : names) {
    const std::string file = name + libs.extension;
    if (Contains(libs.files, name)) {
      selection.files.push_back(absl::StrCat(libs.path, "/", file));
    } else if (auto damage = libs.damaged.find(name); damage != libs.damaged.end()) {
      problems.push_back(absl::StrCat(file, " is unusable: ", damage->second));
    } else {
      problems.push_back(file + " is missing");
    }
  }
  if (problems.empty()) return selection;
  return absl::NotFoundError(absl::StrJoin(problems, ", "));
}

std::vector<AmdControl> ControlConstants(const BitcodeNeeds& needs, int code_object_version,
                                         const Request& request) {
  std::vector<AmdControl> constants;
  for (const OnOffControl& control : kOnOffControls) {
    constants.push_back({control.symbol, 8, IsOn(control.file, needs, request) ? 1 : 0});
  }
  const Version isa = GfxVersion(needs.processor).value_or(Version{});
  constants.push_back({"__oclc_wavefrontsize_log2", 32, needs.wavefront_size == 64 ? 6 : 5});
  constants.push_back({kIsaVersionSymbol, 32, 1000 * isa.major + 100 * isa.minor + isa.patch});
  constants.push_back({kAbiVersionSymbol, 32, 100 * code_object_version});
  return constants;
}

absl::StatusOr<Plan> WithCodeObjectVersion(Plan plan, int version) {
  AmdPlan& amd = *plan.amd;
  if (version == amd.code_object_version) return plan;
  if (!Contains(amd.code_object_versions, version)) {
    return Refusal(
        Code::kBadModule,
        absl::StrCat("the module is for code object version ", version, ", but the plan for ",
                     plan.llvm.cpu, " allows only ",
                     absl::StrJoin(amd.code_object_versions, " or ")),
        {"Make it with -mcode-object-version=", amd.code_object_version, ", or plan with ",
         Use{Control::kCodeObjectVersion, absl::StrCat(version)}, " to learn what is in the way"});
  }
  for (std::string& file : plan.bitcode) {
    const std::size_t at = file.rfind(AbiFile(amd.code_object_version));
    if (at != std::string::npos) file.replace(at, AbiFile(version).size(), AbiFile(version));
  }
  for (AmdControl& control : amd.controls) {
    if (control.name == kAbiVersionSymbol) control.value = 100 * version;
  }
  if (!amd.code_object_flag.empty()) plan.module_flags[amd.code_object_flag] = 100 * version;
  amd.code_object_version = version;
  return plan;
}

}  // namespace isaprobe::internal
