#include "lib/core/amd/probe/tool_output.h"

#include <cstddef>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/programs.h"
#include "re2/re2.h"

namespace isaprobe::internal {

std::map<std::string, std::uint64_t> ParseKfdProperties(absl::string_view text) {
  std::map<std::string, std::uint64_t> properties;
  for (const std::string& line : SplitOn(WithoutBom(text), "\r\n")) {
    const std::vector<std::string> words = SplitOn(line, " \t");
    std::uint64_t value = 0;
    if (words.size() == 2 && absl::SimpleAtoi(words[1], &value)) {
      properties.emplace(words[0], value);
    }
  }
  return properties;
}

std::optional<std::string> ProcessorOfKfdVersion(std::uint64_t version) {
  if (version > 999999) return std::nullopt;
  const int number = static_cast<int>(version);
  return GfxName({number / 10000, number / 100 % 100, number % 100});
}

std::optional<std::string> ParseGfxOverride(absl::string_view text) {
  Version version;
  const RE2 pattern(R"(\s*\+?(\d{1,3})\.\s*\+?(\d{1,3})\.\s*\+?(\d{1,3}))", RE2::Latin1);
  if (!RE2::FullMatch({text.data(), text.size()}, pattern, &version.major, &version.minor,
                      &version.patch)) {
    return std::nullopt;
  }
  return GfxName(version);
}

std::optional<std::vector<RocminfoGpu>> ParseRocminfo(absl::string_view text) {
  struct Agent {
    std::map<std::string, std::string> fields;  // The first of each: "Name" recurs.
    std::vector<std::string> isas;
  };
  std::string plain(text);
  RE2::GlobalReplace(&plain, RE2(R"(\x1b\[[0-9;]*m)", RE2::Latin1), "");
  std::vector<Agent> agents;
  for (const std::string& raw : SplitOn(plain, "\r\n")) {
    absl::string_view line = absl::StripAsciiWhitespace(raw);
    if (absl::ConsumePrefix(&line, "Agent ") && ParseNumber(line)) agents.emplace_back();
    const std::size_t colon = line.find(':');
    if (agents.empty() || colon == absl::string_view::npos) continue;
    std::string value(absl::StripAsciiWhitespace(line.substr(colon + 1)));
    if (absl::StartsWith(value, "amdgcn-")) agents.back().isas.push_back(value);
    agents.back().fields.emplace(line.substr(0, colon), std::move(value));
  }
  if (agents.empty()) return std::nullopt;

  std::vector<RocminfoGpu> gpus;
  for (Agent& agent : agents) {
    // By type, since an MI300A's CPU agent has the accelerator's name.
    if (agent.fields["Device Type"] != "GPU") continue;
    agent.isas.push_back(agent.fields["Name"]);
    const std::size_t before = gpus.size();
    for (const std::string& isa : agent.isas) {
      const absl::StatusOr<GfxTarget> target = ParseGfxTarget(isa);
      if (!target.ok() || IsGeneric(target->processor)) continue;
      gpus.push_back({*target, agent.fields["Marketing Name"], agent.fields["Uuid"]});
      break;
    }
    if (gpus.size() == before) return std::nullopt;
  }
  return gpus;
}

std::optional<Version> ParseLldVersion(absl::string_view text) {
  return FirstVersion(text, R"(LLD (\d{1,3}\.\d{1,2}\.\d{1,3})(?:\D|$))");
}

}  // namespace isaprobe::internal
