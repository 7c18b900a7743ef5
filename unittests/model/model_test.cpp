#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/driver_release.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/nvidia/probe/xla_flags.h"
#include "lib/core/snapshot/snapshot.h"
#include "lib/core/support/digest.h"
#include "lib/core/support/json.h"
#include "lib/core/support/json_reader.h"
#include "lib/core/support/unicode.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

std::string Canonical(absl::string_view gpu) {
  const absl::StatusOr<Gpu> parsed = ParseGpu(gpu);
  return parsed.ok() ? parsed->Name()
                     : std::string(Worded(parsed.status(), Audience::kCpp).message());
}

TEST(DriverRelease, JetsonsBranchHasTwoCudaLevels) {
  EXPECT_EQ(CudaLevelOf({540, 3, 0}), (Version{12, 2}));
  EXPECT_EQ(CudaLevelOf({540, 4, 0}), (Version{12, 6}));
  EXPECT_EQ(CudaLevelOf({545, 23, 8}), (Version{12, 3}));
}

TEST(Version, ComparesPartsAsNumbers) {
  EXPECT_LT(*Version::Parse("7.9"), *Version::Parse("7.10"));
  EXPECT_LT(*Version::Parse("7.14"), *Version::Parse("10"));
  EXPECT_EQ(*Version::Parse(" 12.8\r\n"), (Version{12, 8, 0}));
  EXPECT_EQ(Version::Parse("12.8.93")->ToString(), "12.8.93");
  for (const char* bad : {"", ".", "12.", ".8", "1..2", "1.2.3.4", "-1", "12.x", "99999999999"}) {
    EXPECT_FALSE(Version::Parse(bad).ok()) << bad;
  }
}

TEST(Gpu, SpellingsAgree) {
  for (const char* name : {"sm_90", "9.0", "90", "SM90", "compute_90", " Sm_90\r", "9.0+PTX"}) {
    EXPECT_EQ(Canonical(name), "sm_90");
  }
  EXPECT_EQ(Canonical("12.0F"), "sm_120f");
  EXPECT_EQ(Canonical("GFX942:xnack-:sramecc+"), "gfx942:sramecc+:xnack-");
  EXPECT_EQ(Canonical("amdgcn-amd-amdhsa--gfx90a:xnack+"), "gfx90a:xnack+");
  EXPECT_EQ(Canonical("gfx9-4-generic"), "gfx9-4-generic");
}

TEST(Gpu, BadNamesSayWhy) {
  for (const char* bad :
       {"", "sm_", "sm_9", "sm_090", "sm_80a", "sm_90f", "9.00", "gfx", "gfx000", "gfx94z"}) {
    EXPECT_THAT(Canonical(bad), HasSubstr("is not a GPU target")) << bad;
  }
  EXPECT_THAT(Canonical("gfx942:xnack"), HasSubstr("needs a + or -"));
  EXPECT_THAT(Canonical("gfx942:xnack+:xnack-"), HasSubstr("twice"));
  EXPECT_THAT(Canonical("gfx942:tgsplit+"), HasSubstr("only sramecc and xnack"));
  EXPECT_THAT(Canonical("sm_9O"), HasSubstr("Did you mean sm_90?"));
  EXPECT_THAT(Canonical("Hopper"), HasSubstr("Did you mean sm_90?"));
  EXPECT_THAT(Canonical("gxf942"), HasSubstr("Did you mean gfx942?"));
}

