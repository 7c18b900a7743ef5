#include "lib/doctor/read/records/triton_releases.h"

#include <algorithm>
#include <limits>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "isaprobe/version.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/picked_tool.h"
#include "lib/doctor/read/records/recorded.h"

namespace isaprobe::internal {
namespace {

constexpr TritonHabits kTritonHabits[] = {
    {{3, 0, 0}, TritonHabits::Runs::kAnyFile, {}, true, true},
    {{3, 3, 0}, TritonHabits::Runs::kAnyFile, {}, true},
    {{3, 4, 0}, TritonHabits::Runs::kAnyExecutable, {}, true},
    {{3, 5, 0}, TritonHabits::Runs::kAnything, {}, true},
    {{3, 6, 0}, TritonHabits::Runs::kAnything, {}, false},
    {{3, 7, 0}, TritonHabits::Runs::kAnything, {12, 2}, false}};

}  // namespace

const TritonHabits& TritonHabitsOf(const Framework& triton) {
  const TritonHabits* found = kTritonHabits;
  for (const TritonHabits& row : kTritonHabits) {
    if (row.first <= LeadingVersion(triton.version)) found = &row;
  }
  return *found;
}

const RecordedTriton& TritonRow(const Framework& triton) {
  const Version version = LeadingVersion(triton.version).value_or(Version{});
  const RecordedTriton* nearest = kRecordedTritons;
  for (const RecordedTriton& row : kRecordedTritons) {
    if (row.version <= version) nearest = &row;
  }
  return *nearest;
}

bool IsRecordedTriton(const Framework& triton) {
  return triton.version == TritonRow(triton).version.ToString();
}

std::string Exportable(const std::string& variable) {
  return absl::StrContains(variable, '-') ? "" : variable;
}

std::vector<PickedTool> RecordedTools(const RecordedTriton& row) {
  std::vector<PickedTool> tools;
  if (row.second_from > 0) {
    tools.push_back({kPtxas.name, "", *ParseVersion(row.second_ptxas),
                     Exportable(row.second_variable), false, row.second_from});
  }
  tools.push_back({kPtxas.name, "", *ParseVersion(row.ptxas), kPtxasVariable});
  return tools;
}

std::vector<std::pair<std::string, std::string>> TritonVariablesFor(
    const std::map<int, std::string>& ptxas_by_sm) {
  int second_from = std::numeric_limits<int>::max();
  for (const RecordedTriton& row : kRecordedTritons) {
    if (absl::string_view(row.second_variable) == kSecondVariable) {
      second_from = std::min(second_from, row.second_from);
    }
  }
  std::vector<std::pair<std::string, std::string>> variables;
  if (ptxas_by_sm.empty()) return variables;
  if (const auto& [newest, ptxas] = *ptxas_by_sm.rbegin(); newest >= second_from) {
    variables.emplace_back(kSecondVariable, ptxas);
  }
  variables.emplace_back(kPtxasVariable, ptxas_by_sm.begin()->second);
  return variables;
}

}  // namespace isaprobe::internal
