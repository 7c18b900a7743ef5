// The judge of files and their loading.

#include "lib/doctor/judge/kernels/loading.h"

#include <string>
#include <vector>

#include "lib/doctor/read/records/loading.h"
#include "lib/doctor/read/records/package.h"
#include "unittests/doctor/records.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

std::vector<std::string> WithFault(FileFault::Role role, Reach reach) {
  Package package = PackageWithKernels("a", {90});
  package.file_faults = {{FileFault::Kind::kMissing, "/site/a/f", role, reach}};
  return Objections(MachineWith(EnvironmentWith({package})));
}

TEST(Files, ALostOneCountsByWhatItIs) {
  EXPECT_THAT(WithFault(FileFault::Role::kCompiled, Reach::kUnseen),
              ElementsAre("framework-incomplete"));
  EXPECT_THAT(WithFault(FileFault::Role::kSource, Reach::kImported),
              ElementsAre("framework-incomplete"));
  EXPECT_THAT(WithFault(FileFault::Role::kSource, Reach::kUnseen),
              ElementsAre("framework-incomplete?"));
  EXPECT_THAT(WithFault(FileFault::Role::kOther, Reach::kUnseen), IsEmpty());
}

TEST(Loading, ABackEndIsOptionalOnlyBesideKernelsThatLoad) {
  Package package = PackageWithKernels("a", {90});
  Library back_end = package.libraries[0];
  back_end.path = "/site/a/mpi.so";
  back_end.failure = {LoadFailure::Kind::kMissing, {"libmpi.so.40"}};
  package.libraries.push_back(back_end);
  EXPECT_THAT(Objections(MachineWith(EnvironmentWith({package}))), IsEmpty());
  package.libraries[1].reach = Reach::kImported;
  EXPECT_THAT(Objections(MachineWith(EnvironmentWith({package}))), ElementsAre("library-missing"));
  package.libraries = {back_end};
  EXPECT_THAT(Objections(MachineWith(EnvironmentWith({package}))), ElementsAre("library-missing"));
}

TEST(Loading, WhatPythonMayLoadByHandIsUnknown) {
  Package package = PackageWithKernels("a", {90});
  package.libraries[0].failure = {LoadFailure::Kind::kMissing, {"libk.so"}};
  package.libraries[0].failure->may_load_by_hand = true;
  EXPECT_THAT(Objections(MachineWith(EnvironmentWith({package}))), ElementsAre("not-examined?"));
}

}  // namespace

}  // namespace isaprobe::internal
