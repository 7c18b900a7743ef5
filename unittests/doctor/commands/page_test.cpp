#include "lib/doctor/commands/output/page.h"

#include "isaprobe/subprocess.h"
#include "lib/core/support/shell.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

TEST(Page, WrapsBesideItsLabelAndEscapes) {
  Page page(false, false);
  page.Row("label", std::string(60, 'a') + " bbbbb c\x1b");
  EXPECT_EQ(page.Take(),
            "  label       " + std::string(60, 'a') + " bbbbb\n              c\\x1b\n");
}

TEST(ShellText, ARealShellReadsBackEveryByte) {
  std::string value = "$(exit 1) `x` ~";
  for (int byte = 1; byte < 256; ++byte) value.push_back(static_cast<char>(byte));
  EXPECT_EQ(RunTool({{"sh"}, PosixExport("V", value) + "printf %s \"$V\""}).out, value);
}

}  // namespace
}  // namespace isaprobe::internal
