#include "isaprobe/launch.h"

#include <climits>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "isaprobe/testing.h"
#include "lib/core/model/amd_gpus.h"
#include "lib/core/model/limits.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

Plan PlanOf(const std::string& gpu) {
  return *Prober(testing::Machine(gpu).Cuda(13, 1).Llvm(22)).PlanFor("");
}

std::string Fit(const Plan& plan, const Kernel& kernel, Launch launch) {
  const absl::StatusOr<Occupancy> fit = FitLaunch(plan, kernel, launch);
  if (fit.ok()) return absl::StrCat(fit->blocks_per_sm, " by ", fit->limited_by);
  return RefusalOf(fit.status()).code + ": " + RefusalOf(fit.status()).message;
}

Kernel WithRegisters(int registers) {
  Kernel kernel;
  kernel.registers = registers;
  return kernel;
}

TEST(FitLaunch, NamesWhatLimitsTheBlocks) {
  const Plan h100 = PlanOf("H100");
  EXPECT_EQ(Fit(h100, WithRegisters(16), {256, 0}), "8 by warps");
  EXPECT_EQ(Fit(h100, WithRegisters(16), {32, 0}), "32 by blocks");
  EXPECT_EQ(Fit(h100, WithRegisters(128), {256, 0}), "2 by registers");
  EXPECT_EQ(Fit(h100, WithRegisters(16), {256, 100000}), "2 by shared-memory");
  Kernel kernel;
  kernel.barriers = 16;
  EXPECT_EQ(Fit(h100, kernel, {32, 0}), "4 by barriers");
}

TEST(FitLaunch, RefusesWithBothFigures) {
  const Plan plan = PlanOf("sm_120");
  EXPECT_EQ(Fit(plan, {}, {128, 106496}),
            "launch-does-not-fit: the kernel needs 106496 bytes of shared memory for a block, and "
            "sm_120 allows 101376");
  EXPECT_THAT(Fit(plan, {}, {1025, 0}),
              HasSubstr("1025 threads in a block, and sm_120 allows 1024"));
  EXPECT_THAT(Fit(plan, WithRegisters(72), {1024, 0}), HasSubstr("73728 registers for a block"));
  EXPECT_THAT(Fit(plan, WithRegisters(INT_MAX), {32, 0}), HasSubstr("allows 255"));
  Kernel large;
  large.shared_bytes = INT_MAX;
  EXPECT_THAT(Fit(plan, large, {32, INT_MAX}), HasSubstr("needs 4294966270 bytes"));
  EXPECT_THAT(Fit(plan, {}, {0, 0}), StartsWith("bad-option"));
  EXPECT_THAT(Fit(plan, {}, {32, -1}), StartsWith("bad-option"));
}

TEST(Limits, OfAnUnknownGpuAreNotANeighbours) {
  Plan plan = PlanOf("sm_120");
  plan.limits = NvidiaLimits(122, {122});
  for (const LimitField& field : LimitFields()) {
    EXPECT_FALSE((plan.limits.*field.member).has_value()) << field.name;
  }
  EXPECT_THAT(Fit(plan, {}, {32, 0}), StartsWith("limits-unknown"));
  EXPECT_FALSE(AmdLimits("gfx1299", "gfx12-generic", 32).shared_bytes_per_sm.has_value());
  EXPECT_FALSE(Least(plan.limits, PlanOf("sm_120").limits).max_warps_per_sm.has_value());
}

TEST(Limits, AreKnownForEveryGpuInOurTables) {
  for (const SmTarget target : KnownSmTargets()) {
    if (target.number < 35) continue;  // No ptxas that we plan with has these.
    EXPECT_TRUE(NvidiaLimits(target.number, target).shared_bytes_per_sm) << target.Name();
  }
  for (const AmdGpu& gpu : AmdGpus()) {
    const int wave = gpu.waves == Waves::k64 ? 64 : 32;
    EXPECT_TRUE(AmdLimits(gpu.processor, gpu.processor, wave).shared_bytes_per_sm) << gpu.processor;
  }
}

TEST(Limits, OfASharedPlanAreTheLeast) {
  const Prober prober(testing::Machine("sm_80").Cuda(13, 1).Llvm(22));
  const std::vector<Plan> plans = *prober.PlanFewest({"sm_80,sm_86,sm_89"});
  ASSERT_EQ(plans.size(), 1);
  EXPECT_EQ(plans[0].limits.shared_bytes_per_block, 99 * 1024);
  EXPECT_EQ(plans[0].limits.max_blocks_per_sm, 16);
  EXPECT_THAT(Fit(plans[0], {}, {128, 120000}), HasSubstr("sm_86 allows 101376"));
  EXPECT_EQ(Fit(plans[0], {}, {32, 0}), "16 by blocks");
}

TEST(Limits, SkipATest) {
  const absl::StatusOr<Plan> plan = PlanOf("sm_120");
  bool ran = false;
  [&] {
    ISAPROBE_SKIP_UNLESS_LIMIT(plan, shared_bytes_per_block, 99 * 1024);
    ran = true;
  }();
  EXPECT_TRUE(ran);
  const ::testing::AssertionResult more =
      testing::HasLimit(plan, &Limits::tensor_memory_columns, "tensor_memory_columns", 512);
  EXPECT_FALSE(more);
  EXPECT_STREQ(more.message(), "tensor_memory_columns is 0 on sm_120, and the test needs 512");
}

}  // namespace
}  // namespace isaprobe::internal
