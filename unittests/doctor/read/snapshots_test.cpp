// The doctor's part of a snapshot.

#include <string>

#include "lib/core/model/gpu.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/snapshot/snapshot.h"
#include "lib/doctor/read/records/loading.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/snapshots/identity.h"
#include "lib/doctor/read/snapshots/stored_records.h"
#include "unittests/doctor/records.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

Machine Reread(const std::string& line) { return *StoredMachine(*ReadSnapshot(line, "in"), "in"); }

Machine BrokenIn(const std::string& folder) {
  Package package = Requiring(PackageWithKernels("kern", {90}), {"torch[a]>=2;os_name=='posix'"});
  package.folder = folder;
  package.libraries[0].failure = {LoadFailure::Kind::kSymbol, {"f"}, folder + "/_C.so"};
  package.file_faults = {
      {FileFault::Kind::kMissing, folder + "/a.py", FileFault::Role::kSource, Reach::kTried}};
  return MachineWith(EnvironmentWith({package}, {FrameworkFor("torch", Vendor::kNvidia)}));
}

TEST(StoredRecords, ComeBackWholeAndGiveTheSameVerdicts) {
  const Machine machine = BrokenIn("/a");
  Machine stored = Reread(WriteMachine(machine));
  EXPECT_EQ(WriteMachine(stored), WriteMachine(machine));
  stored.gpus = machine.gpus;
  EXPECT_EQ(Objections(stored), Objections(machine));
  EXPECT_THAT(Objections(stored), ::testing::Contains("symbol-missing"));
}

TEST(StoredRecords, AnEarlierReleasesFindingsStillCount) {
  std::string line = WriteSnapshot(MadeUpMachine(22));
  line.insert(line.size() - 1,
              R"(,"has_frameworks":true,"environment":{"packages":[{"name":"a","version":"1",)"
              R"("faults":[{"code":"pin-unmet","message":"m"}],)"
              R"("kernels":[{"path":"/k.so","containers":["1 cubin/sm_80/12.0"]}]}]})");
  Machine stored = Reread(WriteMachine(Reread(line)));
  stored.gpus = {Gpu(SmTarget{90})};
  EXPECT_THAT(Objections(stored), ElementsAre("pin-unmet", "no-kernels"));
}

TEST(Identity, IgnoresWhereFilesAreButNotWhatTheyHold) {
  EXPECT_EQ(IdentityOf(BrokenIn("/a")), IdentityOf(BrokenIn("/b")));
  EXPECT_NE(IdentityOf(MachineWith(EnvironmentWith({PackageWithKernels("a", {80})}))),
            IdentityOf(MachineWith(EnvironmentWith({PackageWithKernels("a", {90})}))));
}

}  // namespace

}  // namespace isaprobe::internal
