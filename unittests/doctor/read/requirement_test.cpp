// Python's requirements.

#include "lib/doctor/read/records/requirement.h"

#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

TEST(Requirement, ReadsExtrasRangesAndConditions) {
  const Requirement need = Requirement::Parse(
                               "Cuda_Toolkit[a,b] (>=13.0, <14) ; python_version < '3.12' and "
                               "(extra == 'X_y' or os_name == 'nt')")
                               .value_or(Requirement{});
  EXPECT_EQ(need.Spec(), "cuda-toolkit>=13.0,<14");
  EXPECT_THAT(need.extras, ElementsAre("a", "b"));
  EXPECT_TRUE(need.Accepts("13.1+local"));
  EXPECT_FALSE(need.Accepts("14.0"));
  EXPECT_TRUE(need.AppliesTo({Version{3, 9}, "x86_64", "x-y"}));
  EXPECT_FALSE(need.AppliesTo({Version{3, 12}, "x86_64", "x-y"}));
  EXPECT_FALSE(need.AppliesTo({Version{3, 9}, "x86_64"}));
}

}  // namespace

}  // namespace isaprobe::internal
