#include "lib/core/support/strings.h"

#include <fnmatch.h>

#include <algorithm>
#include <cstddef>
#include <numeric>

#include "absl/algorithm/container.h"
#include "absl/strings/str_split.h"

namespace isaprobe::internal {
namespace {

// Edits needed to turn `a` into `b`, counting a swap of neighbours as one.
std::size_t EditDistance(absl::string_view a, absl::string_view b) {
  std::vector<std::size_t> before(b.size() + 1);
  std::vector<std::size_t> previous(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    before.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min(
          {previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string> SplitOn(absl::string_view text, absl::string_view separators) {
  return absl::StrSplit(text, absl::ByAnyChar(separators), absl::SkipEmpty());
}

std::vector<std::string> SplitList(absl::string_view text) { return SplitOn(text, ",; \t\r\n"); }

std::optional<int> ParseNumber(absl::string_view text) {
  if (text.empty() || text.size() > 9) return std::nullopt;
  int value = 0;
  for (const char c : text) {
    if (c < '0' || c > '9') return std::nullopt;
    value = value * 10 + (c - '0');
  }
  return value;
}

std::string Nearest(absl::string_view typed, const std::vector<std::string>& names) {
  if (typed.size() > 64) return "";
  std::string best;
  std::size_t best_distance = typed.size() < 5 ? 2 : 3;
  for (const std::string& name : names) {
    const auto [shorter, longer] = std::minmax({name.size(), typed.size()});
    if (longer - shorter >= best_distance) continue;
    const std::size_t distance = EditDistance(typed, name);
    if (distance < best_distance) {
      best = name;
      best_distance = distance;
    }
  }
  return best;
}

absl::string_view Between(absl::string_view text, absl::string_view before,
                          absl::string_view after) {
  const std::size_t start = text.find(before);
  if (start == absl::string_view::npos) return "";
  text.remove_prefix(start + before.size());
  return after.empty() ? text : text.substr(0, text.find(after));
}

bool MatchesAny(absl::string_view name, absl::string_view patterns) {
  const std::string text(name);
  return absl::c_any_of(SplitOn(patterns, " "), [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
  });
}

}  // namespace isaprobe::internal
