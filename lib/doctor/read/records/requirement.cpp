#include "lib/doctor/read/records/requirement.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/core/support/strings.h"
#include "lib/doctor/read/records/python_version.h"

namespace isaprobe::internal {
namespace {

class MarkerReader {
 public:
  MarkerReader(absl::string_view text, const MarkerValues& values) : text_(text), values_(values) {}

  bool Or(int depth = 0) {
    bool holds = And(depth);
    while (Take("or")) holds |= And(depth);
    return holds;
  }

  bool IsValid() {
    Or();
    return is_valid_ && absl::StripAsciiWhitespace(text_).empty();
  }

 private:
  bool Take(absl::string_view word) {
    text_ = absl::StripLeadingAsciiWhitespace(text_);
    return absl::ConsumePrefix(&text_, word);
  }

  absl::string_view TakeWhile(const char* characters) {
    text_ = absl::StripLeadingAsciiWhitespace(text_);
    const absl::string_view taken = text_.substr(0, text_.find_first_not_of(characters));
    text_.remove_prefix(taken.size());
    return taken;
  }

  bool And(int depth) {
    bool holds = Comparison(depth);
    while (Take("and")) holds &= Comparison(depth);
    return holds;
  }

  std::optional<std::string> Value() {
    for (const char* quote : {"'", "\""}) {
      if (!Take(quote)) continue;
      const absl::string_view value = text_.substr(0, text_.find(quote));
      text_.remove_prefix(std::min(text_.size(), value.size() + 1));
      return std::string(value);
    }
    const absl::string_view name = TakeWhile("abcdefghijklmnopqrstuvwxyz_.");
    if (name == "python_version" || name == "python_full_version" ||
        name == "implementation_version") {
      if (!values_.python) return std::nullopt;
      const auto [major, minor, patch] = *values_.python;
      return name == "python_version"
                 ? absl::StrCat(major, ".", minor)
                 : absl::StrCat(major, ".", minor, ".", patch < 0 ? 99 : patch);
    }
    is_about_extra_ |= name == "extra";
    const std::map<absl::string_view, std::string> known = {
        {"extra", values_.extra},
        {"platform_machine", values_.machine},
        {"sys_platform", "linux"},
        {"platform_system", "Linux"},
        {"os_name", "posix"},
        {"implementation_name", "cpython"},
        {"platform_python_implementation", "CPython"}};
    const auto found = known.find(name);
    is_valid_ &=
        found != known.end() || MatchesAny(name,
                                           "platform_release platform_version os.name sys.platform "
                                           "platform.* python_implementation");
    return found != known.end() ? std::optional(found->second) : std::nullopt;
  }

  bool Comparison(int depth) {
    constexpr int kDeepest = 32;
    if (depth < kDeepest && Take("(")) {
      const bool holds = Or(depth + 1);
      return Take(")") && holds;
    }
    is_about_extra_ = false;
    const std::optional<std::string> left = Value();
    const bool is_negated = Take("not");
    const absl::string_view comparison = Take("in") ? "in" : TakeWhile("<>=!~");
    const std::optional<std::string> right = Value();
    if (!left || !right) return false;
    if (comparison == "in") return absl::StrContains(*right, *left) != is_negated;
    const bool equal =
        is_about_extra_ ? NormalPackageName(*left) == NormalPackageName(*right) : left == right;
    return MeetsPythonRange(*left, absl::StrCat(comparison, *right))
        .value_or(comparison == (equal ? "==" : "!="));
  }

  absl::string_view text_;
  const MarkerValues& values_;
  bool is_about_extra_ = false;
  bool is_valid_ = true;
};

}  // namespace

std::string NormalPackageName(absl::string_view name) {
  return absl::StrJoin(SplitOn(absl::AsciiStrToLower(name), "-_."), "-");
}

std::optional<Requirement> Requirement::Parse(absl::string_view text) {
  const std::string plain = absl::StrReplaceAll(text.substr(0, text.find(';')),
                                                {{" ", ""}, {"\t", ""}, {"(", ""}, {")", ""}});
  const std::size_t end = std::min(plain.size(), plain.find_first_of("<>=!~[@"));
  if (end == 0) return std::nullopt;
  Requirement requirement{NormalPackageName(plain.substr(0, end)),
                          {},
                          plain.substr(end),
                          std::string(Between(text, ";", ""))};
  if (absl::StartsWith(requirement.range, "[")) {
    requirement.extras = SplitOn(Between(plain, "[", "]"), ",");
    requirement.range = std::string(Between(plain, "]", ""));
  }
  if (absl::StartsWith(requirement.range, "@")) requirement.range.clear();  // A URL.
  return requirement;
}

std::string Requirement::Text() const {
  return absl::StrCat(name,
                      extras.empty() ? "" : absl::StrCat("[", absl::StrJoin(extras, ","), "]"),
                      range, marker.empty() ? "" : ";", marker);
}

bool Requirement::Accepts(absl::string_view version) const {
  return MeetsPythonRange(version, range).value_or(true);
}

bool Requirement::IsNarrow() const {
  return absl::StrContains(range, "==") || absl::StrContains(range, "~=") ||
         (absl::StrContains(range, '<') && absl::StrContains(range, '>'));
}

bool Requirement::HasValidMarker() const {
  return absl::StripAsciiWhitespace(marker).empty() || MarkerReader(marker, {}).IsValid();
}

bool Requirement::AppliesTo(const MarkerValues& values) const {
  return absl::StripAsciiWhitespace(marker).empty() || MarkerReader(marker, values).Or();
}

}  // namespace isaprobe::internal
