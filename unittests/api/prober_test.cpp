#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <optional>
#include <thread>

#include "absl/algorithm/container.h"
#include "absl/time/time.h"
#include "gtest/gtest-spi.h"
#include "isaprobe/testing.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

TEST(Prober, SixtyFourThreadsCauseOneProbePerBinary) {
  const Scratch scratch;
  const std::string log = scratch.Path("log");
  scratch.FakePtxas("a/bin/ptxas", "echo $1 >>" + log);
  ASSERT_EQ(symlink("../a/bin", scratch.Path("b/bin").c_str()), 0);
  const Prober prober(scratch.Isolated({"a", "b"}));
  std::atomic<int> plans = 0;
  std::vector<std::thread> threads;
  threads.reserve(64);
  for (int i = 0; i < 64; ++i) {
    threads.emplace_back([&, i] {
      plans +=
          prober.PlanFor(i % 2 == 0 ? "sm_90" : "sm_140").ok() && prober.Snapshot().ok() ? 1 : 0;
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(plans, 64);
  EXPECT_THAT(
      SplitList(*ReadFile(log)),
      ::testing::UnorderedElementsAre("--version", "--list-arch", "--help", "--list-version"));
}

TEST(Prober, AsksNoMoreThanTheRequestNeeds) {
  const Scratch scratch;
  scratch.FakePtxas("good/bin/ptxas");
  scratch.Script("later/bin/ptxas", "touch " + scratch.Path("asked"));
  const Prober prober(scratch.Isolated({"good", "later"}));
  EXPECT_TRUE(prober.PlanFor("sm_90").ok());
  EXPECT_FALSE(Stat(scratch.Path("asked")).Exists());
  EXPECT_FALSE(prober.PlanFor("sm_70").ok());
  EXPECT_TRUE(Stat(scratch.Path("asked")).Exists());
}

TEST(Prober, RefreshSeesChangesAndKeepsOldAnswersValid) {
  const Scratch scratch;
  Prober prober(scratch.Isolated({"cuda"}));
  const absl::StatusOr<Plan>& before = prober.PlanFor("sm_90");
  scratch.FakePtxas("cuda/bin/ptxas");
  EXPECT_EQ(&prober.PlanFor("sm_90"), &before);
  prober.Refresh();
  const absl::StatusOr<Plan>& after = prober.PlanFor("sm_90");
  EXPECT_TRUE(after.ok());
  EXPECT_EQ(RefusalOf(before.status()).code, "no-assembler");

  std::atomic<bool> done = false;
  std::thread reader([&] {
    while (!done) ASSERT_EQ(&prober.PlanFor("sm_90"), &after);
  });
  for (int i = 0; i < 5; ++i) prober.Refresh();
  done = true;
  reader.join();
}

TEST(Prober, APassingFailureIsNotRememberedForEver) {
  const Scratch scratch;
  scratch.FakePtxas("cuda/bin/ptxas",
                    "mkdir " + scratch.Path("once") + " 2>/dev/null && kill -KILL $$");
  const Prober prober(scratch.Isolated({"cuda"}));
  EXPECT_TRUE(absl::IsUnavailable(prober.PlanFor("sm_90").status()));
  for (int i = 0; i < 3000 && !prober.PlanFor("sm_90").ok(); ++i) usleep(10000);
  EXPECT_TRUE(prober.PlanFor("sm_90").ok());
}

TEST(Prober, NoBrokenCandidateHidesAGoodOne) {
  const Scratch scratch;
  const LeakCheck leaks;
  scratch.Script("hangs/bin/ptxas", "trap '' TERM; sleep 9999");
  scratch.Script("mute/bin/ptxas", "exec >&- 2>&-; sleep 9999");
  scratch.Script("floods/bin/ptxas", "yes");
  scratch.Script("crashes/bin/ptxas", "kill -SEGV $$");
  scratch.Script("binary/bin/ptxas", R"(printf '\0\377\033]0;x\007')");
  scratch.Script("absurd/bin/ptxas",
                 "echo release 99999999999999999999.9, V99999999999999999999.9.9");
  scratch.FakePtxas("half/bin/ptxas", "[ $1 = --version ] || exit 1");
  scratch.Write("plain/bin/ptxas", "");
  mkfifo(scratch.Path("fifo/bin/ptxas").c_str(), 0755);
  ASSERT_EQ(symlink("ptxas", scratch.Path("loop/bin/ptxas").c_str()), 0);
  ASSERT_EQ(symlink("nowhere", scratch.Path("dangling/bin/ptxas").c_str()), 0);
  const std::string good = scratch.FakePtxas("good\xFF/bin/ptxas", "sleep 9999 &");
  mkfifo(scratch.Path("good\xFF/nvvm/libdevice/libdevice.10.bc").c_str(), 0644);
  Options options = scratch.Isolated({"floods", "hangs", "mute", "crashes", "binary", "absurd",
                                      "half", "plain", "fifo", "loop", "dangling", "good\xFF"});
  options.timeout = absl::Seconds(2);

  const Prober prober(options);
  const absl::StatusOr<Plan>& plan = prober.PlanFor("sm_90");
  ASSERT_EQ(AssemblerIn(plan).path, good);
  EXPECT_EQ(absl::c_count(NoteCodes(*plan), "candidate-broken"), 12);
  for (const Note& note : plan->notes) EXPECT_EQ(Printable(note.message), note.message);
}

TEST(Prober, AnExplicitChoiceNeverFallsBack) {
  const Scratch scratch;
  scratch.FakePtxas("cuda/bin/ptxas");
  Options options = scratch.Isolated({"cuda"});
  options.driver = Version{14, 2};
  options.environment = {{{"ISA_PROBE_PTXAS", scratch.Path("missing")}}};
  const Note refusal = RefusalOf(Prober(options).PlanFor("sm_90").status());
  EXPECT_EQ(refusal.message, scratch.Path("missing") + " does not exist");
  EXPECT_THAT(refusal.remedy, HasSubstr("ISA_PROBE_PTXAS"));
}

TEST(Prober, TakesTheEmbeddersFacts) {
  const Scratch scratch;
  Options options = scratch.Isolated();
  options.llvm_release = 22;
  options.gpus = {{"9.0", "gfx942"}};
  options.nvptxcompiler = LinkedAssembler{{12, 4}, std::nullopt, {}};
  const Prober prober(options);
  EXPECT_EQ(prober.Devices()->size(), 2);
  EXPECT_EQ(NvidiaOf(prober.PlanFor("")).route, Route::kNvPtxCompiler);
  EXPECT_EQ(prober.PlanFor("")->llvm.features, "+ptx84");
  EXPECT_EQ(prober.PlanFor("")->sources.at("assembler"), "supplied");
  options.nvptxcompiler = LinkedAssembler{{15, 0}, Version{11, 0}, {"sm_150"}};
  EXPECT_EQ(NvidiaOf(Prober(options).PlanFor("sm_150")).arch, "sm_150");
}

TEST(Prober, WithASnapshotTheLinkedLlvmStillCounts) {
  NEED_BACK_END(kHasNvptx && kHasAmdgpu);
  const Scratch scratch;
  Options options = scratch.Isolated();
  options.snapshot =
      scratch.Write("snapshot", *Prober(testing::Machine("sm_90").Cuda(12, 4).Llvm(14)).Snapshot());
  EXPECT_EQ(Prober(options).PlanFor("")->llvm.cpu, "sm_90a");
  options.llvm_release = 14;
  EXPECT_EQ(Prober(options).PlanFor("")->llvm.cpu, "sm_86");
}

TEST(TestingHelpers, SayWhyATestCannotRun) {
  const Prober prober(testing::Machine("sm_120").Cuda(12, 8).Llvm(19));
  EXPECT_TRUE(testing::HasFeature(prober.PlanFor(""), "tma"));
  EXPECT_THAT(prober.PlanFor("")->bitcode, IsEmpty());
  EXPECT_STREQ(testing::HasFeature(prober.PlanFor(""), "fp4").message(),
               "the plan for sm_120 (sm_90) lacks fp4");
  EXPECT_STREQ(testing::HasPtxIsa(prober.PlanFor(""), {8, 7}).message(),
               "the plan for sm_120 has PTX 8.5, not 8.7");
}

TEST(TestingHelpers, StandInForAmdBitcode) {
  const Prober prober(testing::Machine("gfx942:xnack-").Llvm(19).Rocm(6, 2).MadeUpDeviceLibs());
  EXPECT_TRUE(testing::HasFeature(prober.PlanFor(""), "bitcode"));
  EXPECT_EQ(prober.PlanFor("")->amd->code_object_version, 5);
  const Prober too_new(testing::Machine("gfx942").Llvm(19).MadeUpDeviceLibs(22));
  EXPECT_EQ(RefusalOf(too_new.PlanFor("").status()).code, "bitcode-too-new");
}

TEST(TestingHelpers, AMistakeFailsRatherThanSkips) {
  NEED_BACK_END(kHasNvptx);
  const Prober prober(testing::Machine("sm_90").Cuda(12, 8));
  EXPECT_TRUE(testing::HasFeature(prober.PlanFor(""), " WGMMA"));
  EXPECT_FALSE(testing::HasFeature(prober.PlanFor(""), "bitcode"));
  EXPECT_FALSE(testing::HasFeature(prober.PlanFor("sm_200"), "xf32"));
  EXPECT_NONFATAL_FAILURE(testing::HasFeature(prober.PlanFor(""), "wgmaa"), "Did you mean wgmma?");
  const Prober unrecorded(testing::Machine("sm_90").Cuda(12, 7));
  EXPECT_NONFATAL_FAILURE(testing::HasFeature(unrecorded.PlanFor(""), "tma"), "not a recorded");
  EXPECT_NONFATAL_FAILURE(testing::HasPtxIsa(unrecorded.PlanFor(""), {8, 0}), "not a recorded");
}

}  // namespace

}  // namespace isaprobe::internal
