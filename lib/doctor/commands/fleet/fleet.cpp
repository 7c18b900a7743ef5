#include "lib/doctor/commands/fleet/fleet.h"

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/doctor.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/session/session.h"
#include "lib/core/support/status_macros.h"
#include "lib/doctor/commands/fleet/changes.h"
#include "lib/doctor/commands/fleet/groups.h"
#include "lib/doctor/read/machines/machines.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/snapshots/nodes.h"

namespace isaprobe::internal {

absl::StatusOr<doctor::Fleet> SummarizeFleet(Session& session, const doctor::FleetInput& input) {
  NodeGroups fleet;
  const auto add = [&](std::string node, Machine machine) {
    ApplyOptions(session, machine);
    fleet.Add(std::move(node), std::move(machine));
  };
  ISAPROBE_ASSIGN_OR_RETURN(const std::vector<Finding> notes, ForEachNodeThereIs(input, add));
  doctor::Fleet summary = fleet.Summarize(session.audience());
  for (const Finding& note : notes) summary.notes.push_back(Worded(note, session.audience()));
  return summary;
}

absl::StatusOr<doctor::SnapshotDiff> DiffSnapshots(Session& session,
                                                   const doctor::FleetInput& input) {
  std::vector<std::pair<std::string, Machine>> pair;
  std::size_t count = 0;
  ISAPROBE_RETURN_IF_ERROR(ForEachSnapshot(input, [&](std::string name, Machine machine) {
    ApplyOptions(session, machine);
    if (++count <= 2) pair.emplace_back(std::move(name), std::move(machine));
  }));
  if (count != 2) {
    return Refusal(Code::kBadUsage, absl::StrCat("diff compares two snapshots, not ", count),
                   "Name two, or compare many as a fleet");
  }
  return doctor::SnapshotDiff{pair[0].first, pair[1].first,
                              ChangesBetween(pair[0].second, pair[1].second)};
}

}  // namespace isaprobe::internal
