#include "lib/doctor/read/records/python_version.h"

#include <climits>
#include <cstddef>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "isaprobe/version.h"
#include "lib/core/support/strings.h"

namespace isaprobe::internal {
namespace {

struct PythonVersion {
  int epoch = 0;
  std::vector<int> release;
  std::optional<std::pair<int, int>> pre;  // Alpha, beta or candidate, and its number.
  std::optional<int> post;
  std::optional<int> dev;
  std::string local;

  std::pair<int, std::vector<int>> Base() const {
    std::vector<int> numbers = release;
    while (!numbers.empty() && numbers.back() == 0) numbers.pop_back();
    return {epoch, numbers};
  }
  auto Key() const {
    const std::pair<int, int> no_pre(dev && !post ? -1 : INT_MAX, 0);
    return std::tuple(Base(), pre.value_or(no_pre), post.value_or(-1), dev.value_or(INT_MAX));
  }
  bool StartsWith(const PythonVersion& prefix, std::size_t count) const {
    std::vector<int> mine = release;
    std::vector<int> theirs = prefix.release;
    mine.resize(count);
    theirs.resize(count);
    return epoch == prefix.epoch && mine == theirs;
  }
};

std::optional<int> TakeNumber(absl::string_view& text) {
  const absl::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  const std::optional<int> number = ParseNumber(digits);
  if (number) text.remove_prefix(digits.size());
  return number;
}

// One of `words` and its number, either of which may follow a separator.
std::optional<int> TakePart(absl::string_view& text, const char* words) {
  const auto skip = [](absl::string_view rest) {
    return rest.substr(rest.find_first_of("._-") == 0 ? 1 : 0);
  };
  for (const std::string& word : SplitOn(words, " ")) {
    absl::string_view rest = skip(text);
    if (!absl::ConsumePrefix(&rest, word)) continue;
    text = rest;
    rest = skip(rest);
    const std::optional<int> number = TakeNumber(rest);
    if (number) text = rest;
    return number.value_or(0);
  }
  return std::nullopt;
}

std::optional<PythonVersion> ParsePythonVersion(absl::string_view written) {
  const std::string lower = absl::AsciiStrToLower(absl::StripAsciiWhitespace(written));
  absl::string_view text = absl::StripPrefix(lower, "v");
  PythonVersion version;
  if (absl::StrContains(text, '!')) {
    version.epoch = TakeNumber(text).value_or(0);
    text = absl::StripPrefix(text, "!");
  }
  do {
    const std::optional<int> number = TakeNumber(text);
    if (!number) return std::nullopt;
    version.release.push_back(*number);
  } while (text.size() > 1 && absl::ascii_isdigit(text[1]) && absl::ConsumePrefix(&text, "."));
  int stage = 0;
  for (const char* words : {"alpha a", "beta b", "preview pre rc c"}) {
    if (const std::optional<int> number = version.pre ? std::nullopt : TakePart(text, words)) {
      version.pre = {stage, *number};
    }
    ++stage;
  }
  version.post = TakePart(text, "post rev r");
  if (!version.post && text.size() > 1 && absl::ascii_isdigit(text[1]) &&
      absl::ConsumePrefix(&text, "-")) {
    version.post = TakeNumber(text);
  }
  version.dev = TakePart(text, "dev");
  if (absl::ConsumePrefix(&text, "+")) version.local = std::string(std::exchange(text, ""));
  return text.empty() ? std::optional(version) : std::nullopt;
}

std::optional<bool> MeetsSpecifier(const PythonVersion& have, absl::string_view written,
                                   absl::string_view specifier) {
  const absl::string_view comparison = specifier.substr(0, specifier.find_first_not_of("<>=!~"));
  specifier = absl::StripAsciiWhitespace(specifier.substr(comparison.size()));
  if (comparison == "===") return absl::EqualsIgnoreCase(written, specifier);
  const bool wildcard = absl::ConsumeSuffix(&specifier, ".*");
  const std::optional<PythonVersion> bound = ParsePythonVersion(specifier);
  if (!bound) return std::nullopt;
  if (comparison == "==" || comparison == "!=") {
    const bool equal = wildcard ? have.StartsWith(*bound, bound->release.size())
                                : have.Key() == bound->Key() &&
                                      (bound->local.empty() || have.local == bound->local);
    return equal == (comparison == "==");
  }
  if (wildcard || !bound->local.empty()) return std::nullopt;
  const bool same_base = have.Base() == bound->Base();
  if (comparison == ">=") return have.Key() >= bound->Key();
  if (comparison == "<=") return have.Key() <= bound->Key();
  if (comparison == "<") {
    return have.Key() < bound->Key() &&
           (!same_base || bound->pre || bound->dev || !(have.pre || have.dev));
  }
  if (comparison == ">") {
    return have.Key() > bound->Key() && (!same_base || bound->post || !have.post);
  }
  if (comparison != "~=" || bound->release.size() < 2) return std::nullopt;
  return have.Key() >= bound->Key() && have.StartsWith(*bound, bound->release.size() - 1);
}

}  // namespace

std::optional<bool> MeetsPythonRange(absl::string_view version, absl::string_view specifiers) {
  const std::optional<PythonVersion> have = ParsePythonVersion(version);
  if (!have) return std::nullopt;
  bool all = true;
  for (const std::string& specifier : SplitOn(specifiers, ",")) {
    const std::optional<bool> met =
        MeetsSpecifier(*have, version, absl::StripAsciiWhitespace(specifier));
    if (!met) return std::nullopt;
    all &= *met;
  }
  return all;
}

bool IsOlderPythonVersion(absl::string_view a, absl::string_view b) {
  return ParsePythonVersion(a).value_or(PythonVersion()).Key() <
         ParsePythonVersion(b).value_or(PythonVersion()).Key();
}

std::string PythonRelease(absl::string_view version) {
  return std::string(
      absl::StripSuffix(version.substr(0, version.find_first_not_of("0123456789.")), "."));
}

bool TagsFitPython(const std::vector<std::string>& tags, Version python) {
  return tags.empty() || absl::c_any_of(tags, [&](const std::string& tag) {
           const std::vector<std::string> parts = SplitOn(tag, "-");
           if (parts.size() != 3) return true;
           return absl::c_any_of(SplitOn(parts[0], "."), [&](absl::string_view name) {
             if (!absl::ConsumePrefix(&name, "cp3")) return absl::StartsWith(name, "py3");
             const int minor = ParseNumber(name).value_or(-1);
             return parts[1] == "abi3" ? minor <= python.minor : minor == python.minor;
           });
         });
}

}  // namespace isaprobe::internal
