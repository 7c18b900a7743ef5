// Chooses the AMD target, bitcode folder, linker and code object version.

#include "lib/core/amd/negotiate/negotiate.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/core/amd/negotiate/bitcode.h"
#include "lib/core/amd/negotiate/features.h"
#include "lib/core/amd/negotiate/rules.h"
#include "lib/core/amd/negotiate/targets.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/limits.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/request_key.h"
#include "lib/core/model/select.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/unicode.h"

namespace isaprobe::internal {
namespace {

Remedy InstallLld() { return {CondaInstall("lld"), ", or set ROCM_PATH to a ROCm that has one"}; }

Remedy InstallDeviceLibs() { return CondaInstall("rocm-device-libs"); }

// The processor and its settings, in the form that `llvm` takes.
void SetTarget(const LlvmFacts& llvm, const GfxOption& option, Plan& plan) {
  const std::string& processor = option.target.processor;
  std::vector<std::string> features;
  for (const auto& [name, mode] :
       {std::pair("sramecc", option.target.sramecc), std::pair("xnack", option.target.xnack)}) {
    if (mode == GfxMode::kAny) continue;
    if (llvm.amd_module_flags) {
      plan.module_flags[absl::StrCat("amdgpu.", name)] = mode == GfxMode::kOn ? 1 : 0;
    } else {
      features.push_back(absl::StrCat(mode == GfxMode::kOn ? "+" : "-", name));
    }
  }
  if (WavefrontSizes(processor).size() > 1) {
    features.push_back(absl::StrCat("+wavefrontsize", option.needs.wavefront_size));
  }
  plan.llvm = {llvm.amd_subarch ? SubarchTriple(processor) : kAmdgpuTriple, processor,
               absl::StrJoin(features, ",")};
}

class AmdNegotiation {
 public:
  AmdNegotiation(const Inventory& inventory, const Request& request, const GfxTarget& gpu)
      : inventory_(inventory), llvm_(inventory.llvm), request_(request), gpu_(gpu) {}

  Negotiation Run() && {
    std::optional<absl::StatusOr<Plan>> plan = Decide();
    return std::move(record_).Conclude(std::move(plan));
  }

 private:
  // Nothing, if more must be examined first.
  std::optional<absl::StatusOr<Plan>> Decide() {
    ISAPROBE_ASSIGN_OR_RETURN(options_, GfxOptions(inventory_, request_, gpu_));
    if (request_.use_bitcode) PickBitcode();
    if (record_.wanted.Any()) return std::nullopt;
    if (request_.use_bitcode && libs_ == nullptr) return RefuseBitcode(options_.front());
    const GfxOption& option = options_[libs_ != nullptr ? *OptionServedBy(*libs_) : 0];
    PickLinker(option);
    return MakePlan(option);
  }

  bool TooNew(const DeviceLibs& libs) const { return libs.producer.major > llvm_.version.major; }

  // The index of the first target for which `libs` has the files.
  absl::StatusOr<int> OptionServedBy(const DeviceLibs& libs) const {
    absl::Status first_problem;
    for (std::size_t i = 0; i < options_.size(); ++i) {
      const absl::Status problem = SelectBitcode(libs, options_[i].needs, request_).status();
      if (problem.ok()) return static_cast<int>(i);
      first_problem.Update(problem);
    }
    return first_problem;
  }

  // Bitcode that needs no trial read wins, then the better target, then control files.
  void PickBitcode() {
    using Score = std::tuple<bool, int, bool>;
    const auto untried = [&](const DeviceLibs& libs) {
      return TooNew(libs) && libs.tried_with != llvm_.version;
    };
    SelectionRules<DeviceLibs, Score> rules;
    rules.judge = [&](const DeviceLibs& libs) -> absl::StatusOr<Score> {
      ISAPROBE_ASSIGN_OR_RETURN(const int option, OptionServedBy(libs));
      if (untried(libs) && !llvm_.AtHand()) return absl::FailedPreconditionError(TooNewText(libs));
      if (TooNew(libs) && !untried(libs) && !libs.trial_problem.empty()) {
        return absl::FailedPreconditionError(
            absl::StrCat(TooNewText(libs), ", and a trial read failed: ", libs.trial_problem));
      }
      return Score(!TooNew(libs), -option, HasControlFiles(libs));
    };
    rules.unbeatable = [](const Score& score) { return score == Score(true, 0, true); };
    rules.why_worse = [&](const DeviceLibs& loser, const DeviceLibs& winner) -> std::string {
      if (TooNew(loser) && !TooNew(winner)) return TooNewText(loser);
      const absl::Status native = SelectBitcode(loser, options_.front().needs, request_).status();
      return native.ok() ? "it has no oclc_* control files" : std::string(native.message());
    };
    const auto order = InOrder(inventory_.device_libs, [](const DeviceLibs&) { return true; });
    libs_ = SelectCandidate(order, rules, record_).chosen;
    if (libs_ != nullptr && untried(*libs_) && !record_.wanted.Any()) record_.wanted.trial = libs_;
  }

