// Chooses among the assemblers and routes.

#include "lib/core/nvidia/negotiate/negotiate.h"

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
#include "lib/core/model/codes.h"
#include "lib/core/model/driver_note.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/select.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/nvidia/negotiate/advisories.h"
#include "lib/core/nvidia/negotiate/choice.h"
#include "lib/core/nvidia/negotiate/features.h"
#include "lib/core/nvidia/negotiate/plan.h"
#include "lib/core/nvidia/negotiate/remedy.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/status_macros.h"

namespace isaprobe::internal {
namespace {

// The better target wins, and then the lesser risk.
struct AssemblerScore {
  SmRank rank;
  Risk risk;

  friend bool operator<(const AssemblerScore& a, const AssemblerScore& b) {
    return std::tie(a.rank, b.risk) < std::tie(b.rank, a.risk);
  }
};

struct Entrant {
  const Assembler* assembler;
  absl::StatusOr<SmChoice> choice;
};

class NvidiaNegotiation {
 public:
  NvidiaNegotiation(const Inventory& inventory, const Request& request, SmTarget gpu)
      : inventory_(inventory), request_(request), gpu_(gpu) {}

  Negotiation Run() && {
    std::optional<absl::StatusOr<Plan>> plan = Decide();
    return std::move(record_).Conclude(std::move(plan));
  }

 private:
  // Nothing, if more must be examined first.
  std::optional<absl::StatusOr<Plan>> Decide() {
    if (inventory_.llvm.sm.empty() || inventory_.llvm.ptx.empty()) {
      return Refusal(Code::kNoBackEnd,
                     inventory_.llvm.Label() + " was built without the NVPTX back end",
                     NoBackEndRemedy(inventory_.llvm, "NVPTX"));
    }
    if (request_.wavefront_size == 64) {
      return Refusal(Code::kBadWavefront, gpu_.Name() + " has warps of 32 lanes",
                     "Do not ask for 64");
    }
    const std::vector<std::string> absent =
        Without(request_.require, NvidiaFeatures(gpu_.With(SmSuffix::kArch)));
    if (!absent.empty() && PtxFloor(gpu_)) {
      return Refusal(
          Code::kMissingFeature,
          absl::StrCat(gpu_.Name(), " lacks ", absl::StrJoin(absent, ", "), " with any toolchain"),
          AbsentFeatureRemedy(absent));
    }
    if (request_.portable) ISAPROBE_RETURN_IF_ERROR(CheckCanBePortable());
    if (request_.route == Route::kJit) return PlanJit();

    const Selected<Assembler> selected = SelectAssembler();
    // What is presumed can rule an assembler out, but neither a plan nor a refusal rests on it.
    const bool all_seen = !record_.wanted.Any();
    for (const Entrant& entrant : entrants_) {
      if (all_seen && entrant.assembler->presumed &&
          (selected.chosen == nullptr || selected.chosen == entrant.assembler)) {
        record_.wanted.candidates.insert(entrant.assembler);
      }
    }
    // A remedy is slow to work out, and the choice is not yet final.
    if (record_.wanted.Any()) return std::nullopt;
    if (selected.chosen != nullptr) return PlanFor(selected);
    absl::Status refusal = Refuse(selected.broken);
    // A named ptxas wins or fails, unless it is the driver that rules cubins out.
    const bool named = absl::c_any_of(
        inventory_.assemblers, [](const Assembler& a) { return a.pinned && !a.path.empty(); });
    if (request_.route != Route::kAuto || request_.exact ||
        (named && FindingOf(refusal).code != Code::kDriverTooOld)) {
      return refusal;
    }
    // A driver would be handed PTX for any number at all, a mistyped one included.
    const bool present = absl::c_any_of(inventory_.devices.visible, [&](const VisibleGpu& device) {
      return device.gpu == Gpu(gpu_);
    });
    if (UnknownToDriver(inventory_.driver, gpu_) && !present) return refusal;
    absl::StatusOr<Plan> jit = PlanJit();
    if (!jit.ok()) return refusal;
    const Finding why = FindingOf(refusal);
    record_.notes.insert(
        record_.notes.begin(),
        {Code::kRouteJit, "the driver will compile the PTX at load time, since " + why.message,
         why.remedy});
    return jit;
  }

