#include "lib/core/snapshot/notes.h"

#include <optional>
#include <vector>

#include "absl/strings/str_join.h"
#include "isaprobe/prober.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/rocm_release.h"
#include "lib/core/render/plan_json.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/json.h"
#include "lib/core/support/json_reader.h"
#include "lib/core/support/strings.h"

namespace isaprobe::internal {

Json StoredNotes(const std::vector<Finding>& findings) {
  return Json::ListOf(findings, [](const Finding& finding) {
    Json json = JsonOf(Worded(finding, Audience::kShell));
    if (!finding.names.empty()) json.Add("names", finding.names);
    return json;
  });
}

std::vector<Finding> ReadNotes(const JsonReader& parent, const char* key) {
  std::vector<Finding> notes;
  for (const JsonReader& json : parent.Objects(key)) {
    const std::optional<Code> code = ValueNamed<Code>(json.Text("code"), kCodeNames);
    notes.push_back({code.value_or(Code::kDevicesUnknown), json.Text("message"),
                     json.Text("remedy"), code ? "" : json.Text("code"), json.Texts("names")});
  }
  return notes;
}

Json HipLibraryJson(const HipLibrary& hip) {
  if (hip.path.empty()) return {};
  return Json({{"path", hip.path},
               {"targets", absl::StrJoin(hip.targets, " ")},
               {"problem", hip.problem}})
      .Sparse();
}

HipLibrary ReadHipLibraryJson(const JsonReader& json) {
  return {json.Text("path"), SplitOn(json.Text("targets"), " "), json.Text("problem")};
}

}  // namespace isaprobe::internal
