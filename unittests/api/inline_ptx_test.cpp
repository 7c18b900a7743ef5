// A plan's second PTX level.

#include "absl/strings/str_cat.h"
#include "isaprobe/build.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

std::string InlineLevel(const absl::StatusOr<Plan>& plan) {
  const InlinePtx most = NvidiaOf(plan).inline_ptx;
  return absl::StrCat(most.target, " ", most.ptx_isa.ToString());
}

TEST(InlinePtx, IsWhatTheAssemblerAndTheDriverAllow) {
  Inventory machine = MadeUpMachine(16, {{12, 9}});
  const absl::StatusOr<Plan> own = PlanOn(machine, "sm_90");
  EXPECT_EQ(InlineLevel(own), "sm_90a 8.8");
  EXPECT_THAT(NvidiaOf(own).inline_ptx.features, ::testing::Contains("wgmma"));
  EXPECT_FALSE(own->HasFeature("wgmma"));

  Request request = RequestFor("sm_90");
  request.portable = true;
  EXPECT_EQ(InlineLevel(PlanOn(machine, request)), "sm_90 8.8");
  EXPECT_NE(PlanOn(machine, request)->fingerprint, own->fingerprint);

  request = RequestFor("sm_90");
  request.route = Route::kJit;
  machine.driver.kind = Driver::Kind::kInstalled;
  machine.driver.cuda = {12, 2};
  EXPECT_EQ(InlineLevel(PlanOn(machine, request)), "sm_90a 8.2");
}

TEST(InlinePtx, OfASharedPlanRunsOnEachGpu) {
  for (const auto& [llvm, level] : {std::pair(22, "sm_100f 8.8"), std::pair(19, "sm_100 8.8")}) {
    const std::vector<Plan> plans =
        ProberOn(MadeUpMachine(llvm, {{12, 9}})).PlanFewest({"100,103"}).value();
    ASSERT_EQ(plans.size(), 1U);
    EXPECT_EQ(InlineLevel(plans[0]), level);
  }
}

TEST(Retarget, ChangesOnlyTheHeaderAndNeverLowersIt) {
  const Plan plan = PlanOn(MadeUpMachine(16, {{12, 9}}), "sm_90").value();
  const std::string raised =
      "// .target sm_70\r\n.version 8.8\r\n.target  sm_90a, debug\r\n// sm_90";
  EXPECT_EQ(
      Retarget(plan,
               "\xEF\xBB\xBF// .target sm_70\r\n.version 7.8\r\n.target  sm_90, debug\r\n// sm_90")
          .value(),
      raised);
  EXPECT_EQ(Retarget(plan, raised).value(), raised);
  for (const char* ptx : {".version 9.0\n.target sm_90", ".version 8.7\n.target sm_100"}) {
    EXPECT_EQ(RefusalOf(Retarget(plan, ptx).status()).code, "wrong-plan");
  }
  EXPECT_EQ(RefusalOf(Retarget(plan, "define void @f()").status()).code, "build-failed");
}

TEST(Retarget, ItsResultAssemblesLinksAndPacks) {
  NEED_REAL_TOOL(cuda, "cuda-13.1");
  const Scratch scratch;
  Options options = scratch.Isolated();
  options.cuda_roots = {cuda};
  options.llvm_release = 16;
  for (const Route route : {Route::kCubin, Route::kNvJitLink}) {
    Request request = RequestFor("sm_90");
    request.route = route;
    const Plan plan = Prober(options).PlanFor(request).value();
    const std::string plain =
        ".version 7.8\n.target sm_90\n.address_size 64\n.entry k() { wgmma.fence.sync.aligned; }";
    EXPECT_FALSE(Assemble(plan, plain).ok());
    const std::string raised = Retarget(plan, plain).value();
    const Binary cubin = Assemble(plan, raised).value();
    EXPECT_EQ(cubin.kernels.at(0).target, "sm_90a");
    BuildOptions relocatable;
    relocatable.relocatable = true;
    EXPECT_EQ(LinkAll(plan, {Assemble(plan, raised, relocatable).value().bytes})
                  .value()
                  .kernels.at(0)
                  .target,
              "sm_90a");
    EXPECT_EQ(Pack({plan}, {cubin}).status(), absl::OkStatus());
  }
}

}  // namespace

}  // namespace isaprobe::internal
