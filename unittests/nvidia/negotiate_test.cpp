
#include "lib/core/model/gpu.h"
#include "lib/core/model/origin.h"
#include "lib/core/model/request_key.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/snapshot/snapshot.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

// "sm_90a 8.5 sm_90a", or the refusal's code.
std::string Brief(const absl::StatusOr<Plan>& plan) {
  if (!plan.ok()) return RefusalOf(plan.status()).code;
  return plan->llvm.cpu + " " + NvidiaOf(plan).ptx_isa.ToString() + " " + NvidiaOf(plan).arch;
}

Inventory WithDriver(Inventory inventory, Version level) {
  inventory.driver.kind = Driver::Kind::kInstalled;
  inventory.driver.cuda = level;
  return inventory;
}

TEST(Nvidia, PtxIsTheNewestThatBothAccept) {
  const absl::StatusOr<Plan> old_ptxas = PlanOn(MadeUpMachine(22, {{12, 6}}), "sm_90");
  EXPECT_EQ(Brief(old_ptxas), "sm_90a 8.5 sm_90a");
  EXPECT_THAT(old_ptxas->limited_by, ElementsAre("ptxas"));
  const absl::StatusOr<Plan> new_ptxas = PlanOn(MadeUpMachine(22, {{13, 1}}), "sm_90");
  EXPECT_EQ(Brief(new_ptxas), "sm_90a 9.0 sm_90a");
  EXPECT_THAT(new_ptxas->limited_by, ElementsAre("llvm"));
  EXPECT_EQ(Brief(PlanOn(MadeUpMachine(22, {{11, 8}}), "sm_90")), "sm_90 7.8 sm_90");
}

TEST(Nvidia, SetsAreIntersected) {
  Inventory inventory = MadeUpMachine(14, {{11, 8}});
  inventory.assemblers[0].ptx = {{6, 0}, {6, 1}, {6, 2}};  // LLVM 14 has no 6.2.
  EXPECT_EQ(Brief(PlanOn(inventory, "sm_70")), "sm_70 6.1 sm_70");
}

TEST(Nvidia, TheGpuChoosesAmongInstalls) {
  const Inventory inventory = MadeUpMachine(22, {{12, 8}, {13, 0}});
  const Decision spark = DecisionOn(inventory, RequestFor("sm_121"));
  EXPECT_EQ(Brief(spark.plan), "sm_121a 9.0 sm_121a");
  EXPECT_THAT(spark.losers.at("/cuda-12.8").reason, HasSubstr("does not know sm_121a"));
  EXPECT_EQ(AssemblerIn(PlanOn(MadeUpMachine(22, {{13, 0}, {12, 8}}), "sm_70")).path, "/cuda-12.8");
}

TEST(Nvidia, AFallbackIsNotedAndExactRefusesIt) {
  const Inventory inventory = MadeUpMachine(22, {{12, 8}});
  const absl::StatusOr<Plan> plan = PlanOn(inventory, "sm_103");
  EXPECT_EQ(Brief(plan), "sm_100 8.7 sm_100");
  EXPECT_THAT(NoteOn(plan, "target-fallback").remedy, HasSubstr("CUDA 12.9 would give sm_103a"));
  Request exact = RequestFor("sm_103");
  exact.exact = true;
  EXPECT_EQ(Brief(PlanOn(inventory, exact)), "inexact");
  EXPECT_EQ(Brief(PlanOn(inventory, "sm_103a")), "inexact");
}

TEST(Nvidia, AnOldLlvmServesANewGpu) {
  const absl::StatusOr<Plan> plan = PlanOn(MadeUpMachine(19, {{12, 8}}), "sm_120");
  EXPECT_EQ(Brief(plan), "sm_90 8.5 sm_120");
  EXPECT_THAT(NoteOn(plan, "target-fallback").message, HasSubstr("mma-block-scale"));
  EXPECT_THAT(NoteOn(plan, "target-fallback").remedy, HasSubstr("LLVM 20 would give sm_120a"));
  EXPECT_THAT(plan->limited_by, ElementsAre("llvm"));
}

