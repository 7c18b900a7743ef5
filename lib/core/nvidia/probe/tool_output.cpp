#include "lib/core/nvidia/probe/tool_output.h"

#include <cstddef>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/strings.h"
#include "lib/core/system/programs.h"

namespace isaprobe::internal {
std::optional<Banner> ParseCudaBanner(absl::string_view text) {
  std::optional<Version> version =
      FirstVersion(text, R"(release [\d.]+, V(\d{1,2}\.\d{1,2}\.\d{1,5})\b)");
  if (!version) version = FirstVersion(text, R"(release (\d{1,2}\.\d{1,2})\b)");
  if (!version) return std::nullopt;
  return Banner{*version, FirstGroup(text, R"((?m)^Build ([!-~]+))").value_or("").substr(0, 100),
                FirstGroup(text, R"(: NVIDIA \(R\) ([ -~]+))").value_or("")};
}

std::vector<Version> ParsePtxVersions(absl::string_view text) {
  std::vector<std::string> words;
  for (const std::string& line : SplitOn(text, "\r\n")) {
    const absl::string_view word = absl::StripAsciiWhitespace(line);
    if (absl::c_count(word, '.') == 1 && Version::Parse(word).ok()) words.emplace_back(word);
  }
  return ParsePtxList(absl::StrJoin(words, " ")).value_or(std::vector<Version>{});
}

std::optional<Version> ParseNewestPtx(absl::string_view text) {
  return FirstVersion(text, R"(current version is '(\d{1,2}\.\d{1,2})')");
}

std::vector<SmTarget> ParsePtxasTargets(absl::string_view text, absl::string_view option) {
  absl::string_view section = absl::ClippedSubstr(text, text.find(option));
  if (const std::size_t own_line = section.find(absl::StrCat("\n", option));
      own_line != absl::string_view::npos) {
    section.remove_prefix(own_line + 1);
  }
  std::vector<SmTarget> targets;
  for (const std::string& word : SplitOn(section.substr(0, section.find("\n--")), "'")) {
    const std::optional<SmTarget> target =
        absl::StartsWith(word, "sm_") ? ParseSmTarget(word) : std::nullopt;
    if (target) AddOnce(targets, *target);
  }
  absl::c_sort(targets);
  return targets;
}

std::vector<SmTarget> ParsePtxasArchs(absl::string_view text) {
  std::vector<int> numbers;
  for (const std::string& word : SplitList(text)) {
    const int number = ParseNumber(word).value_or(0);
    if (!PtxFloor({number})) return {};
    AddOnce(numbers, number);
  }
  std::vector<SmTarget> targets;
  for (const SmTarget target : KnownSmTargets()) {
    if (Contains(numbers, target.number)) targets.push_back(target);
  }
  return targets;
}

}  // namespace isaprobe::internal
