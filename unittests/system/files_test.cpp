#include "lib/core/system/files.h"

#include <sys/stat.h>
#include <unistd.h>

#include "lib/doctor/commands/common/atomic_write.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

TEST(Files, ReadingNeverBlocksOrOverruns) {
  const Scratch scratch;
  mkfifo(scratch.Path("fifo").c_str(), 0600);
  EXPECT_THAT(ReadFile(scratch.Path("fifo")).status().ToString(), HasSubstr("not a regular file"));
  EXPECT_FALSE(ReadFile("/dev/zero").ok());
  EXPECT_EQ(*ReadFile(scratch.Write("five", "12345"), 5), "12345");
  EXPECT_THAT(ReadFile(scratch.Path("five"), 4).status().ToString(), HasSubstr("limit of 4"));
  EXPECT_THAT(*ReadFile("/proc/self/status"), HasSubstr("Threads:"));
}

TEST(Files, GlobPutsHighVersionsFirstAndTakesItsBaseLiterally) {
  const Scratch scratch;
  for (const char* name :
       {"[x]*/cuda-9.2/f", "[x]*/cuda-12.10/f", "[x]*/cuda-12.9/f", "[x]*/cuda-13/g"}) {
    scratch.Write(name, "");
  }
  EXPECT_THAT(Glob(scratch.Path("[x]*"), "cuda-*/f"),
              ElementsAre(HasSubstr("12.10"), HasSubstr("12.9"), HasSubstr("9.2")));
}

TEST(Files, AnAtomicWriteKeepsLinksAndModeAndLeavesNoDraft) {
  const Scratch scratch;
  chmod(scratch.Write("file", "old").c_str(), 0600);
  ASSERT_EQ(symlink("file", scratch.Path("link").c_str()), 0);
  const FileId before = Stat(scratch.Path("file")).id;
  ASSERT_TRUE(WriteFileAtomically(scratch.Path("link"), "new").ok());
  EXPECT_EQ(*ReadFile(scratch.Path("file")), "new");
  EXPECT_NE(Stat(scratch.Path("file")).id, before);
  struct stat status = {};
  stat(scratch.Path("file").c_str(), &status);
  EXPECT_EQ(status.st_mode & 0777U, 0600);
  EXPECT_THAT(*ListFolder(scratch.root()), ElementsAre("file", "link"));
  EXPECT_FALSE(WriteFileAtomically(scratch.root(), "x").ok());
}

TEST(Files, AnAtomicWriteFollowsADanglingLinkKeepsTheOwnerAndRespectsReadOnly) {
  const Scratch scratch;
  const std::string file = scratch.Path("file");
  ASSERT_EQ(symlink("file", scratch.Path("link").c_str()), 0);
  ASSERT_TRUE(WriteFileAtomically(scratch.Path("link"), "first").ok());
  EXPECT_EQ(ReadLink(scratch.Path("link")), "file");
  const uid_t owner = chown(file.c_str(), 65534, 65534) == 0 ? 65534 : geteuid();
  ASSERT_TRUE(WriteFileAtomically(file, "second").ok());
  struct stat status = {};
  stat(file.c_str(), &status);
  EXPECT_EQ(status.st_uid, owner);
  chmod(file.c_str(), 0444);
  EXPECT_THAT(WriteFileAtomically(file, "third").ToString(), HasSubstr("read-only"));
  EXPECT_EQ(*ReadFile(file), "second");
}

}  // namespace
}  // namespace isaprobe::internal
