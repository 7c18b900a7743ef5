#include "lib/diagnosis/error_text.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "lib/support/containers.h"
#include "lib/support/strings.h"

namespace isaprobe::internal {
namespace {

constexpr std::size_t kReach = 160;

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

}  // namespace

std::string PlainErrorText(absl::string_view text) {
  constexpr std::pair<absl::string_view, char> kSpellings[] = {
      {"\\'", '\''}, {"\\n", ' '}, {"\u2018", '\''}, {"\u2019", '\''}, {"\u00a0", ' '}};
  std::string plain;
  plain.reserve(text.size());
  while (!text.empty()) {
    char c = absl::ascii_isspace(text[0]) ? ' ' : absl::ascii_tolower(text[0]);
    std::size_t length = 1;
    for (const auto& [spelling, meaning] : kSpellings) {
      if (text[0] == spelling[0] && absl::StartsWith(text, spelling)) {
        std::tie(c, length) = std::pair(meaning, spelling.size());
      }
    }
    if (c != ' ' || (!plain.empty() && plain.back() != ' ')) plain.push_back(c);
    text.remove_prefix(length);
  }
  return plain;
}

std::optional<Phrase> FindPhrase(absl::string_view text, absl::string_view phrases) {
  std::optional<Phrase> first;
  for (const std::string& phrase : SplitOn(phrases, "|")) {
    std::size_t at = text.find(phrase);
    while (at != absl::string_view::npos && IsAboutSomethingElse(text, at)) {
      at = text.find(phrase, at + 1);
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
