// A failure that may pass must never become a fact.

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <functional>
#include <set>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "lib/core/model/request_key.h"
#include "lib/core/support/strings.h"
#include "lib/core/system/files.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

// Whether `holds` comes true once a Prober has had time to look again.
bool Eventually(const std::function<bool()>& holds) {
  for (int i = 0; i < 3000 && !holds(); ++i) usleep(10000);
  return holds();
}

TEST(PassingFault, NoFreeDescriptorIsNoEmptyFolder) {
  const Scratch scratch;
  scratch.FakePtxas("usr/local/cuda-14.2/bin/ptxas");
  const Prober prober(scratch.Isolated());
  rlimit usual = {};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit none = {0, usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  const absl::Status refusal = prober.PlanFor("sm_90").status();
  const absl::Status snapshot = prober.Snapshot().status();
  setrlimit(RLIMIT_NOFILE, &usual);
  EXPECT_TRUE(absl::IsUnavailable(refusal) && absl::IsUnavailable(snapshot)) << refusal << snapshot;
  EXPECT_THAT(RefusalOf(refusal).message, HasSubstr("Too many open files"));
  EXPECT_TRUE(Eventually([&] { return prober.PlanFor("sm_90").ok(); }));
}

TEST(PassingFault, APreferredPtxasGetsAnotherChance) {
  const Scratch scratch;
  std::vector<std::pair<Prober, std::string>> cases;
  scratch.FakePtxas("second/bin/ptxas");
  for (const char* failure : {"exit 127", "{ sh -c 'kill -KILL $$'; exit; }", "exit 1", "exit 0"}) {
    const std::string root = absl::StrCat("first", cases.size());
    const std::string ptxas = scratch.FakePtxas(
        root + "/bin/ptxas",
        absl::StrCat("mkdir ", scratch.Path(root), "/once 2>/dev/null && ", failure));
    cases.emplace_back(Prober(scratch.Isolated({root.c_str(), "second"})), ptxas);
    EXPECT_NE(AssemblerIn(cases.back().first.PlanFor("sm_90")).path, ptxas);
  }
  for (const auto& each : cases) {
    EXPECT_TRUE(Eventually([&] {
      return AssemblerIn(each.first.PlanFor("sm_90")).path == each.second;
    })) << each.second;
  }
}

TEST(PassingFault, AHungToolIsNotWaitedForTwice) {
  const Scratch scratch;
  const std::string log = scratch.Path("log");
  scratch.Script("hung/bin/ptxas",
                 "echo asked >>" + log + "; sleep 1; echo waited >>" + log + "; sleep 9999");
  scratch.FakePtxas("good/bin/ptxas");
  Options options = scratch.Isolated({"hung", "good"});
  options.timeout = absl::Seconds(3);
  const Prober prober(options);
  const absl::StatusOr<Plan>& first = prober.PlanFor("sm_90");
  EXPECT_THAT(NoteOn(first, "candidate-broken").remedy, StartsWith("Try again"));
  ASSERT_TRUE(Eventually(
      [&] { return &prober.PlanFor("sm_90") == &first && SplitList(*ReadFile(log)).size() > 2; }));
  EXPECT_THAT(SplitList(*ReadFile(log)), ElementsAre("asked", "waited", "asked"));
}

TEST(PassingFault, ACancelledThreadLeavesNoHalfKnownTool) {
  const Scratch scratch;
  const std::string started = scratch.Path("started");
  scratch.FakePtxas("cuda/bin/ptxas", "mkdir " + started + " 2>/dev/null && sleep 0.3");
  Prober prober(scratch.Isolated({"cuda"}));
  pthread_t thread = {};
  const auto ask = [](void* shared) -> void* {
    return static_cast<Prober*>(shared)->PlanFor("sm_90").ok() ? shared : nullptr;
  };
  ASSERT_EQ(pthread_create(&thread, nullptr, ask, &prober), 0);
  while (!Stat(started).Exists()) usleep(1000);
  pthread_cancel(thread);
  pthread_join(thread, nullptr);
  EXPECT_EQ(AssemblerIn(prober.PlanFor("sm_90")).version, (Version{14, 2, 7}));
}

TEST(Wrappers, ThatGoByTheirNameAreNotMerged) {
  NEED_REAL_TOOL(older, "cuda-11.8/bin/ptxas");
  NEED_REAL_TOOL(newer, "cuda-12.9/bin/ptxas");
  const Scratch scratch;
  const std::string wrapper =
      scratch.Script("ptxas", absl::StrCat("case $0 in */new/bin/*) exec ", newer,
                                           " \"$@\";; esac; exec ", older, " \"$@\""));
  ASSERT_EQ(symlink(wrapper.c_str(), scratch.Path("old/bin/ptxas").c_str()), 0);
  ASSERT_EQ(link(wrapper.c_str(), scratch.Path("new/bin/ptxas").c_str()), 0);
  EXPECT_EQ(AssemblerIn(Prober(scratch.Isolated({"old", "new"})).PlanFor("sm_90")).version,
            (Version{12, 9, 86}));
}

TEST(Cache, EachOfManyRequestsKeepsItsOwnAnswer) {
  const Prober prober = ProberOn(MadeUpMachine(22));
  std::vector<const absl::StatusOr<Plan>*> answers;
  std::set<std::size_t> hashes;
  for (int round = 0; round < 2; ++round) {
    for (int i = 0; i < 300; ++i) {
      Request request = RequestFor("no such GPU");
      request.min_ptx_isa = Version{i / 10, i % 10};
      hashes.insert(HashOf(request));
      if (round == 0) answers.push_back(&prober.PlanFor(request));
      ASSERT_EQ(&prober.PlanFor(request), answers[i]);
    }
  }
  EXPECT_EQ(hashes.size(), 300);
  EXPECT_EQ(std::set(answers.begin(), answers.end()).size(), 300);
}

}  // namespace
}  // namespace isaprobe::internal
