// What the commands select from an evaluation.

#include <vector>

#include "isaprobe/doctor.h"
#include "isaprobe/prober.h"
#include "lib/doctor/commands/common/describe.h"
#include "lib/doctor/commands/diagnosis/faults.h"
#include "lib/doctor/commands/fleet/groups.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "unittests/doctor/records.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

TEST(Commands, TheReportHasEachFailureAndThePackagesTheirEvidence) {
  const JudgedMachine result = JudgeMachine(
      MachineWith(EnvironmentWith({PackageWithKernels("a", {90}), PackageWithKernels("b", {80})})));
  const std::vector<Fault> faults = FaultsOf(result);
  ASSERT_EQ(faults.size(), 1);
  EXPECT_EQ(faults[0].package, "b");
  EXPECT_FALSE(faults[0].finding.remedy.empty());
  const std::vector<doctor::JudgedPackage> packages = DescribePackages(result, Audience::kShell);
  EXPECT_THAT(packages[0].verdicts[0].evidence, ::testing::Contains("_C.so: it has sm_90 code"));
  EXPECT_THAT(packages[1].verdicts[0].evidence, IsEmpty());
  EXPECT_EQ(FactsOf(result).at("kernels"), "a for sm_90, b for sm_80");
}

}  // namespace

}  // namespace isaprobe::internal