  std::string TooNewText(const DeviceLibs& libs) const {
    return absl::StrCat("its bitcode is from LLVM ", libs.producer.ToString(), ", newer than ",
                        llvm_.Label());
  }

  Remedy OtherBitcodeRemedy(const std::string& which) const {
    const std::vector<DeviceLibs>& all = inventory_.device_libs;
    if (!all.empty() && all[0].pinned) return PinRemedy(all[0], "device libraries " + which);
    return "Point ROCM_PATH or HIP_DEVICE_LIB_PATH at device libraries " + which;
  }

  absl::Status RefuseBitcode(const GfxOption& option) const {
    std::vector<std::string> causes;
    Remedy remedy(OtherBitcodeRemedy("that have " + gpu_.processor),
                  ". To get some: ", InstallDeviceLibs());
    bool only_too_new = false;
    for (const DeviceLibs& libs : inventory_.device_libs) {
      if (libs.pinned && !libs.Usable()) {
        return Refusal(Code::kBadDeviceLibs, libs.problem,
                       PinRemedy(libs, "the folder that holds ocml.bc"));
      }
      causes.push_back(
          absl::StrCat(Printable(libs.path), ": ", record_.losers.at(libs.path).reason));
      if (!only_too_new && TooNew(libs) && SelectBitcode(libs, option.needs, request_).ok()) {
        only_too_new = true;
        remedy = Remedy(
            "Use LLVM ", libs.producer.major, " or newer, or other device libraries. ",
            OtherBitcodeRemedy(absl::StrCat("built with LLVM ", llvm_.version.major, " or older")));
      }
    }
    if (causes.empty()) {
      return Refusal(Code::kNoBitcode, "no ROCm device libraries were found", remedy);
    }
    return Refusal(only_too_new ? Code::kBitcodeTooNew : Code::kNoBitcode,
                   absl::StrCat("no ROCm device libraries can serve ", gpu_.processor, ". ",
                                absl::StrJoin(causes, "; ")),
                   remedy);
  }

  std::optional<BitcodeSelection> Select(const BitcodeNeeds& needs) const {
    if (needs.max_code_object < needs.min_code_object) return std::nullopt;
    if (libs_ == nullptr) return BitcodeSelection{{}, needs.max_code_object};
    absl::StatusOr<BitcodeSelection> selection = SelectBitcode(*libs_, needs, request_);
    return selection.ok() ? std::optional(*std::move(selection)) : std::nullopt;
  }

  // An old lld rejects a newer code object, so the linker may lower the version.
  void PickLinker(const GfxOption& option) {
    const BitcodeSelection best = Select(option.needs).value_or(BitcodeSelection{});
    const auto linked_by = [&](const Program& lld) {
      BitcodeNeeds needs = option.needs;
      needs.max_code_object = std::min(needs.max_code_object, LldCodeObject(lld.version));
      return Select(needs);
    };
    const std::string too_old =
        absl::StrCat("it cannot link code object version ", best.code_object_version);
    SelectionRules<Program, int> rules;
    rules.judge = [&](const Program& lld) -> absl::StatusOr<int> {
      const std::optional<BitcodeSelection> selection = linked_by(lld);
      if (!selection) return absl::FailedPreconditionError(too_old);
      return selection->code_object_version;
    };
    rules.unbeatable = [&](int version) { return version == best.code_object_version; };
    rules.why_worse = [&](const Program& /*loser*/,
                          const Program& /*winner*/) -> const std::string& { return too_old; };
    rules.why_later = "later in the search order, or not of the bitcode's install";
    const auto is_own = [&](const Program& lld) {
      return libs_ != nullptr && lld.root == libs_->root;
    };
    lld_ = SelectCandidate(InOrder(inventory_.llds, is_own), rules, record_).chosen;
    selection_ = lld_ != nullptr ? linked_by(*lld_).value_or(best) : best;
    best_code_object_ = best.code_object_version;
  }

