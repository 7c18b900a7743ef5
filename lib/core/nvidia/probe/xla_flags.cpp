#include "lib/core/nvidia/probe/xla_flags.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace isaprobe::internal {
namespace {

std::string TakeUntil(absl::string_view& text, absl::string_view stops) {
  std::string taken(text.substr(0, text.find_first_of(stops)));
  text.remove_prefix(taken.size());
  return taken;
}

// Quotes count only right after the '='. Backslashes escape only inside "".
std::string TakeValue(absl::string_view& text) {
  std::string value;
  if (absl::ConsumePrefix(&text, "'")) {
    value = TakeUntil(text, "'");
    absl::ConsumePrefix(&text, "'");
  } else if (absl::ConsumePrefix(&text, "\"")) {
    while (!text.empty() && !absl::ConsumePrefix(&text, "\"")) {
      if (text.size() > 1) absl::ConsumePrefix(&text, "\\");
      value.push_back(text.front());
      text.remove_prefix(1);
    }
  } else {
    value = TakeUntil(text, " \t\r\n");
  }
  return value;
}

}  // namespace

std::vector<XlaFlag> SplitXlaFlags(absl::string_view flags) {
  std::vector<XlaFlag> result;
  while (!(flags = absl::ClippedSubstr(flags, flags.find_first_not_of(" \t\r\n"))).empty()) {
    const absl::string_view start = flags;
    XlaFlag& flag = result.emplace_back();
    flag.name = TakeUntil(flags, "= \t\r\n");
    if (absl::ConsumePrefix(&flags, "=")) flag.value = TakeValue(flags);
    flag.text = std::string(start.substr(0, start.size() - flags.size()));
  }
  return result;
}

std::string FormatXlaFlag(absl::string_view name, absl::string_view value) {
  if (value.find_first_of(" \t\r\n\"'") == absl::string_view::npos) {
    return absl::StrCat(name, "=", value);
  }
  return absl::StrCat(name, "=\"", absl::StrReplaceAll(value, {{"\\", "\\\\"}, {"\"", "\\\""}}),
                      "\"");
}

}  // namespace isaprobe::internal
