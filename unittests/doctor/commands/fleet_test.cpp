#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "isaprobe/doctor.h"
#include "lib/core/model/gpu.h"
#include "lib/core/snapshot/snapshot.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

std::string Node(const std::string& name, const std::string& gpu, Version cuda = {12, 9}) {
  Inventory inventory = MadeUpMachine(22, {cuda});
  inventory.host.name = name;
  inventory.devices.visible = {{ParseGpu(gpu).value(), gpu, ""}};
  return WriteSnapshot(inventory);
}

doctor::Fleet FleetOf(std::vector<std::string> snapshots) {
  return doctor::SummarizeFleet(ProberOn(MadeUpMachine(22)), {{}, std::move(snapshots)}).value();
}

std::string Brief(const std::vector<doctor::FleetTarget>& targets) {
  return absl::StrJoin(targets, ", ", [](std::string* out, const doctor::FleetTarget& target) {
    absl::StrAppend(out, target.target, " ", target.kind);
  });
}

TEST(Fleet, GroupsAlikeNodesAndNamesWhatDiffers) {
  const doctor::Fleet fleet =
      FleetOf({Node("odd", "sm_90", {12, 6}), Node("a", "sm_90"), Node("b", "sm_90")});
  ASSERT_EQ(fleet.groups.size(), 2);
  EXPECT_THAT(fleet.groups[0].nodes, ElementsAre("a", "b"));
  EXPECT_THAT(fleet.groups[1].differences, ElementsAre("assemblers"));
  EXPECT_EQ(Brief(fleet.common), "sm_90a cubin");
}

TEST(Fleet, TheFewestBinariesServeAll) {
  const doctor::Fleet fleet =
      FleetOf({Node("a", "sm_80"), Node("b", "sm_89"), Node("c", "sm_100"), Node("d", "sm_103"),
               Node("e", "gfx942"), Node("f", "gfx950")});
  EXPECT_EQ(Brief(fleet.cover), "sm_100f cubin, sm_80 cubin, gfx9-4-generic code-object");
  EXPECT_EQ(Brief(fleet.common), "sm_80 ptx, gfx9-4-generic code-object");
}

TEST(Fleet, ANodeThatNothingServesIsNamed) {
  const doctor::Fleet fleet = FleetOf({Node("a", "sm_90"), Node("b", "sm_70", {13, 0})});
  EXPECT_EQ(Brief(fleet.cover), "sm_90a cubin");
  EXPECT_EQ(fleet.notes.at(0).code, "fleet-unserved");
  EXPECT_THAT(fleet.notes.at(0).message, HasSubstr("sm_70"));
}

}  // namespace
}  // namespace isaprobe::internal
