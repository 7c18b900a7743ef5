// A file that changes while it is mapped.

#include "lib/system/mapped_file.h"

#include <unistd.h>

#include <csignal>

#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

TEST(MappedFile, OneThatIsCutShortReadsAsZerosAndSaysSo) {
  const Scratch scratch;
  const std::string path = scratch.Write("file", std::string(1 << 20, 'x'));
  struct sigaction before = {};
  sigaction(SIGBUS, nullptr, &before);
  {
    const std::unique_ptr<MappedFile> file = MappedFile::Open(path).value();
    EXPECT_TRUE(file->Unchanged().ok());
    ASSERT_EQ(truncate(path.c_str(), 10), 0);
    EXPECT_EQ(file->bytes().back(), '\0');
    EXPECT_THAT(std::string(file->Unchanged().message()), HasSubstr("changed while"));
  }
  struct sigaction after = {};
  sigaction(SIGBUS, nullptr, &after);
  EXPECT_EQ(after.sa_sigaction, before.sa_sigaction);
}

}  // namespace

}  // namespace isaprobe::internal
