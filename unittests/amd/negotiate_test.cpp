#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/core/support/paths.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

// "gfx942 v6 /a", or the refusal's code.
std::string AmdBrief(const absl::StatusOr<Plan>& plan) {
  if (!plan.ok()) return RefusalOf(plan.status()).code;
  return absl::StrCat(plan->amd->target_id, " v", plan->amd->code_object_version, " ",
                      DirName(plan->bitcode.at(0)));
}

Inventory Rocm(int llvm, const std::string& processors = "90a 942 950 1100 9-4-generic") {
  Inventory inventory = MadeUpMachine(llvm);
  AddDeviceLibs(inventory, "/a", 14, processors);
  AddLld(inventory, {22, 1, 0});
  return inventory;
}

TEST(Amd, TheCodeObjectIsTheNewestThatEveryPartAccepts) {
  EXPECT_EQ(AmdBrief(PlanOn(Rocm(22), "gfx90a")), "gfx90a v6 /a");
  EXPECT_THAT(PlanOn(Rocm(22), "gfx90a")->limited_by, IsEmpty());
  const auto limited = [](const Inventory& inventory) {
    const absl::StatusOr<Plan> plan = PlanOn(inventory, "gfx90a");
    return absl::StrCat(plan->amd->code_object_version, " ", absl::StrJoin(plan->limited_by, " "));
  };
  EXPECT_EQ(limited(Rocm(18)), "5 llvm");
  EXPECT_EQ(limited(Rocm(16)), "4 llvm");
  Inventory inventory = Rocm(22);
  inventory.rocm.version = {6, 2};
  EXPECT_EQ(limited(inventory), "5 runtime");
  inventory = Rocm(22);
  inventory.llds[0].version = {14, 0, 6};
  EXPECT_EQ(limited(inventory), "4 linker");
  inventory = MadeUpMachine(22);
  AddDeviceLibs(inventory, "/old", 14, "90a", 5);
  EXPECT_EQ(limited(inventory), "5 bitcode");
}

TEST(Amd, AGenericTargetStandsInAndSaysWhatIsLost) {
  const Inventory inventory = Rocm(22, "942 9-4-generic");
  const absl::StatusOr<Plan> plan = PlanOn(inventory, "gfx950:xnack-");
  EXPECT_EQ(AmdBrief(plan), "gfx9-4-generic:xnack- v6 /a");
  EXPECT_THAT(NoteOn(plan, "target-fallback").message, HasSubstr("96 KiB of LDS"));
  Request request = RequestFor("gfx950");
  request.exact = true;
  EXPECT_EQ(AmdBrief(PlanOn(inventory, request)), "no-bitcode");
}

TEST(Amd, TheBestFolderWinsAndEachLoserHasAReason) {
  Inventory inventory = MadeUpMachine(20);
  AddDeviceLibs(inventory, "/newer", 22, "950");
  AddDeviceLibs(inventory, "/generic", 19, "9-4-generic");
  AddDeviceLibs(inventory, "/broken", 19, "950").problem = "unreadable";
  AddDeviceLibs(inventory, "/best", 19, "950");
  AddDeviceLibs(inventory, "/same", 19, "950");
  const Decision decision = DecisionOn(inventory, RequestFor("gfx950"));
  EXPECT_EQ(AmdBrief(decision.plan), "gfx950 v6 /best");
  EXPECT_EQ(decision.losers.at("/newer").kind, Loss::Kind::kUnfit);
  EXPECT_EQ(decision.losers.at("/generic").kind, Loss::Kind::kWorse);
  EXPECT_EQ(decision.losers.at("/broken").kind, Loss::Kind::kBroken);
  EXPECT_EQ(decision.losers.at("/same").kind, Loss::Kind::kLater);
  inventory.device_libs.resize(1);
  EXPECT_EQ(AmdBrief(PlanOn(inventory, "gfx950")), "bitcode-too-new");
}

TEST(Amd, TheRequestChoosesTheControlFiles) {
  Request request = RequestFor("gfx1100");
  request.wavefront_size = 64;
  request.flush_denormals = true;
  const absl::StatusOr<Plan> plan = PlanOn(Rocm(22), request);
  EXPECT_EQ(plan->llvm.features, "+wavefrontsize64");
  EXPECT_THAT(plan->bitcode, ::testing::IsSupersetOf(
                                 {"/a/oclc_daz_opt_on.bc", "/a/oclc_unsafe_math_off.bc",
                                  "/a/oclc_wavefrontsize64_on.bc", "/a/oclc_isa_version_1100.bc"}));
}

TEST(Amd, ARequestThatTheGpuCannotMeetIsRefused) {
  const auto with = [](const char* gpu, void (*change)(Request&)) {
    Request request = RequestFor(gpu);
    change(request);
    return AmdBrief(PlanOn(Rocm(22), request));
  };
  EXPECT_EQ(with("gfx942", [](Request& r) { r.wavefront_size = 32; }), "bad-wavefront");
  EXPECT_EQ(with("gfx950", [](Request& r) { r.require = {"xf32"}; }), "missing-feature");
  EXPECT_EQ(with("gfx942:xnack-", [](Request& r) { r.address_sanitizer = true; }),
            "asan-needs-xnack");
  EXPECT_EQ(with("gfx942", [](Request& r) { r.address_sanitizer = true; }), "gfx942:xnack+ v6 /a");
  EXPECT_EQ(with("gfx1100:xnack+", [](Request&) {}), "bad-gpu");
  Inventory inventory = Rocm(22);
  inventory.rocm.version = {5, 6};
  EXPECT_EQ(AmdBrief(PlanOn(inventory, "gfx942")), "runtime-too-old");
}

TEST(Amd, Fp8HasItsOwnFormatOnCdna3Only) {
  EXPECT_EQ(PlanOn(Rocm(22), "gfx942")->amd->fp8_format, "fnuz");
  EXPECT_EQ(PlanOn(Rocm(22), "gfx950")->amd->fp8_format, "ocp");
  EXPECT_EQ(PlanOn(Rocm(22), "gfx90a")->amd->fp8_format, "");
}

}  // namespace
}  // namespace isaprobe::internal