  Plan MakePlan(const GfxOption& option) {
    const int version = selection_.code_object_version;
    Plan plan;
    SetTarget(llvm_, option, plan);
    plan.bitcode = selection_.files;
    plan.features = option.traits.features;
    plan.limits = AmdLimits(gpu_.processor, option.target.processor, option.needs.wavefront_size);
    if (lld_ != nullptr) plan.linker = lld_->AsTool();
    AmdPlan& amd = plan.amd.emplace();
    amd.target_id = option.target.Name();
    amd.code_object_version = version;
    for (int older = option.needs.min_code_object; older <= version; ++older) {
      BitcodeNeeds needs = option.needs;
      needs.min_code_object = needs.max_code_object = older;
      if (Select(needs)) amd.code_object_versions.push_back(older);
    }
    amd.code_object_flag = CodeObjectFlag(llvm_.version);
    if (!amd.code_object_flag.empty()) plan.module_flags[amd.code_object_flag] = 100 * version;
    amd.wavefront_size = option.needs.wavefront_size;
    amd.wavefront_sizes = WavefrontSizes(option.target.processor);
    amd.lds_bytes = option.traits.lds_bytes;
    amd.fp8_format = option.traits.fp8_format;
    amd.controls = ControlConstants(option.needs, version, request_);
    amd.controls_in_bitcode = libs_ != nullptr && HasControlFiles(*libs_);

    const std::pair<const char*, int> ceilings[] = {
        {"llvm", LlvmCodeObject(llvm_.version)},
        {"bitcode", libs_ != nullptr ? NewestCodeObject(*libs_) : kNewestCodeObject},
        {"runtime", RocmReleaseOf(inventory_.rocm.version).newest_code_object},
        {"linker", lld_ != nullptr ? LldCodeObject(lld_->version) : kNewestCodeObject}};
    for (const auto& [part, ceiling] : ceilings) {
      if (ceiling == version && version < kNewestCodeObject) plan.limited_by.emplace_back(part);
    }
    if (option.target.processor != gpu_.processor) NoteGeneric(option, plan);
    if (option.traits.unknown) {
      record_.notes.push_back(
          {Code::kFeaturesUnknown,
           absl::StrCat("the features of ", option.target.processor, " are unknown, not absent"),
           UnknownFeaturesRemedy()});
    }
    if (libs_ != nullptr) NoteBitcode();
    NoteRuntimeAndLinker(option, plan);
    std::vector<std::string> tools = {absl::StrCat(version), libs_ != nullptr ? libs_->digest : "",
                                      amd.target_id};
    if (const std::optional<AmdGenerator>& generator = llvm_.amd_generator) {
      tools.push_back(generator->revision + generator->build);
    }
    plan.math = MathOf(request_, Vendor::kAmd);
    plan.fingerprint = Fingerprint(llvm_, plan, request_, std::move(tools));
    return plan;
  }

  void NoteGeneric(const GfxOption& option, Plan& plan) {
    const bool by_llvm = !Contains(llvm_.gfx, gpu_.processor);
    const GfxTraits real = TraitsOf(llvm_, gpu_.processor);
    std::vector<std::string> lost =
        Capabilities(Without(real.features, TraitsOf(llvm_, option.target.processor).features));
    if (by_llvm) {
      // Compare within one LLVM, or features that it merely names differently show up.
      const LlvmFacts newest = *RecordedLlvm(RecordedLlvmReleases().back());
      lost = Capabilities(Without(TraitsOf(newest, gpu_.processor).features,
                                  TraitsOf(newest, option.target.processor).features));
    }
    if (real.lds_bytes > option.traits.lds_bytes) {
      lost.push_back(
          absl::StrCat((real.lds_bytes - option.traits.lds_bytes) / 1024, " KiB of LDS"));
    }
    AddOnce(plan.limited_by, by_llvm ? "llvm" : "bitcode");
    record_.notes.push_back(
        {Code::kTargetFallback,
         absl::StrCat(
             gpu_.processor, " gets ", option.target.processor, " code, since ",
             by_llvm ? llvm_.Label() + " does not know it" : "no usable device libraries have it",
             ". Lost: ", lost.empty() ? "only tuning" : absl::StrJoin(lost, ", ")),
         by_llvm ? Remedy(LlvmRemedyFor(gpu_.processor))
                 : OtherBitcodeRemedy("that have " + gpu_.processor)});
  }

