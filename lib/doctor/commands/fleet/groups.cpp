#include "lib/doctor/commands/fleet/groups.h"

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "isaprobe/doctor.h"
#include "isaprobe/plan.h"
#include "isaprobe/prober.h"
#include "isaprobe/version.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/strings.h"
#include "lib/doctor/commands/common/describe.h"
#include "lib/doctor/commands/fleet/targets.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/image.h"
#include "lib/doctor/read/records/known_frameworks.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/picked_tool.h"
#include "lib/doctor/read/snapshots/identity.h"

namespace isaprobe::internal {
namespace {

std::string OrNone(const std::vector<std::string>& items) {
  return items.empty() ? "none" : absl::StrJoin(items, ", ");
}

std::string OrUnknown(const std::optional<Version>& version) {
  return version ? version->ToString() : "unknown";
}

// In search order, which can decide a tie. Paths do not change a plan.
template <typename T, typename Describe>
std::string ListOf(const std::vector<T>& candidates, Describe describe) {
  std::vector<std::string> items;
  for (const T& candidate : candidates) {
    AddOnce(items, candidate.Usable() ? describe(candidate) : "broken");
  }
  return OrNone(items);
}

std::string AdvisoriesOf(const Inventory& inventory) {
  std::vector<std::string> items;
  items.reserve(inventory.site_advisories.size());
  for (const Advisory& advisory : inventory.site_advisories) {
    items.push_back(absl::StrCat(
        NameOf(advisory.severity), " ", advisory.tool, " from ", advisory.first.ToString(),
        advisory.fixed ? " until " + advisory.fixed->ToString() : "", " on sm ", advisory.min_sm,
        "-", advisory.max_sm, advisory.llvm > 0 ? absl::StrCat(" with LLVM ", advisory.llvm) : ""));
  }
  absl::c_sort(items);
  return OrNone(items);
}

// All that its verdicts rest on, but for paths.
std::string FrameworkFact(const JudgedMachine& result, const char* name) {
  if (result.machine.environment->known == Environment::Known::kNothing) return "unknown";
  std::vector<std::string> items;
  for (const Judged& judged : result.judged) {
    if (judged.framework == nullptr || judged.name() != name) continue;
    const Framework& framework = *judged.framework;
    items.push_back(framework.version);
    if (framework.cpu_only) items.emplace_back("no GPU support");
    if (framework.runtime) {
      items.push_back((framework.vendor == Vendor::kAmd ? "ROCm " : "CUDA ") +
                      framework.runtime->ToString());
    }
    for (const PickedTool& tool : framework.tools) {
      AddOnce(items, tool.Usable() ? absl::StrCat(tool.kind, " ", tool.version.ToString(),
                                                  tool.steered ? " from " + tool.variable : "")
                                   : "no " + tool.kind);
    }
    std::vector<std::string> kernels;
    for (const Image& image : framework.kernels) AddOnce(kernels, image.TargetName());
    if (!kernels.empty()) items.push_back(absl::StrJoin(kernels, " "));
    for (const Finding& fault : judged.anywhere.failures) AddOnce(items, NameOf(fault.code));
  }
  return OrNone(items);
}

// One release of a package may be built for different GPUs.
std::string KernelsFact(const Environment& environment) {
  std::vector<std::string> items;
  for (const Package& package : environment.packages) {
    std::set<std::string> targets;
    for (const Library& file : package.libraries) {
      for (const auto& [container, count] : file.containers) {
        for (const Image& image : container) targets.insert(image.TargetName());
      }
    }
    if (!targets.empty()) items.push_back(package.name + " for " + absl::StrJoin(targets, " "));
  }
  return OrNone(items);
}

// Those through which the frameworks choose their tools.
std::string SteeringVariables(const Inventory& inventory) {
  std::vector<std::string> items;
  for (const auto& [name, value] : inventory.variables) {
    const std::string& variable = name;
    if (absl::c_any_of(KnownFrameworks(), [&](const KnownFramework& known) {
          return MatchesAny(variable, known.variables);
        })) {
      items.push_back(absl::StrCat(name, "=", value));
    }
  }
  return OrNone(items);
}

}  // namespace

std::map<std::string, std::string> FactsOf(const JudgedMachine& result) {
  const Inventory& inventory = result.machine.inventory;
  const Environment& environment = *result.machine.environment;
  std::map<std::string, int> counts;
  std::vector<std::string> models;
  for (const Device& device : inventory.devices.AsDevices()) {
    if (!device.name.empty()) AddOnce(models, device.name);
    ++counts[device.gpu == device.physical ? device.gpu
                                           : absl::StrCat(device.physical, " as ", device.gpu)];
  }
  absl::c_sort(models);
  std::vector<std::string> gpus;
  gpus.reserve(counts.size() + 1);
  for (const auto& [gpu, count] : counts) gpus.push_back(absl::StrCat(count, " x ", gpu));
  if (!inventory.devices.failures.empty()) gpus.emplace_back("could not look");
  std::vector<std::string> wheels;
  wheels.reserve(environment.jax_wheels.size());
  for (const Package& wheel : environment.jax_wheels) {
    wheels.push_back(absl::StrCat(wheel.name, " ", wheel.version));
  }

  const Driver& driver = inventory.driver;
  const auto version = [](const Program& program) { return program.version.ToString(); };
  const auto label = [](const Program& program) { return program.Label(); };
  std::map<std::string, std::string> facts = {
      {"gpus", OrNone(gpus)},
      {"models", OrNone(models)},
      {"driver",
       absl::StrJoin(SplitList(absl::StrCat(
                         driver.cuda ? driver.cuda->ToString() : "", " ", driver.release, " ",
                         driver.kind == Driver::Kind::kInstalled ? "" : NameOf(driver.kind))),
                     " ")},
      {"rocm", OrUnknown(inventory.rocm.version)},
      {"llvm", absl::StrCat(inventory.llvm.version.ToString(),
                            inventory.llvm.revision.empty() ? "" : " ", inventory.llvm.revision,
                            inventory.llvm.build.empty() ? "" : " build ", inventory.llvm.build)},
      {"assemblers", ListOf(inventory.assemblers, label)},
      {"tools", ListOf(inventory.other_tools, label)},
      {"nvlink", ListOf(inventory.nvlinks, version)},
      {"libdevice",
       ListOf(inventory.libdevices, [](const Libdevice& file) { return file.digest; })},
      {"device_libs",
       ListOf(inventory.device_libs, [](const DeviceLibs& libs) { return libs.digest; })},
      {"lld", ListOf(inventory.llds, version)},
      {"glibc", OrUnknown(inventory.host.glibc)},
      {"machine", inventory.host.machine.empty() ? "unknown" : inventory.host.machine},
      {"python", OrUnknown(inventory.host.python)},
      {"wheels", OrNone(wheels)},
      {"advisories", AdvisoriesOf(inventory)},
      {"variables", SteeringVariables(inventory)},
  };
  std::vector<std::string> packages;
  for (const Judged& judged : result.judged) {
    if (judged.framework != nullptr) continue;
    packages.push_back(judged.Label() + (judged.anywhere.failures.empty() ? "" : " (fails)"));
  }
  absl::c_sort(packages);
  facts["kernels"] = KernelsFact(environment);
  facts["packages"] =
      environment.known >= Environment::Known::kConclusions ? OrNone(packages) : "unknown";
  for (const KnownFramework& known : KnownFrameworks()) {
    facts[known.name] = FrameworkFact(result, known.name);
  }
  return facts;
}

void NodeGroups::Add(std::string node, Machine machine) {
  // A variable that steers a framework is shown even where it changes nothing.
  Kind& kind = kinds_[IdentityOf(machine) + SteeringVariables(machine.inventory)];
  if (kind.nodes.empty()) {
    kind.result = JudgeMachine(std::move(machine));
    kind.facts = FactsOf(kind.result);
    kind.first_seen = nodes_;
  }
  kind.nodes.push_back(std::move(node));
  ++nodes_;
}

doctor::Fleet NodeGroups::Summarize(Audience audience) const {
  using Entry = decltype(kinds_)::value_type;
  std::vector<const Entry*> order;
  order.reserve(kinds_.size());
  for (const Entry& entry : kinds_) order.push_back(&entry);
  absl::c_sort(order, [](const Entry* a, const Entry* b) {
    return std::pair(b->second.nodes.size(), a->second.first_seen) <
           std::pair(a->second.nodes.size(), b->second.first_seen);
  });

  doctor::Fleet summary;
  summary.node_count = nodes_;
  std::vector<const Inventory*> inventories;
  for (const Entry* entry : order) {
    doctor::FleetGroup& group = summary.groups.emplace_back(
        doctor::FleetGroup{entry->second.nodes, entry->second.facts, {}, {}});
    group.frameworks = DescribeFrameworks(entry->second.result, audience);
    for (const auto& [key, value] : group.facts) {
      if (value != order.front()->second.facts.at(key)) group.differences.push_back(key);
    }
    if (group.differences.empty() && entry != order.front()) {
      group.facts["other"] = "details that only the snapshots show";
      group.differences.emplace_back("other");
    }
    inventories.push_back(&entry->second.result.machine.inventory);
  }
  summary.notes = Worded(ChooseFleetTargets(inventories, summary), audience);
  return summary;
}

}  // namespace isaprobe::internal
