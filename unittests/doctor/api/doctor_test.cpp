#include "isaprobe/doctor.h"

#include "isaprobe/doctor_output.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/sm_target.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

Inventory Hopper() {
  Inventory inventory = MadeUpMachine(22, {{12, 6}});
  inventory.devices.visible = {{Gpu(SmTarget{90}), "sm_90", ""}};
  inventory.driver.kind = Driver::Kind::kInstalled;
  inventory.driver.cuda = {12, 6};
  inventory.host.glibc = {2, 28};
  return inventory;
}

std::vector<std::string> Failures(const absl::StatusOr<doctor::Checks>& checks) {
  std::vector<std::string> codes;
  for (const doctor::CheckResult& result : checks.value().results) {
    if (result.grade == doctor::CheckResult::Grade::kFail) codes.push_back(result.note.code);
  }
  return codes;
}

TEST(Check, ListsEveryUnmetRequirement) {
  const Prober prober = ProberOn(Hopper());
  doctor::Query query;
  query.request.require = {"wgmma"};
  EXPECT_TRUE(doctor::Check(prober, query, {{"cuda>=12.4,<13", "glibc>=2.28"}, {}})->passed());
  query.request.require = {"wgmma", "tcgen05"};
  const absl::StatusOr<doctor::Checks> checks =
      doctor::Check(prober, query, {{"ptx>=8.7", "glibc>2.28"}, {}});
  EXPECT_THAT(Failures(checks), ElementsAre("missing-feature", "version-ptx", "version-glibc"));
  EXPECT_EQ(doctor::ExitStatus(*checks), 1);
}

TEST(Check, AMistakeIsAnErrorAndAnUnknownVersionIsNoPass) {
  const Prober prober = ProberOn(Hopper());
  EXPECT_EQ(RefusalOf(doctor::Check(prober, {}, {{"cuda~12"}, {}}).status()).code, "bad-option");
  EXPECT_EQ(RefusalOf(doctor::Check(prober, {{"sm_9O"}, {}}).status()).code, "bad-gpu");
  EXPECT_EQ(doctor::ExitStatus(*doctor::Check(prober, {}, {{"rocm>=1"}, {}})), 3);
  EXPECT_THAT(Failures(doctor::Check(ProberOn(MadeUpMachine(22)))), ElementsAre("no-gpu"));
}

TEST(Diagnose, NamesThisMachinesTool) {
  const std::vector<Note> causes =
      doctor::Diagnose(ProberOn(Hopper()),
                       "ptxas fatal : Unsupported .version 8.7;\r\n current version is '8.5'")
          ->causes;
  ASSERT_EQ(causes.size(), 1);
  EXPECT_EQ(causes[0].code, "unsupported-ptx-version");
  EXPECT_THAT(causes[0].message, HasSubstr("/cuda-12.6"));
  EXPECT_THAT(causes[0].remedy, HasSubstr("+ptx85"));
  EXPECT_EQ(doctor::Diagnose(ProberOn(Hopper()), "'znver9' is not a recognized processor")
                ->causes.at(0)
                .code,
            "unknown-error");
}

TEST(Diagnose, AlwaysHasAFix) {
  // This bitcode is newer than the LLVM, and a snapshot cannot be given a trial read.
  Inventory untried = Hopper();
  untried.llvm.source = Source::kProbed;
  AddDeviceLibs(untried, "/newer", 23, "942");
  for (const Inventory& inventory : {MadeUpMachine(22), Hopper(), untried}) {
    for (const char* error :
         {"cannot find ROCm device library for gfx942", "no kernel image", "libdevice not found",
          "Value 'sm_121a' is not defined for option 'gpu-name'",
          "'gfx950' is not a recognized processor", "Unknown attribute kind",
          "unsupported toolchain", "PTX .version 7.0 does not support .target sm_90"}) {
      const Note cause = doctor::Diagnose(ProberOn(inventory), error)->causes.at(0);
      EXPECT_NE(cause.code, "unknown-error") << error;
      EXPECT_THAT(cause.remedy, ::testing::ContainsRegex("^[A-Za-z`]")) << error;
    }
  }
}

TEST(Report, SaysHowEachCandidateFared) {
  const doctor::Report report = *doctor::MakeReport(
      ProberOn(MadeUpMachine(22, {{11, 8}, {12, 6}, {13, 0}})), {{"sm_90,sm_70"}, {}});
  using Kind = doctor::Standing::Kind;
  ASSERT_EQ(report.candidates.size(), 3);
  EXPECT_EQ(report.candidates[0].standings.at("sm_90").kind, Kind::kWorse);
  EXPECT_EQ(report.candidates[0].standings.at("sm_70").kind, Kind::kChosen);
  EXPECT_EQ(report.candidates[2].standings.at("sm_70").kind, Kind::kUnfit);
}

TEST(Remedies, NameTheCallersOwnOptions) {
  const auto remedy = [](Audience audience) {
    return RefusalOf(doctor::PlanAll(ProberOn(MadeUpMachine(22), audience)).status()).remedy;
  };
  EXPECT_THAT(remedy(Audience::kCpp), HasSubstr("Request::gpu"));
  EXPECT_THAT(remedy(Audience::kPython), HasSubstr("gpu=\"sm_90\""));
  EXPECT_THAT(remedy(Audience::kShell), HasSubstr("--gpu sm_90"));
}

TEST(Exports, AreAllOrNothing) {
  const Prober prober = ProberOn(Hopper());
  EXPECT_THAT(doctor::ToShell(*doctor::ExportVariables(prober)),
              HasSubstr("export CUDAARCHS=90a\n"));
  EXPECT_EQ(RefusalOf(doctor::ExportVariables(prober, {{"sm_90", "gfx942"}, {}}).status()).code,
            "no-bitcode");
  EXPECT_THAT(doctor::ExportFlags(prober, doctor::FlagFormat::kLlc)->lines.at(0).words,
              ElementsAre("-mtriple=nvptx64-nvidia-cuda", "-mcpu=sm_90a", "-mattr=+ptx85"));
}

}  // namespace
}  // namespace isaprobe::internal
