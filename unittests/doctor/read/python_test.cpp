// Python files, as far as they are read.

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "lib/doctor/read/python/source.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

using Runs = Statement::Runs;

// Each import, with "?" after one that may not run and "!" after one in an `except`.
std::vector<std::string> ImportsIn(absl::string_view text) {
  std::vector<std::string> imports;
  for (const Statement& each : ScanPython(text).top_level) {
    if (each.kind != Statement::Kind::kImport) continue;
    imports.push_back(absl::StrCat(each.name, each.more.empty() ? "" : ":",
                                   absl::StrJoin(each.more, ","),
                                   each.runs == Runs::kAlways  ? ""
                                   : each.runs == Runs::kMaybe ? "?"
                                                               : "!"));
  }
  return imports;
}

TEST(PythonSource, ImportsAreReadWithHowSurelyTheyRun) {
  EXPECT_THAT(ImportsIn("import a.b as c, d\nfrom ..e import (f,  # g\n  h as i)\n"),
              ElementsAre("a.b", "d", "..e:f,h"));
  EXPECT_THAT(ImportsIn("try: import a; import b\nexcept E:\n\timport c\nimport d"),
              ElementsAre("a?", "b?", "c!", "d"));
  EXPECT_THAT(
      ImportsIn("\xEF\xBB\xBFif x:\r\n  import a\r\n\r\n# c\r\n  import b\r\nimport \\\r\n c\r\n"),
      ElementsAre("a?", "b?", "c"));
}

TEST(PythonSource, WhatNeverRunsIsLeftOut) {
  EXPECT_THAT(
      ImportsIn(
          "def f(\n):\n  x = \"\"\"\nimport a\n\"\"\"\n  import b\nif TYPE_CHECKING:\n  import c\n"
          "if sys.platform == 'win32': import d\nelse:\n  import e\ns = \"import f\"\n"),
      ElementsAre("e?"));
}

TEST(PythonSource, ALoadersFunctionsAndWordsAreKept) {
  const PythonSource source =
      ScanPython("class A:\n def __init__(self):\n  ctypes.CDLL('libcudnn.so.9', RTLD_GLOBAL)\n");
  ASSERT_EQ(source.functions.at("A").size(), 1);
  EXPECT_THAT(source.functions.at("A")[0].more, ElementsAre("libcudnn.so.9"));
  EXPECT_TRUE(source.loads_globally && source.words.count("cudnn") > 0);
  EXPECT_EQ(LibraryWord("libk_cuda124.so"), "k_cuda");
}

}  // namespace

}  // namespace isaprobe::internal
