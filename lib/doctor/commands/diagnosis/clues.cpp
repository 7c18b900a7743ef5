#include "lib/doctor/commands/diagnosis/clues.h"

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/core/support/strings.h"
#include "lib/doctor/read/records/requirement.h"

namespace isaprobe::internal {

namespace {

bool IsInWord(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.' || c == '/' || c == '+';
}

void KeepLast(std::vector<std::string>& list, absl::string_view item) {
  constexpr std::size_t kMostClues = 16;
  if (item.empty() || (!list.empty() && list.back() == item)) return;
  list.erase(std::remove(list.begin(), list.end(), item), list.end());
  if (list.size() == kMostClues) list.erase(list.begin());
  list.emplace_back(item);
}

// "libx.so.12" of a word that may have a folder before it, or a full stop after.
absl::string_view LibraryIn(absl::string_view word) {
  word = word.substr(word.rfind('/') + 1);
  const std::size_t end = word.find(".so");
  if (end == absl::string_view::npos || !absl::StartsWith(word, "lib")) return "";
  return absl::StripSuffix(word.substr(0, word.find_first_not_of(".0123456789", end + 3)), ".");
}

bool SaysNotFound(absl::string_view before, absl::string_view after) {
  const auto has = [](absl::string_view text, const char* phrase) {
    return absl::StrContains(absl::AsciiStrToLower(text), phrase);
  };
  return has(after, "cannot open") || has(after, "cannot be") || has(after, "not found") ||
         has(after, "no such") || has(before, "load") || has(before, "find") || has(before, "open");
}

}  // namespace

Clues FindClues(absl::string_view log, const std::set<std::string>& packages) {
  constexpr std::size_t kLongestWord = 4096;
  constexpr std::size_t kAround = 24;
  Clues clues;
  absl::string_view previous;
  for (std::size_t at = 0, end = 0; at < log.size(); at = end + 1) {
    for (end = at; end < log.size() && IsInWord(log[end]);) ++end;
    const absl::string_view word = absl::StripSuffix(log.substr(at, end - at), ".");
    if (word.empty() || word.size() > kLongestWord) continue;
    const absl::string_view before = log.substr(at - std::min(at, kAround), std::min(at, kAround));
    const absl::string_view after = log.substr(end, kAround);
    const bool is_version =
        previous == "version" && absl::ascii_isupper(word[0]) && absl::StrContains(word, '_');
    if (previous == "symbol" || is_version) KeepLast(clues.symbols, word);
    const bool goes_on =
        !clues.missing.empty() && clues.missing.back() == previous && absl::EndsWith(before, ", ");
    if (const absl::string_view library = LibraryIn(word);
        !library.empty() && (goes_on || SaysNotFound(before, after))) {
      KeepLast(clues.missing, library);
    }
    if (const absl::string_view inside = Between(word, "-packages/", ""); !inside.empty()) {
      KeepLast(clues.modules, inside.substr(0, inside.find_first_of("/.")));
    }
    const bool is_path =
        (word[0] == '/' || absl::StartsWith(word, "./")) && !absl::EndsWith(word, ".py");
    if (is_path || absl::StartsWith(after, ": error while") ||
        absl::StartsWith(after, ": symbol lookup")) {
      KeepLast(clues.files, word);
    }
    if (word.size() < 64 && absl::ascii_isalpha(word[0])) {
      if (std::string name = NormalPackageName(word.substr(0, word.find('.')));
          packages.count(name) > 0) {
        clues.words.insert(std::move(name));
      }
    }
    previous = word;
  }
  return clues;
}

}  // namespace isaprobe::internal
