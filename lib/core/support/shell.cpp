#include "lib/core/support/shell.h"

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "lib/core/support/unicode.h"

namespace isaprobe::internal {
namespace {

std::string ShellWord(absl::string_view text) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("_-+=:,./", c);
  };
  if (!text.empty() && absl::c_all_of(text, is_plain)) return std::string(text);
  return absl::StrCat("'", absl::StrReplaceAll(text, {{"'", "'\\''"}}), "'");
}

}  // namespace

std::string PrintableShellWord(absl::string_view text) {
  if (Printable(text) == text) return ShellWord(text);
  std::string word;
  for (const char c : ShellWord(text)) {
    word += absl::ascii_isprint(c) || c == '\n'
                ? std::string(1, c)
                : absl::StrFormat(R"sh('"$(printf '\%03o')"')sh", static_cast<unsigned char>(c));
  }
  return word;
}

std::string ShellWords(const std::vector<std::string>& words) {
  return absl::StrJoin(words, " ",
                       [](std::string* out, const std::string& word) { *out += ShellWord(word); });
}

std::string PosixExport(absl::string_view name, absl::string_view value) {
  return absl::StrCat("export ", name, "=", ShellWord(value), "\n");
}

std::string FishExport(absl::string_view name, absl::string_view value) {
  // Newlines are written as escapes, since `eval (...)` splits its input on them.
  return absl::StrCat("set -gx ", name, " '",
                      absl::StrReplaceAll(value, {{"\\", "\\\\"}, {"'", "\\'"}, {"\n", "'\\n'"}}),
                      "';\n");
}

}  // namespace isaprobe::internal