TEST(Gpu, ProductsAreKnownAsTheirToolsPrintThem) {
  const std::pair<const char*, const char*> names[] = {
      {"H100", "sm_90"},
      {"NVIDIA H100 80GB HBM3", "sm_90"},
      {"NVIDIA A100-SXM4-80GB", "sm_80"},
      {"Tesla V100-SXM2-16GB", "sm_70"},
      {"NVIDIA A10G", "sm_86"},
      {"NVIDIA RTX A1000", "sm_86"},
      {"RTX 5090", "sm_120"},
      {"rtx4070ti", "sm_89"},
      {"NVIDIA GeForce GTX 1080 Ti", "sm_61"},
      {"NVIDIA TITAN RTX", "sm_75"},
      {"GeForce GTX TITAN X", "sm_52"},
      {"Quadro RTX 6000", "sm_75"},
      {"NVIDIA RTX 6000 Ada Generation", "sm_89"},
      {"NVIDIA RTX PRO 6000 Blackwell Server Edition", "sm_120"},
      {"Jetson Orin Nano", "sm_87"},
      {"NVIDIA B300 SXM6 AC", "sm_103"},
      {"NVIDIA GB10", "sm_121"},
      {"MI325X", "gfx942"},
      {"AMD Instinct MI250X / MI250", "gfx90a"},
      {"Radeon RX 7900 XTX", "gfx1100"},
      {"AMD Radeon PRO W7800", "gfx1100"},
      {"RX 6800M", "gfx1031"}};
  for (const auto& [name, target] : names) EXPECT_EQ(Canonical(name), target) << name;
  EXPECT_THAT(Canonical("RTX 6000"),
              HasSubstr("sm_120 (RTX PRO 6000), sm_75 (QUADRO RTX 6000), sm_89 (RTX ADA 6000)"));
  EXPECT_THAT(Canonical("TITAN X"), HasSubstr("could be any of several"));
  for (const char* bad : {"H1000", "h100.json", "H100 sm_9O", "6000"}) {
    EXPECT_THAT(Canonical(bad), HasSubstr("is not a GPU target")) << bad;
  }
}

TEST(Gpu, ListsMayHoldNamesWithSpaces) {
  const auto names = [](const char* list) {
    std::string all;
    for (const Gpu& gpu : ParseGpuList(list).value_or(std::vector<Gpu>())) all += gpu.Name() + " ";
    return all;
  };
  EXPECT_EQ(names("NVIDIA H100 80GB HBM3\nRTX 4090, 8.0 A100;gfx942"),
            "sm_90 sm_89 sm_80 sm_80 gfx942 ");
  EXPECT_EQ(names("H100 A100 nonsense"), "");
  EXPECT_EQ(names(" "), "");
}

TEST(SmTarget, BinaryCompatibility) {
  const auto runs = [](const char* arch, int gpu) {
    return RunsOn(ParseSmTarget(arch).value_or(SmTarget{}), gpu);
  };
  EXPECT_TRUE(runs("80", 89));
  EXPECT_FALSE(runs("86", 80));
  EXPECT_FALSE(runs("89", 90));
  EXPECT_FALSE(runs("80", 87));
  EXPECT_FALSE(runs("87", 89));
  EXPECT_FALSE(runs("101", 103));
  EXPECT_TRUE(runs("100f", 107));
  EXPECT_FALSE(runs("100a", 103));
  EXPECT_FALSE(runs("120f", 122));
  EXPECT_TRUE(runs("120", 122));
}

TEST(SmTarget, PtxVersionsAreNotOneNumber) {
  EXPECT_EQ(ParsePtxFeature("ptx88"), (Version{8, 8}));
  EXPECT_EQ(ParsePtxFeature("ptx100"), (Version{10, 0}));
  EXPECT_EQ(ParsePtxFeature("ptx910"), (Version{9, 10}));
  EXPECT_EQ(FormatPtxList(PtxVersionsUpTo({9, 0})),
            "1.0-1.5 2.0-2.3 3.0-3.2 4.0-4.3 5.0-5.1 6.0-6.5 7.0-7.8 8.0-8.8 9.0");
}

TEST(Text, PrintableKeepsTextAndEscapesTheRest) {
  EXPECT_EQ(Printable("caf\xC3\xA9\n"), "caf\xC3\xA9\n");
  EXPECT_EQ(Printable("\x1b[2J\r\xFF\xC2\x9B"), R"(\x1b[2J\x0d\xff\xc2\x9b)");
}

