#include "lib/doctor/commands/fleet/changes.h"

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/doctor.h"
#include "isaprobe/plan.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/vendors/negotiate.h"
#include "lib/doctor/commands/common/describe.h"
#include "lib/doctor/commands/fleet/groups.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/snapshots/identity.h"

namespace isaprobe::internal {
namespace {

// Unlike nodes of a fleet, two states of one machine are also told apart by paths and variables.
std::map<std::string, std::string> DetailsOf(const Machine& machine) {
  const Inventory& inventory = machine.inventory;
  std::map<std::string, std::string> facts = FactsOf(JudgeMachine(machine));
  facts.erase("variables");
  const auto add = [&](const std::string& kind, const Candidate& candidate) {
    std::string& paths = facts[kind + " at"];
    absl::StrAppend(&paths, paths.empty() ? "" : ", ", candidate.path);
  };
  for (const ToolList list : kToolLists) {
    for (const Program& tool : inventory.Tools(list)) add(tool.kind->name, tool);
  }
  for (const Libdevice& file : inventory.libdevices) add("libdevice", file);
  for (const DeviceLibs& libs : inventory.device_libs) add("device_libs", libs);
  for (const auto& [name, value] : inventory.variables) facts["$" + name] = value;
  for (const VisibleGpu& device : inventory.devices.visible) {
    const auto [fact, is_new] = facts.try_emplace("plan " + device.gpu.Name());
    if (!is_new) continue;
    const absl::StatusOr<Plan> plan = NegotiateAsIs(inventory, device.gpu, {}).plan;
    fact->second = plan.ok() ? absl::StrCat(plan->llvm.cpu, " ", plan->llvm.features,
                                            ", fingerprint ", plan->fingerprint.substr(0, 8))
                             : absl::StrCat("refused: ", plan.status().message());
  }
  return facts;
}

}  // namespace

std::vector<doctor::SnapshotDiff::Change> ChangesBetween(const Machine& a, const Machine& b) {
  std::map<std::string, std::string> before = DetailsOf(a);
  std::map<std::string, std::string> after = DetailsOf(b);
  for (const auto& [fact, value] : after) before.emplace(fact, "none");
  std::vector<doctor::SnapshotDiff::Change> changes;
  for (const auto& [fact, value] : before) {
    const std::string& now = after.emplace(fact, "none").first->second;
    if (now != value) changes.push_back({fact, value, now});
  }
  if (changes.empty() && IdentityOf(a) != IdentityOf(b)) {
    changes.push_back({"other", "as the first snapshot has it", "different in some detail"});
  }
  return changes;
}

}  // namespace isaprobe::internal