  absl::Status CheckCanBePortable() const {
    if (gpu_.suffix != SmSuffix::kBase) {
      return Refusal(
          Code::kBadGpu, gpu_.Name() + " is not a portable target",
          {"Name ", gpu_.With(SmSuffix::kBase).Name(), ", or drop ", Use{Control::kPortable}});
    }
    const std::vector<std::string> lost = Without(request_.require, NvidiaFeatures(gpu_));
    if (lost.empty()) return absl::OkStatus();
    return Refusal(
        Code::kMissingFeature,
        absl::StrCat("portable ", gpu_.Name(), " code lacks ", absl::StrJoin(lost, ", ")),
        {"Drop the requirement, or ", Use{Control::kPortable}});
  }

  bool InRoute(const Assembler& assembler) const {
    if (request_.route == Route::kAuto && assembler.Is(kNvPtxCompiler)) {
      return absl::c_none_of(inventory_.assemblers,
                             [](const Assembler& other) { return other.pinned; });
    }
    return assembler.Is(AssemblerKind(request_.route));
  }

  const SmChoice& ChoiceOf(const Assembler& assembler) const {
    // Entrants are in the order of the Inventory's list.
    return *absl::c_partition_point(entrants_, [&](const Entrant& entrant) {
              return entrant.assembler < &assembler;
            })->choice;
  }

  Selected<Assembler> SelectAssembler() {
    const LlvmFacts& llvm = inventory_.llvm;
    ceiling_ = RankOf(ChooseSm(llvm, IdealAssembler(llvm, gpu_), gpu_, request_));
    SelectionRules<Assembler, AssemblerScore> rules;
    rules.judge = [&](const Assembler& assembler) -> absl::StatusOr<AssemblerScore> {
      entrants_.push_back(
          {&assembler, ChooseUsableSm(inventory_, llvm, assembler, gpu_, request_)});
      ISAPROBE_RETURN_IF_ERROR(entrants_.back().choice.status());
      return AssemblerScore{RankOf(entrants_.back().choice),
                            RiskOf(AdvisoriesFor(inventory_, assembler, gpu_.number))};
    };
    rules.unbeatable = [&](const AssemblerScore& score) {
      return score.rank >= ceiling_ && score.risk == Risk{};
    };
    rules.why_worse = [&](const Assembler& loser, const Assembler& winner) -> std::string {
      const SmChoice& lost = ChoiceOf(loser);
      const SmChoice& won = ChoiceOf(winner);
      if (lost.arch != won.arch || lost.llvm != won.llvm) {
        return absl::StrCat(loser.Label(), " does not know ", won.arch.Name(), "; it reaches only ",
                            lost.arch.Name());
      }
      if (lost.features.size() == won.features.size()) {
        return "the same target, with more advisories";
      }
      return absl::StrCat("its PTX ", lost.ptx.ToString(), " has fewer features");
    };
    rules.why_later = "the same target, later in the search order";
    std::vector<const Assembler*> order;
    for (const Assembler& assembler : inventory_.assemblers) {
      if (InRoute(assembler)) order.push_back(&assembler);
    }
    return SelectCandidate(order, rules, record_);
  }

  // An advisory that every build has, from this major up to the driver's, leaves nothing to gain.
  bool CouldBeBeaten(const Assembler& chosen) const {
    const Risk risk = RiskOf(AdvisoriesFor(inventory_, chosen, gpu_.number));
    const int newest = inventory_.driver.cuda.value_or(Version{99}).major;
    const auto is_safer = [&](const Assembler& release) {
      return release.version.major <= newest &&
             RiskOf(AdvisoriesFor(Inventory(), release, gpu_.number)) < risk;
    };
    return RankOf(ChoiceOf(chosen)) < ceiling_ ||
           absl::c_any_of(RecordedCudaReleases({chosen.version.major, 0}), is_safer);
  }

