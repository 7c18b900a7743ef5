#include "absl/strings/str_join.h"
#include "lib/core/vendors/build.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

std::string Fewest(const Inventory& machine, const std::string& gpus, const Request& request = {}) {
  const absl::StatusOr<std::vector<Plan>> plans = ProberOn(machine).PlanFewest({gpus}, request);
  if (!plans.ok()) return std::string(plans.status().message());
  return absl::StrJoin(*plans, " ", [](std::string* out, const Plan& plan) {
    *out += (plan.nvidia && plan.nvidia->route == Route::kJit ? "ptx:" : "") + TargetOf(plan);
  });
}

TEST(PlanFewest, SharesATargetWhereOneServesSeveral) {
  Inventory machine = MadeUpMachine(22, {{12, 9}});
  AddDeviceLibs(machine, "/rocm", 19, "90a 942 950 9-4-generic");
  EXPECT_EQ(Fewest(machine, "120,89,80,86,90,103,100,87"), "sm_80 sm_87 sm_90a sm_100f sm_120a");
  EXPECT_EQ(Fewest(machine, "86,89"), "sm_86");
  EXPECT_EQ(Fewest(machine, "90,90a"), "sm_90a");
  EXPECT_EQ(Fewest(machine, "100a,103"), "sm_100a sm_103a");
  EXPECT_EQ(Fewest(machine, "gfx942,gfx950,gfx90a:xnack-"), "gfx90a:xnack- gfx9-4-generic");
  EXPECT_EQ(Fewest(machine, "gfx90a:xnack+,gfx90a:xnack-"), "gfx90a");
  EXPECT_THAT(Fewest(machine, "80,110"), StartsWith("no plan for sm_110: "));
  EXPECT_THAT(NoteOn(ProberOn(machine).PlanFewest({"80,89"})->front(), "target-fallback").message,
              HasSubstr("Lost: fp8"));

  Request request;
  request.exact = true;
  EXPECT_EQ(Fewest(machine, "80,86,100,103", request), "sm_80 sm_86 sm_100a sm_103a");
  request = {};
  request.require = {"fp8"};
  EXPECT_EQ(Fewest(machine, "gfx942,gfx950", request), "gfx942 gfx950");
}

TEST(Portable, GivesPlainTargetsAndPtxForTheNewest) {
  Inventory machine = MadeUpMachine(22, {{12, 9}});
  AddDeviceLibs(machine, "/rocm", 19, "942");
  Request request;
  request.portable = true;
  EXPECT_EQ(Fewest(machine, "90", request), "sm_90");
  EXPECT_EQ(Fewest(machine, "100,90,103", request), "sm_90 sm_100 ptx:sm_103");
  EXPECT_EQ(Fewest(machine, "gfx942:xnack-", request), "gfx942");
  EXPECT_THAT(Fewest(machine, "90a", request), HasSubstr("Name sm_90, or drop --portable"));
  request.gpu = "compute_90";
  request.exact = true;
  EXPECT_EQ(NoteOn(PlanOn(machine, request), "target-fallback").code, "");
  EXPECT_NE(PlanOn(machine, request)->fingerprint, PlanOn(machine, "sm_90")->fingerprint);
  machine.driver.cuda = {12, 4};
  request.route = Route::kJit;
  EXPECT_EQ(PlanOn(machine, request)->llvm.cpu, "sm_90");
  request.require = {"wgmma"};
  EXPECT_THAT(PlanOn(machine, request).status().message(),
              HasSubstr("portable sm_90 code lacks wgmma"));
}

}  // namespace

}  // namespace isaprobe::internal
