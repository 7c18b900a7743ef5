// A file that changes while it is mapped.

#include "lib/core/system/mapped_file.h"

#include <unistd.h>

#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

TEST(MappedFile, OneThatIsCutShortSaysSo) {
  const Scratch scratch;
  const std::string path = scratch.Write("file", std::string(1 << 20, 'x'));
  const std::unique_ptr<MappedFile> file = MappedFile::Open(path).value();
  EXPECT_TRUE(file->Unchanged().ok());
  ASSERT_EQ(truncate(path.c_str(), 10), 0);
  EXPECT_THAT(std::string(file->Unchanged().message()), HasSubstr("changed while"));
}

}  // namespace

}  // namespace isaprobe::internal
