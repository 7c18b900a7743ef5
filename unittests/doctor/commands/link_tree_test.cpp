// A tree of links that can be made again.

#include "lib/doctor/commands/overlay/link_tree.h"

#include "lib/core/system/files.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

TEST(LinkTree, ChangesOnlyItsOwnLinks) {
  const Scratch scratch;
  const std::string root = scratch.Path("root");
  EXPECT_EQ(UpdateLinkTree(root, {{"bin/a", "/x"}, {"bin/b", "/y"}}).value().made, 2);
  const std::string theirs = scratch.Write("root/bin/c", "text");
  const LinkTreeChanges changes = UpdateLinkTree(root, {{"bin/a", "/z"}, {"bin/c", "/w"}}).value();
  EXPECT_EQ(ReadLink(root + "/bin/a"), "/z");
  EXPECT_EQ(ReadLink(root + "/bin/b"), std::nullopt);
  EXPECT_EQ(changes.conflicts.size(), 1);
  EXPECT_EQ(ReadFile(theirs).value(), "text");
}

}  // namespace

}  // namespace isaprobe::internal
