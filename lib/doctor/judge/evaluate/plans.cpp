#include "lib/doctor/judge/evaluate/plans.h"

#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/strings/str_join.h"
#include "isaprobe/plan.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/decision.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/vendors/negotiate.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/judge/evaluate/versions.h"
#include "lib/doctor/judge/kernels/kernels.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/machine.h"

namespace isaprobe::internal {
namespace {

class PlanJudge {
 public:
  PlanJudge(const Asked& asked, JudgedMachine& result)
      : asked_(asked), machine_(result.machine), result_(result) {}

  absl::Status Run() {
    // An installer may ask about glibc before any toolchain exists.
    if (!asked_.IsEverything() && !machine_.gpus_are_named && !HasDemands()) {
      return absl::OkStatus();
    }
    if (machine_.gpus.empty() && asked_.plans != Asked::Plans::kNever) {
      return Record({}, machine_.inventory.devices.Gpus().status(), "");
    }
    for (const Gpu& gpu : machine_.gpus) ISAPROBE_RETURN_IF_ERROR(JudgeGpu(gpu));
    return absl::OkStatus();
  }

 private:
  void Add(const std::optional<Gpu>& gpu, const Graded& graded) {
    result_.lines.push_back({graded.grade, graded.finding, gpu});
  }

  Decision Decide(const Gpu& gpu, const Request& request) const {
    Decision decision = NegotiateAsIs(machine_.inventory, gpu, request);
    if (machine_.gpus_are_named) return decision;
    const DeviceList& devices = machine_.inventory.devices;
    absl::c_copy(devices.notes, std::back_inserter(decision.notes));
    absl::c_copy(devices.FailuresToTell(), std::back_inserter(decision.notes));
    return decision;
  }

  bool HasDemands() const {
    return asked_.HasDemands() || absl::c_any_of(asked_.versions, [](const VersionNeed& need) {
             return need.NeedsPlan();
           });
  }

  bool NeedsPlan() const {
    return asked_.plans == Asked::Plans::kAlways ||
           (asked_.plans == Asked::Plans::kIfDemanded &&
            ((machine_.environment->packages.empty() && machine_.environment->lock.empty() &&
              !asked_.builds) ||
             HasDemands()));
  }

  // Bad input is the caller's error, not an unmet requirement.
  absl::Status Record(const std::optional<Gpu>& gpu, const absl::Status& status,
                      const std::string& success) {
    if (absl::IsInvalidArgument(status)) return status;
    result_.could_not_ask |= absl::IsUnavailable(status);
    Add(gpu, status.ok() ? Graded{Graded::Grade::kPass, {Code::kPlan, success}}
                         : Graded{absl::IsUnavailable(status) ? Graded::Grade::kUnknown
                                                              : Graded::Grade::kFail,
                                  FindingOf(status)});
    return absl::OkStatus();
  }

  // What the request demands beyond a plan: for each, `plain` with just that added.
  std::vector<std::pair<std::string, Request>> Demands(const Request& plain) const {
    const Request& all = asked_.request;
    std::vector<std::pair<std::string, Request>> demands;
    for (const std::string& feature : SplitList(absl::StrJoin(all.require, ","))) {
      demands.emplace_back("has " + feature, plain).second.require = {feature};
    }
    if (all.min_ptx_isa) {
      demands.emplace_back("reaches PTX " + all.min_ptx_isa->ToString(), plain).second.min_ptx_isa =
          all.min_ptx_isa;
    }
    if (all.exact) demands.emplace_back("needs no fallback", plain).second.exact = true;
    return demands;
  }

  bool CannotStart(const Finding& note) const {
    return note.code == Code::kDriverMismatch || note.code == Code::kDriverPredatesGpu ||
           note.code == Code::kDriverDroppedGpu ||
           (asked_.IsEverything() &&
            (note.code == Code::kDriverStub || note.code == Code::kDriverBroken));
  }

  // Demands are made one by one, so that each gets its own remedy.
  absl::Status JudgeGpu(const Gpu& gpu) {
    const Request& all = asked_.request;
    const Decision whole = asked_.plans == Asked::Plans::kNever ? Decision() : Decide(gpu, all);
    if (absl::IsInvalidArgument(whole.plan.status())) return whole.plan.status();
    if (!NeedsPlan()) {
      // Nothing here compiles with the plan, but the driver must still be able to run the GPU.
      if (const std::optional<Finding> fault = DriverFault(machine_.inventory.driver, gpu)) {
        Add(gpu, {CannotStart(*fault) ? Graded::Grade::kFail : Graded::Grade::kWarn, *fault});
      }
      return absl::OkStatus();
    }
    Request bare = all;
    bare.require.clear();
    bare.min_ptx_isa.reset();
    bare.exact = false;
    const Decision plain = whole.plan.ok() ? whole : Decide(gpu, bare);
    if (!plain.plan.ok()) return Record(gpu, plain.plan.status(), "");
    Add(gpu, {Graded::Grade::kPass, {Code::kPlan, "has a plan, for " + plain.plan->llvm.cpu}});
    for (const Finding& note : WarningsOf(plain)) {
      const bool is_unknown = note.code == Code::kRuntimeUnjudged;
      Add(gpu, {CannotStart(note) ? Graded::Grade::kFail
                : is_unknown      ? Graded::Grade::kUnknown
                                  : Graded::Grade::kWarn,
                note});
    }
    bool each_alone = true;
    for (const auto& [success, demand] : Demands(bare)) {
      const absl::Status status = Decide(gpu, demand).plan.status();
      each_alone &= status.ok();
      ISAPROBE_RETURN_IF_ERROR(Record(gpu, status, success));
    }
    if (each_alone && !whole.plan.ok()) {
      ISAPROBE_RETURN_IF_ERROR(Record(gpu, whole.plan.status(), ""));
    }
    for (const VersionNeed& need : asked_.versions) {
      if (!need.NeedsPlan()) continue;
      Add(gpu,
          CheckVersion(machine_.inventory, need, gpu, whole.plan.ok() ? all : bare, *plain.plan));
    }
    return absl::OkStatus();
  }

  const Asked& asked_;
  const Machine& machine_;
  JudgedMachine& result_;
};

}  // namespace

absl::Status JudgePlans(const Asked& asked, JudgedMachine& result) {
  return PlanJudge(asked, result).Run();
}

std::vector<Finding> WarningsOf(const Decision& decision) {
  std::vector<Finding> warnings;
  for (const Finding& note : decision.notes) {
    // Only separate compilation needs NVIDIA's linker.
    const bool spare = note.code == Code::kNoLinker && decision.plan->nvidia;
    if (SeverityOf(note.code) != Severity::kRoutine && !spare) warnings.push_back(note);
  }
  return warnings;
}

}  // namespace isaprobe::internal
