#include "lib/core/snapshot/snapshot.h"

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "lib/core/support/json_scanner.h"
#include "lib/core/system/files.h"
#include "lib/doctor/read/snapshots/stored_records.h"
#include "lib/doctor/read/snapshots/stream.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

// Has every field of schema 1. It must never be edited.
std::string VersionOne() { return *ReadFile(ISAPROBE_VERSION_1); }

std::string Rewritten(absl::string_view bytes) {
  const absl::StatusOr<Inventory> inventory = ReadSnapshot(bytes, "file");
  return inventory.ok() ? WriteMachine(*StoredMachine(*inventory, "file")) + "\n"
                        : std::string(inventory.status().message());
}

TEST(Snapshot, VersionOneOpensWhole) {
  EXPECT_EQ(Rewritten(VersionOne()), VersionOne());
  const Inventory inventory = *ReadSnapshot(VersionOne(), "file");
  EXPECT_EQ(inventory.devices.visible.size(), 3);
  EXPECT_EQ(inventory.libdevices[0].path, "/opt/caf\xE9/libdevice.10.bc");
  EXPECT_EQ(PlanOn(inventory, RequestFor("sm_90"))->llvm.cpu, "sm_90a");
  EXPECT_EQ(PlanOn(inventory, RequestFor("gfx942"))->llvm.cpu, "gfx942");
}

TEST(Snapshot, TheCoreCarriesTheDoctorsPart) {
  EXPECT_EQ(Rewritten(WriteSnapshot(*ReadSnapshot(VersionOne(), "file"))), VersionOne());
}

TEST(Snapshot, APackedOneReadsTheSame) {
  EXPECT_EQ(Rewritten(PackSnapshot(VersionOne())), VersionOne());
  EXPECT_THAT(
      Rewritten(
          R"({"schema":1,"size":29,"packed":"eJyrVsrJKctVsqpWKkstKs7Mz1OyUjK01DPUM1eqrQUAkgYJIA=="})"),
      HasSubstr(R"("version":"19.1.7")"));
  EXPECT_THAT(Rewritten(R"({"schema":1,"size":5,"packed":"AAAA"})"),
              HasSubstr("cannot be unpacked"));
  EXPECT_THAT(Rewritten(R"({"schema":1,"size":1e12,"packed":""})"), HasSubstr("'size' must be"));
}

TEST(Snapshot, AnLlvmThatNoReaderKnowsIsWrittenInFull) {
  Inventory inventory = MadeUpMachine(22);
  inventory.llvm.version.major = 31;
  inventory.llvm.gfx = {"gfx942", "gfx1500"};
  inventory.llvm.gfx_features["gfx1500"] = "new-insts";
  const LlvmFacts read = ReadSnapshot(WriteSnapshot(inventory), "file")->llvm;
  EXPECT_EQ(read.ptx, inventory.llvm.ptx);
  EXPECT_EQ(read.gfx_features.at("gfx1500"), "new-insts");
  EXPECT_THAT(read.gfx_features.at("gfx942"), HasSubstr("xf32-insts"));
}

TEST(Snapshot, OrdinaryVariationsReadTheSame) {
  const std::string usual = VersionOne();
  std::string little = "\xFF\xFE";
  std::string big;
  for (const char c : usual) {
    little += {c, '\0'};
    big += {'\0', c};
  }
  for (const std::string& variant :
       {little, big, little.substr(2), "\xFE\xFF" + big, "\xEF\xBB\xBF" + usual,
        absl::StrReplaceAll(usual, {{",\"", ",\r\n\t\""}}),
        absl::StrReplaceAll(usual, {{R"({"path")", R"({"later":[{"x":null}],"path")"}})}) {
    EXPECT_EQ(Rewritten(variant), usual);
  }
}

TEST(Snapshot, BadFilesAreRefusedWithTheCause) {
  const std::string usual = VersionOne();
  for (std::size_t size = 1; size + 1 < usual.size(); size += 7) {
    ASSERT_THAT(Rewritten(usual.substr(0, size)), HasSubstr("cut short"));
  }
  EXPECT_THAT(Rewritten(""), HasSubstr("empty"));
  EXPECT_THAT(Rewritten(usual + usual), HasSubstr("more text follows"));
  EXPECT_THAT(Rewritten(R"({"schema":2,"llvm":7})"), HasSubstr("has schema 2"));
  EXPECT_THAT(Rewritten(R"({"schema":1,"plans":[]})"), HasSubstr("'llvm.version' is missing"));
  EXPECT_THAT(Rewritten("{\"a\":" + std::string(100000, '[')), HasSubstr("nests deeper"));
  EXPECT_THAT(Rewritten(usual + std::string(kMaxJsonBytes, ' ')),
              HasSubstr("larger than the limit"));
  const auto with = [&](const char* from, const char* to) {
    return Rewritten(absl::StrReplaceAll(usual, {{from, to}}));
  };
  EXPECT_THAT(with("\"libdevice\":0", "\"libdevice\":9"),
              HasSubstr("'assemblers.0.libdevice' must be"));
  EXPECT_THAT(with("\"count\":2", "\"count\":1e9"), HasSubstr("'devices.0.count' must be"));
  EXPECT_THAT(with("\"/opt/cuda/bin/ptxas\"", "\"ptxas\""), HasSubstr("must be absolute"));
}

TEST(SnapshotStream, RejoinsWhatLaunchersCut) {
  const std::string line = WriteSnapshot(MadeUpMachine(22, {{12, 9}}));
  const std::string head = line.substr(0, 101);
  const std::string tail = line.substr(101);
  const std::string text =
      absl::StrCat(absl::StrCat("Welcome!\n", line, "\r\n[1,0]<stdout>:", head,
                                "[1,1]<stdout>:", head, "[1,1]<stderr>:oops\n"),
                   absl::StrCat("[1,1]<stdout>:", tail, "\n[1,0]<stdout>:", tail, "\n 2: ", head,
                                "\n[3] ", line, "\n 2: ", tail),
                   absl::StrCat("\nnode-4.a: ", line, "\n[prterun-n-9@1,5]<stdout>: ", line));
  std::vector<std::string> ranks;
  SnapshotStream stream("in", [&](const Machine& machine, absl::string_view rank) {
    EXPECT_EQ(WriteSnapshot(machine.inventory), line);
    ranks.emplace_back(rank);
  });
  for (const char c : text) ASSERT_EQ(stream.Feed({&c, 1}), absl::OkStatus());
  ASSERT_EQ(stream.Finish(), absl::OkStatus());
  EXPECT_THAT(ranks, ElementsAre("", "1", "0", "3", "2", "node-4.a", "5"));
  EXPECT_EQ(stream.other_lines(), 2);
}

TEST(SnapshotStream, NoNodeIsDroppedSilently) {
  const std::string line = WriteSnapshot(MadeUpMachine(22));
  for (const std::string& text : {absl::StrCat(line, "\n", line.substr(0, 30), "\n", line),
                                  absl::StrCat(line, "\n?? ", line)}) {
    SnapshotStream stream("in", [](const Machine&, absl::string_view) {});
    absl::Status status = stream.Feed(text);
    status.Update(stream.Finish());
    EXPECT_THAT(std::string(status.message()), StartsWith("in:2 "));
  }
}

}  // namespace
}  // namespace isaprobe::internal