TEST(Text, AnyBytesSurviveJson) {
  for (const std::string bytes :
       {"plain \xC3\xA9", "\xFF\x80\xC3", "\xF4\x8F\xBF\xBF", "\xED\xA0\x80"}) {
    const std::string text = EncodeBytes(bytes);
    EXPECT_EQ(Printable(text), text);
    EXPECT_EQ(DecodeBytes(text), bytes);
  }
}

TEST(Text, EveryPlaneSurvivesJson) {
  for (const char* text : {"\U0001F600", "\U00020BB7", "\U000F0001", "\\ud842\\udfb7", "\xFF"}) {
    EXPECT_EQ(JsonReader::Parse(Json({{"a", text}}).Dump()).Text("a"), text);
  }
}

TEST(XlaFlags, QuotingRoundTrips) {
  for (const char* value : {"/plain", "/a b", "\f", R"(/"q" 'r' \s)"}) {
    const std::vector<XlaFlag> flags =
        SplitXlaFlags(absl::StrCat(" --a ", FormatXlaFlag("--dir", value), "\t--b='x y'"));
    ASSERT_EQ(flags.size(), 3);
    EXPECT_EQ(flags[1].value, value);
    EXPECT_EQ(flags[2].text, "--b='x y'");
  }
}

TEST(Refusal, SplitsIntoItsParts) {
  const absl::Status status = Worded(Refusal(Code::kNoGpu, "cause", "remedy"), Audience::kCpp);
  const Note note = RefusalOf(status);
  EXPECT_THAT((std::vector{note.code, note.message, note.remedy}),
              ElementsAre("no-gpu", "cause", "remedy"));
  EXPECT_TRUE(absl::IsFailedPrecondition(status));
  // A tool's own output may hold our separator.
  EXPECT_EQ(RefusalOf(Refusal(Code::kBuildFailed, "it said. Fix: this")).message,
            "it said. Fix: this");
}

TEST(Remedy, IsWordedForItsReader) {
  const absl::Status status =
      Refusal(Code::kNoDriver, "cause",
              {"Pass ", Use{Control::kDriver, "12.4"}, ", or ", PipInstall("a:1")});
  const auto remedy = [&](Audience audience) { return RefusalOf(Worded(status, audience)).remedy; };
  EXPECT_EQ(remedy(Audience::kShell), "Pass --driver 12.4, or pip install a:1");
  EXPECT_EQ(remedy(Audience::kPython), "Pass driver=\"12.4\", or pip install a:1");
  EXPECT_EQ(remedy(Audience::kCpp), "Pass Options::driver = 12.4, or pip install a:1");
}

// A build that was never seen is presumed to be like its release.
TEST(Recorded, TheBuildsOfAReleaseHaveTheSameLists) {
  for (const RecordedCudaBuild& build : RecordedCudaBuilds()) {
    const Assembler release = *RecordedCuda({build.version.major, build.version.minor});
    EXPECT_EQ(AssemblerOf(build).ptx, release.ptx) << build.build;
    EXPECT_EQ(AssemblerOf(build).targets, release.targets) << build.build;
  }
}

// Snapshots of schema 1 leave these facts out, so they may never change.
TEST(Recorded, FactsThatSnapshotsImplyAreFrozen) {
  std::string facts;
  for (int major = 14; major <= 22; ++major) {
    const LlvmFacts llvm = *RecordedLlvm(major);
    absl::StrAppend(&facts, FormatSmList(llvm.sm), FormatPtxList(llvm.ptx));
    for (const std::string& gfx : llvm.gfx) {
      absl::StrAppend(&facts, gfx, RecordedGfxFeatures(major, gfx).value_or(""));
    }
  }
  for (int major = 11; major <= 13; ++major) {
    for (int minor = 0; minor <= 9; ++minor) {
      if (const std::optional<Assembler> cuda = ImpliedAssembler({major, minor})) {
        absl::StrAppend(&facts, cuda->version.ToString(), FormatSmList(cuda->targets),
                        FormatPtxList(cuda->ptx));
      }
    }
  }
  EXPECT_EQ(Digest(facts), "1dc514e3f2ee613a");
}

}  // namespace
}  // namespace isaprobe::internal