TEST(Nvidia, FamiliesAndThorsRename) {
  EXPECT_EQ(Brief(PlanOn(MadeUpMachine(22, {{13, 5}}), "sm_107")), "sm_103f 9.0 sm_107f");
  EXPECT_EQ(Brief(PlanOn(MadeUpMachine(22, {{12, 9}}), "sm_100f")), "sm_100f 8.8 sm_100f");
  EXPECT_EQ(Brief(PlanOn(MadeUpMachine(21, {{13, 0}}), "sm_110")), "sm_101a 8.8 sm_110a");
  EXPECT_EQ(Brief(PlanOn(MadeUpMachine(22, {{13, 0}}), "sm_101")), "sm_110a 9.0 sm_110a");
  EXPECT_EQ(Brief(PlanOn(MadeUpMachine(22, {{12, 9}}), "sm_110")), "gpu-unsupported");
}

TEST(Nvidia, ADroppedGpuIsRefusedNamingCuda12) {
  const Note refusal = RefusalOf(PlanOn(MadeUpMachine(22, {{13, 0}}), "sm_60").status());
  EXPECT_THAT(refusal.message, HasSubstr("no longer supports sm_60"));
  EXPECT_THAT(refusal.remedy, StartsWith("CUDA 12."));
}

TEST(Nvidia, ATargetThatOnlyTheToolsKnow) {
  Inventory inventory = MadeUpMachine(22, {{13, 5}});
  inventory.assemblers[0].targets.insert(inventory.assemblers[0].targets.end(),
                                         {{140}, {140, SmSuffix::kArch}});
  inventory.assemblers[0].ptx.push_back({10, 1});
  EXPECT_EQ(Brief(PlanOn(inventory, "sm_140")), "sm_121 9.0 sm_140");
  inventory.llvm.sm.push_back({140, SmSuffix::kArch});
  inventory.llvm.ptx.push_back({10, 1});
  EXPECT_EQ(Brief(PlanOn(inventory, "sm_140")), "sm_140a 10.1 sm_140a");
  EXPECT_EQ(PlanOn(inventory, "sm_140")->llvm.features, "+ptx101");
}

TEST(Routes, JitIsCappedByTheDriver) {
  Request request = RequestFor("sm_90");
  request.route = Route::kJit;
  const absl::StatusOr<Plan> plan =
      PlanOn(WithDriver(MadeUpMachine(22, {{13, 0}}), {12, 4}), request);
  EXPECT_EQ(Brief(plan), "sm_90a 8.4 sm_90a");
  EXPECT_THAT(plan->limited_by, ElementsAre("driver"));
  EXPECT_THAT(NoteCodes(*plan), ::testing::Contains("self-linking"));
  EXPECT_EQ(Brief(PlanOn(MadeUpMachine(22, {{13, 0}}), request)), "no-driver");
}

TEST(Routes, AnOldDriverNeedsAnOldAssemblerOrJit) {
  EXPECT_EQ(
      AssemblerIn(PlanOn(WithDriver(MadeUpMachine(22, {{12, 6}, {11, 8}}), {11, 4}), "sm_80")).path,
      "/cuda-11.8");
  const Inventory only_12 = WithDriver(MadeUpMachine(22, {{12, 6}}), {11, 4});
  const absl::StatusOr<Plan> jit = PlanOn(only_12, "sm_80");
  EXPECT_EQ(Brief(jit), "sm_80 7.4 sm_80");
  EXPECT_EQ(NvidiaOf(jit).route, Route::kJit);
  EXPECT_THAT(NoteOn(jit, "route-jit").remedy, HasSubstr("nvidia-cuda-nvcc-cu11"));
  Request cubin = RequestFor("sm_80");
  cubin.route = Route::kCubin;
  EXPECT_EQ(Brief(PlanOn(only_12, cubin)), "driver-too-old");
}

