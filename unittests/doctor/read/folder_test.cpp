// Which files are looked at, and whose they are.

#include "lib/doctor/read/archives/folder.h"

#include <unistd.h>

#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

TEST(Folder, ListsEachFileOnceAndFindsItsPackage) {
  const Scratch scratch;
  const std::string file = scratch.Write("site/p/k.so", "code");
  scratch.Write("site/p-1.2.dist-info/RECORD", "p/k.so,,\r\n");
  ASSERT_EQ(symlink("..", scratch.Path("site/p/loop").c_str()), 0);
  ASSERT_EQ(symlink("k.so", scratch.Path("site/p/again.so").c_str()), 0);
  const Folder folder = ListTree(scratch.root());
  EXPECT_EQ(folder.files.size(), 2);
  std::map<std::string, std::string> owners = {{file, ""}};
  FindOwners(scratch.root(), folder, owners);
  EXPECT_EQ(PackageNamed(owners[file]), "p 1.2");
}

}  // namespace

}  // namespace isaprobe::internal