  void NoteBitcode() {
    for (const DeviceLibs* other = inventory_.device_libs.data(); other != libs_; ++other) {
      // Whether it has had a trial read depends on what else was asked, so that is left out.
      const std::string why =
          TooNew(*other) ? TooNewText(*other) : record_.losers[other->path].reason;
      record_.notes.push_back(
          {Code::kBitcodePassedOver,
           absl::StrCat(Printable(other->path), " (from ", other->origin.Label(), "): ", why)});
    }
    if (TooNew(*libs_)) {
      record_.notes.push_back({Code::kBitcodeNewer,
                               absl::StrCat(Printable(libs_->path), " passed a trial read, though ",
                                            TooNewText(*libs_)),
                               {"Confirm with ", Use{Control::kVerify}}});
    }
    if (!HasControlFiles(*libs_)) {
      record_.notes.push_back({Code::kDefineControls,
                               Printable(libs_->path) +
                                   " has no oclc_* control files, so the compiler must define the "
                                   "plan's controls itself",
                               {"Define them, or ", InstallDeviceLibs()}});
    }
    const RocmRuntime& rocm = inventory_.rocm;
    if (!rocm.root.empty() && rocm.root != libs_->root) {
      record_.notes.push_back({Code::kMixedInstalls,
                               absl::StrCat("the bitcode is from ", Printable(libs_->root),
                                            " but the runtime is from ", Printable(rocm.root)),
                               "Set ROCM_PATH to one install that has both"});
    }
  }

  void NoteRuntimeAndLinker(const GfxOption& option, Plan& plan) {
    if (request_.address_sanitizer && gpu_.xnack != option.target.xnack) {
      record_.notes.push_back(
          {Code::kAsanXnack, "AddressSanitizer turned xnack on", "Run with HSA_XNACK=1"});
    }
    const auto silent =
        absl::c_find_if(inventory_.llds, [](const Program& lld) { return lld.interrupted; });
    if (lld_ == nullptr && silent != inventory_.llds.end()) {
      record_.notes.push_back({Code::kNoLinker, silent->problem, AskAgainRemedy(*silent)});
    } else if (lld_ == nullptr) {
      record_.notes.push_back({Code::kNoLinker,
                               absl::StrCat("no ld.lld that can link code object version ",
                                            selection_.code_object_version, " was found"),
                               InstallLld()});
    }
    if (lld_ != nullptr && selection_.code_object_version < best_code_object_) {
      record_.notes.push_back(
          {Code::kLinkerLimitsCodeObject,
           absl::StrCat("the code object version is ", selection_.code_object_version, ", not ",
                        best_code_object_, ", since ", Printable(lld_->path), " is only ld.lld ",
                        lld_->version.ToString()),
           InstallLld()});
    }
    for (const std::string& processor : {gpu_.processor, option.target.processor}) {
      const RuntimeSupport support = inventory_.rocm.Supports(processor);
      if (support.answer != RuntimeSupport::Answer::kUnknown) continue;
      record_.notes.push_back({Code::kRuntimeUnjudged,
                               support.why,
                               {Use{Control::kVerify}, " with ", Use{Control::kRun},
                                " tries it, on a machine with that runtime"}});
      break;
    }
    if (inventory_.rocm.version || !inventory_.rocm.hip.path.empty()) {
      plan.sources["runtime"] = NameOf(inventory_.rocm.source);
    } else {
      record_.notes.push_back(
          {Code::kRuntimeUnknown,
           "no ROCm runtime version was found, so none limits the plan",
           {"Pass ", Use{Control::kRocmVersion, "X.Y"}, " with the ROCm where the code will run"}});
    }
  }

  const Inventory& inventory_;
  const LlvmFacts& llvm_;
  const Request& request_;
  const GfxTarget& gpu_;
  Deliberation record_;
  std::vector<GfxOption> options_;
  const DeviceLibs* libs_ = nullptr;
  const Program* lld_ = nullptr;
  BitcodeSelection selection_;
  int best_code_object_ = 0;  // What a linker that limits nothing would allow.
};

}  // namespace

Negotiation NegotiateAmd(const Inventory& inventory, const Request& request, const GfxTarget& gpu) {
  return AmdNegotiation(inventory, request, gpu).Run();
}

}  // namespace isaprobe::internal
