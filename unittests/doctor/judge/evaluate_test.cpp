// The judges together, and what counts.

#include "lib/doctor/judge/evaluate/evaluate.h"

#include <optional>
#include <vector>

#include "isaprobe/version.h"
#include "lib/core/model/gpu.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"
#include "unittests/doctor/records.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

TEST(Verdict, NoObjectionIsNotYetAPass) {
  Verdict verdict;
  for (const Proof::Of subject : {Proof::Of::kFiles, Proof::Of::kLoading, Proof::Of::kCode}) {
    EXPECT_EQ(verdict.outcome(), Outcome::kUnknown);
    verdict.evidence.push_back({subject, "shown"});
  }
  EXPECT_EQ(verdict.outcome(), Outcome::kWorks);
}

TEST(Kernels, MustFitTheGpuAndTheDriver) {
  const auto on = [](const Package& package, const char* gpu, Version driver) {
    return Objections(MachineWith(EnvironmentWith({package}), gpu, driver));
  };
  EXPECT_THAT(on(PackageWithKernels("a", {80}), "sm_86", {12, 2}), IsEmpty());
  EXPECT_THAT(on(PackageWithKernels("a", {80}), "sm_90", {12, 2}), ElementsAre("no-kernels"));
  EXPECT_THAT(on(PackageWithKernels("a", {80}, 13), "sm_80", {12, 2}),
              ElementsAre("driver-too-old"));
  EXPECT_THAT(on(PackageWithKernels("a", {80}), "sm_87", {13, 0}), ElementsAre("no-kernels"));
  EXPECT_THAT(on(PackageWithKernels("a", {80}), "sm_87", {13, 2}), ElementsAre("not-examined?"));
}

TEST(Kernels, AVendorsWheelIsNotReportedBesideItsUser) {
  const Environment environment = EnvironmentWith(
      {PackageWithKernels("a", {90}, 13), PackageWithKernels("nvidia-cublas", {90}, 13)});
  EXPECT_THAT(Objections(MachineWith(environment)), ElementsAre("driver-too-old"));
}

TEST(Compilers, AFrameworkThatOnlyANewerReleaseKnowsIsUnknown) {
  EXPECT_THAT(
      Objections(MachineWith(EnvironmentWith({}, {FrameworkFor("future", Vendor::kNvidia)}))),
      ElementsAre("not-examined?"));
}

// Whether the first framework's verdict on the first GPU counts.
bool FirstCounts(const std::vector<Framework>& frameworks, const char* gpus, bool named = false,
                 const Asked& asked = {}) {
  Machine machine = MachineWith(EnvironmentWith({}, frameworks), gpus);
  machine.gpus_are_named = named;
  return Evaluate({machine}, asked).value()[0].judged[0].on[0].counts;
}

TEST(Evaluate, ABuildForTheCpuCountsUnlessAnotherFrameworkServesTheGpu) {
  const Framework jax = FrameworkFor("jax", std::nullopt);
  EXPECT_TRUE(FirstCounts({jax}, "sm_90"));
  EXPECT_FALSE(FirstCounts({jax, FrameworkFor("torch", Vendor::kNvidia)}, "sm_90"));
  EXPECT_TRUE(FirstCounts({jax, FrameworkFor("torch", Vendor::kAmd)}, "sm_90"));
  EXPECT_TRUE(FirstCounts({jax, FrameworkFor("torch", Vendor::kNvidia)}, "sm_90", false,
                          {{}, {}, {}, {"jax"}}));
}

TEST(Evaluate, OneMachinesOtherGpuDoesNotCountButANamedOneDoes) {
  const std::vector<Framework> torch = {FrameworkFor("torch", Vendor::kNvidia)};
  EXPECT_FALSE(FirstCounts(torch, "gfx1036,sm_90"));
  EXPECT_TRUE(FirstCounts(torch, "gfx1036"));
  EXPECT_TRUE(FirstCounts(torch, "gfx1036,sm_90", /*named=*/true));
}

}  // namespace

}  // namespace isaprobe::internal
