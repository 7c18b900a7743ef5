#include "lib/core/session/gpu_lists.h"

#include <map>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/core/amd/negotiate/features.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/cover.h"
#include "lib/core/model/decision.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/limits.h"
#include "lib/core/model/request_key.h"
#include "lib/core/nvidia/negotiate/features.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/versions.h"
#include "lib/core/vendors/build.h"
#include "lib/core/vendors/negotiate.h"

namespace isaprobe::internal {
namespace {

class FewestPlans {
 public:
  FewestPlans(Session& session, const Request& request) : session_(session), request_(request) {}

  absl::StatusOr<std::vector<Plan>> For(std::vector<Gpu> gpus, bool visible) {
    absl::c_sort(gpus, [](const Gpu& a, const Gpu& b) {
      return a.sm() != nullptr && b.sm() != nullptr ? *a.sm() < *b.sm() : a < b;
    });
    for (const Gpu& gpu : gpus) {
      const Decision& own = own_[gpu] =
          visible ? session_.DecideForDevice(gpu, request_) : session_.Decide(gpu, request_);
      if (own.plan.ok()) continue;
      const Finding why = FindingOf(own.plan.status());
      return RefusalAs(
          own.plan.status().code(),
          {why.code, absl::StrCat("no plan for ", gpu.Name(), ": ", why.message), why.remedy});
    }
    std::map<Gpu, Decision> shared;  // By the first GPU that each serves.
    std::vector<Gpu> alone = gpus;
    if (gpus.size() > 1 && !request_.exact) {
      for (const Served& served :
           Cover(gpus, [&](const Gpu& target, const Gpu& gpu) { return CanUse(target, gpu); })) {
        if (served.gpus.size() == 1) continue;
        shared[served.gpus.front()] = Shared(served);
        alone = Without(alone, served.gpus);
      }
    }
    for (const Gpu& gpu : gpus) {
      if (Contains(alone, gpu)) AddUnlessKnown(own_[gpu], plans_);
      if (shared.count(gpu) > 0) AddUnlessKnown(shared[gpu], plans_);
    }
    const auto is_nvidia = [](const Gpu& gpu) { return gpu.sm() != nullptr; };
    if (request_.portable && absl::c_count_if(gpus, is_nvidia) > 1) {
      const Decision ptx = PtxFor(gpus.back());
      ISAPROBE_RETURN_IF_ERROR(ptx.plan.status());
      AddUnlessKnown(ptx, plans_);
    }
    return std::move(plans_);
  }

 private:
  const Decision& Exactly(const Gpu& target) {
    const auto [entry, is_new] = exact_.try_emplace(target);
    if (is_new) {
      Request request = request_;
      request.portable |= target.sm() != nullptr && target.sm()->suffix == SmSuffix::kBase;
      entry->second = session_.Decide(target, request);
    }
    return entry->second;
  }

  bool CanUse(const Gpu& target, const Gpu& gpu) {
    // A suffix in a GPU's name demands that very target.
    if (gpu.sm() != nullptr && gpu.sm()->suffix != SmSuffix::kBase && !(target == gpu)) {
      return false;
    }
    const Decision& decision = Exactly(target);
    return decision.plan.ok() && (target.sm() == nullptr || decision.arch == *target.sm());
  }

  Decision Shared(const Served& served) {
    Decision decision = Exactly(served.target);
    std::vector<std::string> fingerprints = {decision.plan->fingerprint};
    // The target's own limits do not count, since a GPU of that name need not be among these.
    Limits least = own_[served.gpus.front()].plan->limits;
    for (const Gpu& gpu : served.gpus) {
      const Plan& own = *own_[gpu].plan;
      AddUnlessKnown(own_[gpu], decision.plan->unshared);
      fingerprints.push_back(own.fingerprint);
      least = Least(least, own.limits);
      if (own.llvm.cpu == decision.plan->llvm.cpu) continue;
      std::vector<std::string> lost = Without(own.features, decision.plan->features);
      lost = own.amd ? Capabilities(lost) : MainFeatures(lost);
      decision.notes.push_back(
          {Code::kTargetFallback,
           absl::StrCat(
               gpu.Name(), " shares the ", decision.plan->llvm.cpu, " code. Lost: ",
               lost.empty() ? "what only " + own.llvm.cpu + " offers" : absl::StrJoin(lost, ", ")),
           {Use{Control::kExact}, " gives each GPU its own"}});
    }
    decision.plan->limits = least;
    decision.plan->fingerprint = StableHash(fingerprints);
    return decision;
  }

  // It is meant for GPUs and drivers that are newer than any here, so the assembler's
  // release stands in for a driver that is not known.
  Decision PtxFor(const Gpu& newest) {
    const Decision& own = own_[newest];
    if (!own.plan->nvidia->assembler) return own;
    Inventory elsewhere = session_.inventory();
    if (!elsewhere.driver.cuda) {
      elsewhere.driver = {
          Driver::Kind::kInstalled, Release(own.plan->nvidia->assembler->version), "", "", "", "",
          Source::kSupplied};
    }
    Request request = request_;
    request.route = Route::kJit;
    Decision ptx = NegotiateAsIs(elsewhere, newest, request);
    ptx.notes.clear();
    return ptx;
  }

  void AddUnlessKnown(const Decision& decision, std::vector<Plan>& plans) const {
    const auto is_same = [&](const Plan& plan) {
      return plan.llvm.cpu == decision.plan->llvm.cpu &&
             TargetOf(plan) == TargetOf(*decision.plan) &&
             IsForDriver(plan) == IsForDriver(*decision.plan);
    };
    if (const auto known = absl::c_find_if(plans, is_same); known != plans.end()) {
      known->limits = Least(known->limits, decision.plan->limits);
    } else {
      plans.push_back(*decision.WordedFor(session_.audience()));
    }
  }

  Session& session_;
  const Request& request_;
  std::map<Gpu, Decision> own_;    // By GPU.
  std::map<Gpu, Decision> exact_;  // By target.
  std::vector<Plan> plans_;
};

}  // namespace

absl::StatusOr<std::vector<Gpu>> NamedGpus(const std::vector<std::string>& lists,
                                           const Request& request) {
  if (!request.gpu.empty()) {
    return Refusal(Code::kBadOption, "the request names a GPU", "Name it in the list of GPUs");
  }
  std::vector<Gpu> gpus;
  for (const std::string& list : lists) {
    ISAPROBE_ASSIGN_OR_RETURN(const std::vector<Gpu> more, ParseGpuList(list));
    gpus.insert(gpus.end(), more.begin(), more.end());
  }
  return gpus;
}

absl::StatusOr<std::vector<Gpu>> ChosenGpus(Session& session, const std::vector<std::string>& lists,
                                            const Request& request) {
  ISAPROBE_ASSIGN_OR_RETURN(const std::vector<Gpu> named, NamedGpus(lists, request));
  if (named.empty()) return session.VisibleGpus();
  std::vector<Gpu> gpus;
  for (const Gpu& gpu : named) AddOnce(gpus, gpu);
  return gpus;
}

absl::StatusOr<std::vector<Plan>> PlanFewest(Session& session,
                                             const std::vector<std::string>& lists,
                                             const Request& request) {
  ISAPROBE_ASSIGN_OR_RETURN(std::vector<Gpu> gpus, ChosenGpus(session, lists, request));
  return FewestPlans(session, request).For(std::move(gpus), /*visible=*/lists.empty());
}

}  // namespace isaprobe::internal