TEST(Routes, AutoDoesNotHandAMistypedGpuToTheDriver) {
  Inventory inventory = WithDriver(MadeUpMachine(22, {{12, 6}}), {12, 4});
  EXPECT_THAT(RefusalOf(PlanOn(inventory, "942").status()).remedy, HasSubstr("mean gfx942?"));
  EXPECT_THAT(RefusalOf(PlanOn(inventory, "800").status()).remedy, HasSubstr("mean sm_80?"));
  EXPECT_EQ(Brief(PlanOn(inventory, "sm_130")), "gpu-unsupported");
  EXPECT_EQ(NvidiaOf(PlanOn(WithDriver(inventory, {15, 0}), "sm_130")).route, Route::kJit);
  inventory.devices.visible = {{Gpu(SmTarget{130}), "sm_130", ""}};
  EXPECT_THAT(NoteOn(PlanOn(inventory, "sm_130"), "driver-predates-gpu").message,
              HasSubstr("12.4"));
}

TEST(Remedies, FitTheCase) {
  Inventory inventory = MadeUpMachine(22, {{12, 9}});
  EXPECT_THAT(RefusalOf(PlanOn(inventory, "sm_30").status()).remedy, HasSubstr("a CUDA older"));
  EXPECT_THAT(NoteOn(PlanOn(inventory, "sm_107"), "target-fallback").remedy,
              HasSubstr("built for sm_107f"));

  Request request = RequestFor("sm_70");
  request.require = {"wgmma"};
  EXPECT_EQ(RefusalOf(PlanOn(MadeUpMachine(22, {{13, 1}}), request).status()).message,
            "sm_70 lacks wgmma with any toolchain");

  inventory.assemblers[0].pinned = true;
  inventory.assemblers[0].origin = Origin::Kind::kPtxasOption;
  EXPECT_THAT(RefusalOf(PlanOn(inventory, "sm_110").status()).remedy, HasSubstr("point --ptxas"));

  request = RequestFor("sm_80");
  request.route = Route::kNvJitLink;
  inventory.assemblers[0].kind = &kNvJitLink;
  inventory.assemblers[0].version = {12, 9};
  // A 13.2 library cannot tell whether it has the fix of 13.2.86.
  EXPECT_THAT(NoteOn(PlanOn(inventory, request), "advisory").remedy,
              HasSubstr("nvidia-nvjitlink==13.3.*"));
}

TEST(Features, Sm120IsNoSupersetOfSm100) {
  const Inventory inventory = MadeUpMachine(22, {{12, 9}});
  const auto with = [&](const char* gpu, const char* feature) {
    Request request = RequestFor(gpu);
    request.require = {feature};
    return PlanOn(inventory, request);
  };
  EXPECT_TRUE(with("sm_100", "TCGEN05, tma").ok());
  EXPECT_EQ(Brief(with("sm_120", "tcgen05")), "missing-feature");
  EXPECT_THAT(RefusalOf(with("sm_100", "wgmma").status()).remedy, HasSubstr("use one of sm_90"));
  EXPECT_THAT(RefusalOf(with("sm_90", "wgma").status()).remedy, HasSubstr("Did you mean wgmma?"));
  EXPECT_EQ(Brief(with("sm_90", "libdevice")), "no-libdevice");
  EXPECT_EQ(Brief(with("sm_90", "linker")), "no-linker");
}

TEST(Advisories, BreakTiesButNeverCostATarget) {
  EXPECT_EQ(AssemblerIn(PlanOn(MadeUpMachine(22, {{12, 4}, {12, 6}}), "sm_90")).path, "/cuda-12.6");
  EXPECT_EQ(AssemblerIn(PlanOn(MadeUpMachine(22, {{12, 4}, {12, 6}}), "sm_80")).path, "/cuda-12.4");
  const absl::StatusOr<Plan> plan = PlanOn(MadeUpMachine(22, {{11, 8}, {12, 4}}), "sm_90");
  EXPECT_EQ(AssemblerIn(plan).path, "/cuda-12.4");
  EXPECT_THAT(NoteOn(plan, "advisory").remedy, StartsWith("ptxas 13.3.73 has no advisory"));
  EXPECT_THAT(
      NoteOn(PlanOn(WithDriver(MadeUpMachine(22, {{12, 4}}), {12, 4}), "sm_90"), "advisory").remedy,
      ::testing::MatchesRegex("ptxas 12.6.85 has fewer.*CUDA 13.3 has none, but needs a driver.*"));
}

