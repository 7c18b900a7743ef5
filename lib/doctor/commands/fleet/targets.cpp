#include "lib/doctor/commands/fleet/targets.h"

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/doctor.h"
#include "isaprobe/plan.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/cover.h"
#include "lib/core/model/decision.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/support/containers.h"
#include "lib/core/vendors/negotiate.h"

namespace isaprobe::internal {
namespace {

// For each GPU, the kinds of node that have it.
using Holders = std::map<Gpu, std::vector<const Inventory*>>;

// Whether a node can build and load `target`. One with no assembler or bitcode
// is taken to get its binaries from elsewhere.
bool NodeServes(const Inventory& node, const Gpu& target) {
  Request request;
  if (target.gfx() != nullptr) {
    request.exact = true;
    request.use_bitcode = !node.device_libs.empty();
    return NegotiateAsIs(node, target, request).plan.ok();
  }
  request.route = Route::kCubin;
  Inventory elsewhere;
  const bool has_ptxas = absl::c_any_of(
      node.assemblers, [](const Assembler& a) { return a.Usable() && a.Is(kPtxas); });
  if (!has_ptxas) {
    elsewhere.llvm = node.llvm;
    elsewhere.driver = node.driver;
    elsewhere.assemblers = RecordedCudaReleases();
  }
  const Decision decision = NegotiateAsIs(has_ptxas ? node : elsewhere, target, request);
  return decision.plan.ok() && decision.arch->number == target.sm()->number;
}

std::vector<doctor::FleetTarget> CoverOf(const Holders& holders, const char* kind,
                                         std::vector<Finding>& notes) {
  std::vector<Gpu> gpus;
  std::vector<std::string> unserved;
  for (const auto& [gpu, nodes] : holders) {
    gpus.push_back(gpu);
    unserved.push_back(gpu.Name());
  }
  const auto on_every_node = [&](const Gpu& target, const Gpu& gpu) {
    return absl::c_all_of(holders.at(gpu),
                          [&](const Inventory* node) { return NodeServes(*node, target); });
  };
  std::vector<doctor::FleetTarget> cover;
  for (const Served& served : Cover(gpus, on_every_node)) {
    cover.push_back({served.target.Name(), kind, {}});
    for (const Gpu& gpu : served.gpus) cover.back().gpus.push_back(gpu.Name());
    unserved = Without(unserved, cover.back().gpus);
  }
  for (const std::string& gpu : unserved) {
    notes.push_back(
        {Code::kFleetUnserved,
         absl::StrCat("no one binary can be built and loaded on every node that has ", gpu),
         {"See ", Use{Control::kReport}, " with each of those nodes' snapshots as ",
          Use{Control::kSnapshot}}});
  }
  return cover;
}

// PTX for the oldest GPU, which every driver can compile.
doctor::FleetTarget CommonPtx(const Holders& holders) {
  doctor::FleetTarget target{"", "ptx", {}};
  std::vector<SmTarget> gpus;
  for (const auto& [gpu, nodes] : holders) {
    target.gpus.push_back(gpu.Name());
    gpus.push_back(gpu.sm()->With(SmSuffix::kBase));
  }

  for (const SmTarget candidate : KnownSmTargets()) {
    bool fits = candidate.suffix == SmSuffix::kBase &&
                absl::c_all_of(gpus, [&](SmTarget gpu) { return AssemblesFor(candidate, gpu); });
    for (const auto& holder : holders) {
      Request jit;
      jit.route = Route::kJit;
      fits = fits && absl::c_all_of(holder.second, [&](const Inventory* node) {
               return Contains(node->llvm.sm, candidate) &&
                      (!node->driver.cuda || NegotiateAsIs(*node, holder.first, jit).plan.ok());
             });
    }
    if (fits) target.target = candidate.Name();
  }
  return target;
}

}  // namespace

std::vector<Finding> ChooseFleetTargets(const std::vector<const Inventory*>& kinds,
                                        doctor::Fleet& summary) {
  std::vector<Finding> notes;
  Holders nvidia;
  Holders amd;
  for (const Inventory* kind : kinds) {
    std::set<Gpu> gpus;
    for (const VisibleGpu& device : kind->devices.visible) gpus.insert(device.gpu);
    for (const Gpu& gpu : gpus) {
      (gpu.vendor() == Vendor::kNvidia ? nvidia : amd)[gpu].push_back(kind);
    }
  }
  for (const Holders* holders : {&nvidia, &amd}) {
    if (holders->empty()) continue;
    const std::vector<doctor::FleetTarget> cover =
        CoverOf(*holders, holders == &nvidia ? "cubin" : "code-object", notes);
    summary.cover.insert(summary.cover.end(), cover.begin(), cover.end());
    doctor::FleetTarget common;
    if (cover.size() == 1 && cover[0].gpus.size() == holders->size()) {
      common = cover[0];
    } else if (holders == &nvidia) {
      common = CommonPtx(nvidia);
    }
    if (!common.target.empty()) {
      summary.common.push_back(std::move(common));
    } else {
      notes.push_back({Code::kFleetNoCommonTarget,
                       absl::StrCat("no single target serves every ",
                                    holders == &nvidia ? "NVIDIA" : "AMD", " GPU"),
                       "Build each target of the smallest set"});
    }
  }
  return notes;
}

}  // namespace isaprobe::internal
