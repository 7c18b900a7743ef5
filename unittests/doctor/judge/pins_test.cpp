// The judge of pins.

#include "lib/doctor/judge/pins/pins.h"

#include <string>
#include <vector>

#include "isaprobe/prober.h"
#include "lib/core/model/finding.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/package.h"
#include "unittests/doctor/records.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

std::vector<Finding> FailuresOf(const std::string& name, const std::vector<Package>& packages) {
  Examinations examined;
  JudgePins(EnvironmentWith(packages), examined);
  return examined[name].verdict.failures;
}

TEST(Pins, AnExtensionMovesToSuitItsFramework) {
  const std::vector<Finding> failures = FailuresOf(
      "vision", {{"torch", "2.5.1+cu124"}, Requiring({"vision", "0.21"}, {"torch==2.6.0"})});
  ASSERT_EQ(failures.size(), 1);
  EXPECT_EQ(failures[0].remedy.WordedFor(Audience::kShell), "pip install torch==2.5.1 vision");
}

TEST(Pins, OnlyThoseThatApplyAndMatterFail) {
  EXPECT_THAT(FailuresOf("a", {Requiring({"a", "1"}, {"torchvision; os_name == 'nt'", "six",
                                                      "nvidia-cublas-cu12"})}),
              IsEmpty());
  EXPECT_EQ(FailuresOf("a", {Requiring({"a", "1"}, {"torchvision"})}).size(), 1);
}

TEST(Pins, JaxWheelsMustFitEachOtherAndTheDriver) {
  Environment environment = EnvironmentWith({});
  environment.jax_wheels = {{"jaxlib", "0.7.2"}, {"jax-cuda13-plugin", "0.7.1"}};
  EXPECT_THAT(Objections(MachineWith(environment)), ElementsAre("jax-version", "jax-cuda-major"));
}

}  // namespace

}  // namespace isaprobe::internal
