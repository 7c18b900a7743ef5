// Words and numbers in text.

#ifndef ISAPROBE_LIB_CORE_SUPPORT_STRINGS_H_
#define ISAPROBE_LIB_CORE_SUPPORT_STRINGS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace isaprobe::internal {

// The non-empty items between any of `separators`.
std::vector<std::string> SplitOn(absl::string_view text, absl::string_view separators);

// The items of a list that a person typed, split on commas, semicolons and
// white space.
std::vector<std::string> SplitList(absl::string_view text);

// A plain decimal of at most nine digits: no sign, space or prefix.
std::optional<int> ParseNumber(absl::string_view text);

// The entry of `names` that `typed` is probably a slip for, or "".
std::string Nearest(absl::string_view typed, const std::vector<std::string>& names);

// What stands between `before` and `after`, or the end if `after` is empty or absent. Without
// `before`, it is "".
absl::string_view Between(absl::string_view text, absl::string_view before,
                          absl::string_view after);

// Whether `name` is one of `patterns`, which are parted by spaces. A `*` stands for any text, and
// `[a-c]` for one such character.
bool MatchesAny(absl::string_view name, absl::string_view patterns);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SUPPORT_STRINGS_H_
