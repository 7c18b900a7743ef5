#include "lib/doctor/commands/diagnosis/error_text.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/strings.h"

namespace isaprobe::internal {
namespace {

constexpr std::size_t kReach = 160;

// In a long log this is many times faster than string_view::find().
std::size_t FindText(absl::string_view text, absl::string_view phrase, std::size_t from) {
  const void* found =
      text.empty() ? nullptr
                   : memmem(text.data() + from, text.size() - from, phrase.data(), phrase.size());
  return found == nullptr ? absl::string_view::npos : static_cast<const char*>(found) - text.data();
}

// The GPU name that starts `text`, or "".
absl::string_view LeadingName(absl::string_view text) {
  if (!absl::StartsWith(text, "sm_") && !absl::StartsWith(text, "compute_") &&
      !absl::StartsWith(text, "gfx")) {
    return "";
  }
  text = text.substr(0, kReach);
  return absl::StripSuffix(text.substr(0, text.find_first_of(" '\"`,;()=[].")), ":");
}

// As in "'znver6' is not a recognized processor".
bool IsAboutSomethingElse(absl::string_view text, std::size_t at) {
  const std::size_t from = at - std::min(at, kReach);
  absl::string_view before = text.substr(from, at - from);
  if (!absl::ConsumeSuffix(&before, "' is ")) return false;
  const absl::string_view subject = absl::StripPrefix(before.substr(before.rfind('\'') + 1), "+");
  return LeadingName(subject).empty() && !absl::StartsWith(subject, "ptx");
}

// "[rank3]:", "(Worker pid=12)", "2026-01-02T03:04:05Z", "12:", "#7", or a word that starts a log
// line.
std::size_t PrefixLength(absl::string_view line) {
  constexpr std::size_t kLongestPrefix = 64;
  line = line.substr(0, kLongestPrefix);
  const auto has_digit = [](absl::string_view word) {
    return absl::c_any_of(word, absl::ascii_isdigit);
  };
  if (line[0] == '[' || line[0] == '(') {
    const std::size_t end = line.find(line[0] == '[' ? ']' : ')');
    if (end == absl::string_view::npos || !has_digit(line.substr(0, end))) return 0;
    return end + 1 + (absl::StartsWith(line.substr(end + 1), ":") ? 1 : 0);
  }
  for (const absl::string_view word : {"<stderr>:", "<stdout>:", "> "}) {
    if (absl::StartsWith(line, word)) return word.size();
  }
  const absl::string_view word = line.substr(0, line.find(' '));
  if (word.size() + 1 < line.size() && absl::ascii_isdigit(line[word.size() + 1]) &&
      (word == "ERROR" || word == "WARNING" || word == "INFO")) {
    return word.size();
  }
  const bool is_stamp = word.size() < line.size() && has_digit(word) &&
                        word.find_first_not_of("0123456789-:.,/TZ+#") == absl::string_view::npos &&
                        word.find_first_of(":-#/") != absl::string_view::npos;
  return is_stamp ? word.size() : 0;
}

// Returns whether the line had a prefix.
bool AppendLine(absl::string_view line, bool last_had_prefix, std::string& log) {
  // After "libx.so.1", a line that starts with "1: " is the rest of that name.
  const bool may_go_on =
      !last_had_prefix && log.size() > 1 && !line.empty() && absl::ascii_isdigit(line[0]) &&
      absl::StrContains(
          absl::string_view(log).substr(log.size() - std::min<std::size_t>(log.size(), 7)), ".so");
  const std::size_t whole = line.size();
  for (std::size_t length = 0; !may_go_on && !line.empty() && (length = PrefixLength(line)) > 0;) {
    line = absl::StripPrefix(line.substr(length), " ");
  }
  absl::StrAppend(&log, line, "\n");
  return line.size() < whole;
}

}  // namespace

std::string CleanLog(absl::string_view text) {
  constexpr std::pair<absl::string_view, char> kSpellings[] = {
      {"\\'", '\''},    {"\\n", '\n'},    {"\r\n", '\n'}, {"\r", '\n'},
      {"\u2018", '\''}, {"\u2019", '\''}, {"\u00a0", ' '}};
  constexpr std::size_t kLongestLine = std::size_t{64} << 10;
  std::string log;
  std::string line;
  bool had_prefix = false;
  log.reserve(text.size() + 1);
  while (!text.empty()) {
    char c = text[0];
    std::size_t length = 1;
    if (c == '\x1b' && absl::StartsWith(text, "\x1b[")) {
      text.remove_prefix(std::min(text.size() - 1, text.find_first_not_of("0123456789;?", 2)) + 1);
      continue;
    }
    if (c == '\\' || c == '\r' || !absl::ascii_isascii(c)) {
      for (const auto& [spelling, meaning] : kSpellings) {
        if (length == 1 && absl::StartsWith(text, spelling)) {
          std::tie(c, length) = std::pair(meaning, spelling.size());
        }
      }
    }
    text.remove_prefix(length);
    if (c != '\n') line.push_back(c);
    if (c == '\n' || text.empty() || (c == ' ' && line.size() > kLongestLine)) {
      had_prefix = AppendLine(line, had_prefix, log);
      line.clear();
    }
  }
  AppendLine(line, had_prefix, log);
  return log;
}

std::string WithoutHardWraps(absl::string_view log) {
  constexpr std::size_t kNarrowest = 30;
  std::size_t width = kNarrowest;
  for (const absl::string_view line : absl::StrSplit(log, '\n')) {
    width = std::max(width, line.size());
  }
  std::string joined;
  joined.reserve(log.size() + 1);
  for (const absl::string_view line : absl::StrSplit(log, '\n')) {
    absl::StrAppend(&joined, line, line.size() == width ? "" : "\n");
  }
  return joined;
}

std::string PlainErrorText(absl::string_view log) {
  std::string plain;
  plain.reserve(log.size());
  for (const char c : log) {
    if (!absl::ascii_isspace(c)) {
      plain.push_back(absl::ascii_tolower(c));
    } else if (!plain.empty() && plain.back() != ' ') {
      plain.push_back(' ');
    }
  }
  return plain;
}

std::optional<Phrase> FindPhrase(absl::string_view text, absl::string_view phrases) {
  std::optional<Phrase> first;
  for (const std::string& phrase : SplitOn(phrases, "|")) {
    std::size_t at = FindText(text, phrase, 0);
    while (at != absl::string_view::npos && IsAboutSomethingElse(text, at)) {
      at = FindText(text, phrase, at + 1);
    }
    if (at < (first ? first->start : text.size())) first = Phrase{at, at + phrase.size()};
  }
  return first;
}

std::vector<std::string> NamesNear(absl::string_view text, Phrase phrase) {
  const std::size_t at = phrase.start;
  std::multimap<std::size_t, std::string> found;
  for (std::size_t i = at - std::min(at, kReach); i < text.size() && i < at + kReach; ++i) {
    if (const absl::string_view name = LeadingName(text.substr(i)); !name.empty()) {
      found.emplace(i > at ? i - std::min(i, phrase.end) : at - i, name);
    }
  }
  std::vector<std::string> names;
  names.reserve(found.size());
  for (const auto& [distance, name] : found) names.push_back(name);
  return names;
}

std::vector<std::string> NamesWithoutCode(absl::string_view text) {
  constexpr std::size_t kMostNames = 16;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < text.size() && names.size() < kMostNames; ++i) {
    const absl::string_view name = LeadingName(text.substr(i));
    const absl::string_view rest = text.substr(i + name.size());
    // HIP's list of devices, and PyTorch's warning.
    if (!name.empty() && (absl::StartsWith(rest, " - [not found]") ||
                          absl::StartsWith(rest, " is not compatible"))) {
      AddOnce(names, std::string(name));
    }
  }
  return names;
}

}  // namespace isaprobe::internal
