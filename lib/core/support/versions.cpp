#include "lib/core/support/versions.h"

#include <algorithm>
#include <cstddef>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"

namespace isaprobe {

std::string Version::ToString() const {
  return patch < 0 ? absl::StrCat(major, ".", minor) : absl::StrCat(major, ".", minor, ".", patch);
}

namespace internal {

std::optional<Version> ParseVersion(absl::string_view text) {
  const absl::string_view digits = absl::StripAsciiWhitespace(text);
  const std::optional<Version> version = LeadingVersion(digits);
  if (!version || digits.find_first_not_of("0123456789.") != absl::string_view::npos ||
      digits.back() == '.' || absl::StrContains(digits, "..") || absl::c_count(digits, '.') > 2) {
    return std::nullopt;
  }
  return version;
}

std::optional<Version> LeadingVersion(absl::string_view text) {
  Version version;
  for (int* part : {&version.major, &version.minor, &version.patch}) {
    std::size_t digits = 0;
    while (digits < text.size() && absl::ascii_isdigit(text[digits])) ++digits;
    if (digits == 0 && part != &version.major) break;
    const std::optional<int> number = ParseNumber(text.substr(0, digits));
    if (!number) return std::nullopt;
    *part = *number;
    text.remove_prefix(digits);
    if (!absl::ConsumePrefix(&text, ".")) break;
  }
  return version;
}

std::optional<int> ParseVersionField(absl::string_view text, absl::string_view name) {
  const std::vector<std::string> words = SplitOn(WithoutBom(text), " \t\r\n=");
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    if (words[i] != name) continue;
    if (const std::optional<int> number = ParseNumber(words[i + 1])) return number;
  }
  return std::nullopt;
}

std::optional<VersionRange> VersionRange::Parse(absl::string_view text) {
  VersionRange range;
  for (const std::string& bound : SplitOn(text, ",")) {
    const std::string comparison = bound.substr(0, bound.find_first_not_of("<>=!"));
    const std::optional<Version> version = ParseVersion(bound.substr(comparison.size()));
    if (!version || !Contains(SplitList("< <= > >= == = !="), comparison)) return std::nullopt;
    range.bounds_.push_back(
        {comparison, *version, 1 + static_cast<int>(absl::c_count(bound, '.'))});
  }
  return range.bounds_.empty() ? std::nullopt : std::optional(range);
}

int VersionRange::HighestMajor() const {
  int major = 0;
  for (const Bound& bound : bounds_) major = std::max(major, bound.version.major);
  return major;
}

bool VersionRange::Accepts(Version version) const {
  return absl::c_all_of(bounds_, [&](const Bound& bound) {
    const Version cut{version.major, bound.parts > 1 ? version.minor : 0,
                      bound.parts > 2 ? version.patch : -1};
    if (bound.comparison == "!=") return cut != bound.version;
    if (cut == bound.version) return absl::StrContains(bound.comparison, '=');
    return absl::StrContains(bound.comparison, cut < bound.version ? '<' : '>');
  });
}

}  // namespace internal
}  // namespace isaprobe