  Plan PlanFor(const Selected<Assembler>& selected) {
    const SmChoice& choice = ChoiceOf(*selected.chosen);
    Plan plan = MakeNvidiaPlan(inventory_, request_, gpu_, *selected.chosen, choice, record_);
    for (const Entrant& entrant : entrants_) {
      if (FindingOf(entrant.choice.status()).code == Code::kDriverTooOld &&
          RankOf(ChooseSm(inventory_.llvm, *entrant.assembler, gpu_, request_)) > RankOf(choice)) {
        AddOnce(plan.limited_by, "driver");
      }
    }
    for (const Assembler* assembler : selected.broken) {
      if (assembler < selected.chosen || CouldBeBeaten(*selected.chosen)) {
        record_.notes.push_back(BrokenCandidateNote(*assembler));
      }
    }
    return plan;
  }

  absl::StatusOr<Plan> PlanJit() {
    const Driver& driver = inventory_.driver;
    if (!driver.cuda) {
      const Finding why = DriverNote(driver).value_or(
          Finding{Code::kNoDriver, "", {"Pass ", Use{Control::kDriver, "X.Y"}}});
      return Refusal(Code::kNoDriver,
                     absl::StrCat("driver JIT needs a driver whose level is known",
                                  driver.kind == Driver::Kind::kAbsent ? "" : ": " + why.message),
                     why.remedy);
    }
    const Assembler jit = DriverJit(*driver.cuda, gpu_);
    const absl::StatusOr<SmChoice> choice =
        ChooseUsableSm(inventory_, inventory_.llvm, jit, gpu_, request_);
    if (choice.ok()) return MakeNvidiaPlan(inventory_, request_, gpu_, jit, *choice, record_);
    const Finding why = FindingOf(choice.status());
    return Refusal(why.code, why.message,
                   NvidiaRemedy(inventory_, request_, gpu_, &jit, RankOf(choice)));
  }

  absl::Status Refuse(const std::vector<const Assembler*>& broken) const {
    if (request_.route == Route::kNvPtxCompiler && entrants_.empty()) {
      return Refusal(Code::kNoAssembler, "no nvPTXCompiler was supplied",
                     {"Set ", Use{Control::kNvptxcompiler}, ", or choose another route"});
    }
    std::vector<std::string> causes;
    const Entrant* newest = nullptr;
    for (const Entrant& entrant : entrants_) {
      AddOnce(causes, std::string(entrant.choice.status().message()));
      if (newest == nullptr || entrant.assembler->version > newest->assembler->version) {
        newest = &entrant;
      }
    }
    for (const Assembler* assembler : broken) {
      if (assembler->pinned && !assembler->interrupted) {
        return Refusal(Code::kToolFailed, assembler->problem,
                       PinRemedy(*assembler, "a working ptxas"));
      }
      causes.push_back(assembler->problem);
    }
    // That one may be all that is needed, so nothing should be installed yet.
    for (const Assembler* assembler : broken) {
      if (assembler->interrupted) {
        return Refusal(Code::kToolFailed, absl::StrJoin(causes, "; "), AskAgainRemedy(*assembler));
      }
    }
    const Remedy remedy = NvidiaRemedy(inventory_, request_, gpu_,
                                       newest != nullptr ? newest->assembler : nullptr, kNoChoice);
    if (newest != nullptr) {
      return Refusal(FindingOf(newest->choice.status()).code, absl::StrJoin(causes, "; "), remedy);
    }
    if (!broken.empty()) return Refusal(Code::kToolFailed, absl::StrJoin(causes, "; "), remedy);
    return Refusal(Code::kNoAssembler,
                   request_.route == Route::kNvJitLink ? "no nvJitLink library was found"
                                                       : "no ptxas was found",
                   {remedy, ". If one is installed, set CUDA_HOME to its toolkit"});
  }

  const Inventory& inventory_;
  const Request& request_;
  const SmTarget gpu_;
  Deliberation record_;
  std::vector<Entrant> entrants_;
  SmRank ceiling_;  // The best that any assembler could do.
};

}  // namespace

Negotiation NegotiateNvidia(const Inventory& inventory, const Request& request, SmTarget gpu) {
  return NvidiaNegotiation(inventory, request, gpu).Run();
}

}  // namespace isaprobe::internal