TEST(Advisories, TheWgmmaRaceLastsUntil133) {
  const auto advisory = [](Version cuda, const char* gpu) {
    return NoteOn(PlanOn(MadeUpMachine(22, {cuda}), gpu), "advisory").message;
  };
  EXPECT_THAT(advisory({13, 2, 86}, "sm_90"), HasSubstr("wgmma"));
  EXPECT_THAT(advisory({13, 2, 86}, "sm_100"), IsEmpty());
  EXPECT_THAT(advisory({13, 3, 33}, "sm_90"), IsEmpty());
}

TEST(Nvlink, MustKnowTheTarget) {
  Inventory inventory = MadeUpMachine(22, {{12, 9}});
  Program& nvlink = inventory.nvlinks.emplace_back(BlankProgram(kNvlink));
  nvlink.asked = true;
  nvlink.version = {13, 0, 88};
  EXPECT_TRUE(PlanOn(inventory, "sm_75")->linker);
  EXPECT_THAT(NoteOn(PlanOn(inventory, "sm_70"), "no-linker").message, HasSubstr("with sm_70"));
  nvlink.version = {14, 0, 1};
  nvlink.targets = {{80}};
  EXPECT_FALSE(PlanOn(*ReadSnapshot(WriteSnapshot(inventory), "file"), "sm_75")->linker);
}

TEST(Nvlink, MustBeAtLeastAsNewAsPtxas) {
  Inventory inventory = MadeUpMachine(22, {{12, 9}});
  for (const Version version : {Version{12, 6, 85}, Version{12, 9, 41}}) {
    inventory.nvlinks.emplace_back(BlankProgram(kNvlink)).version = version;
    inventory.nvlinks.back().asked = true;
  }
  inventory.assemblers[0].own_nvlink = 0;
  EXPECT_EQ(PlanOn(inventory, "sm_90")->linker.value_or(Tool{}).version, (Version{12, 9, 41}));
}

TEST(Fingerprint, FollowsTheCodeNotThePaths) {
  Inventory base = MadeUpMachine(22, {{12, 9}});
  base.libdevices.emplace_back().asked = true;
  // Callers shorten it.
  const std::string usual = PlanOn(base, "sm_90")->fingerprint.substr(0, 6);
  const auto after = [&](void (*change)(Inventory&, Request&)) {
    Inventory inventory = base;
    Request request = RequestFor("sm_90");
    change(inventory, request);
    return PlanOn(inventory, request)->fingerprint.substr(0, 6);
  };
  EXPECT_EQ(usual, after([](Inventory& i, Request&) {
              i.assemblers[0].path = i.libdevices[0].path = i.host.name = "/other";
            }));
  EXPECT_NE(usual, after([](Inventory& i, Request&) { i.assemblers[0].build += "1"; }));
  EXPECT_NE(usual, after([](Inventory& i, Request&) { i.llvm.revision = "abc"; }));
  EXPECT_NE(usual, after([](Inventory& i, Request&) { i.llvm.version.patch = 0; }));
  EXPECT_NE(usual, after([](Inventory& i, Request&) { i.libdevices[0].digest = "1"; }));
  EXPECT_NE(usual, after([](Inventory&, Request& r) { r.gpu = "sm_89"; }));
  EXPECT_NE(usual, after([](Inventory&, Request& r) { r.fast_math = true; }));
  EXPECT_NE(usual, after([](Inventory&, Request& r) { r.address_sanitizer = true; }));
}

}  // namespace
}  // namespace isaprobe::internal
