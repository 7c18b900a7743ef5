// The frameworks' rules, on facts alone.

#include "lib/frameworks/frameworks.h"

#include "lib/frameworks/rules.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

TEST(Frameworks, EachIsFoundByItsNamesAndPackages) {
  for (const Rules* rules : AllRules()) EXPECT_EQ(RulesNamed(rules->name).value_or(nullptr), rules);
  EXPECT_STREQ(RulesNamed(" PyTorch").value()->name, "torch");
  EXPECT_STREQ(RulesOfPackage("jax-cuda13-pjrt")->name, "jax");
  EXPECT_EQ(RulesOfPackage("torchvision"), nullptr);
}

TEST(Frameworks, AFailureComesWithABuildThatTheDriverRuns) {
  Inventory inventory = MadeUpMachine(22);
  inventory.host.machine = "x86_64";
  inventory.driver = {Driver::Kind::kInstalled, Version{12, 8}, "", "", "", ""};
  Framework torch{"torch", "torch", "2.11.0", ""};
  torch.runtime = Version{13, 0};
  const Verdict verdict = JudgeFramework(inventory, torch, Gpu(SmTarget{90}));
  ASSERT_EQ(verdict.outcome(), Outcome::kFails);
  EXPECT_THAT(verdict.failures[0].remedy.WordedFor(Audience::kShell), HasSubstr("cu128"));
}

TEST(Frameworks, OneThatOnlyANewerReleaseKnowsIsUnknown) {
  EXPECT_EQ(
      JudgeFramework(MadeUpMachine(22), {"future", "future", "1", ""}, Gpu(SmTarget{90})).outcome(),
      Outcome::kUnknown);
}

}  // namespace

}  // namespace isaprobe::internal
