// Fixes, from records alone.

#include "lib/doctor/advise/advise.h"

#include <string>

#include "isaprobe/prober.h"
#include "isaprobe/version.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/sm_target.h"
#include "lib/doctor/judge/evaluate/evaluate.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"
#include "unittests/doctor/records.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

TEST(Advise, AFrameworkMovesToABuildThatEveryMachineRunsWithItsExtensions) {
  Framework torch = FrameworkFor("torch", Vendor::kNvidia);
  torch.runtime = Version{13, 0};
  Package package = PackageWithKernels("torch", {90}, 13);
  package.installer = "uv";
  const Machine hopper = MachineWith(
      EnvironmentWith({package, Requiring({"torchvision", "0.26"}, {"torch==1.0"})}, {torch}));
  Machine pascal = hopper;
  pascal.gpus = {Gpu(SmTarget{60})};
  Evaluation evaluation = *Evaluate({hopper, pascal}, {});
  Advise(evaluation);
  const std::string fix =
      evaluation[0].judged[0].on[0].verdict.failures[0].remedy.WordedFor(Audience::kShell);
  EXPECT_THAT(fix, HasSubstr("uv pip install"));
  EXPECT_THAT(fix, HasSubstr("torch==2.6.0 torchvision==0.21.0"));
}

}  // namespace

}  // namespace isaprobe::internal
