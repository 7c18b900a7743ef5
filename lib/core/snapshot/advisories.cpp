#include "lib/core/snapshot/advisories.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/support/unicode.h"
#include "lib/core/vendors/providers.h"

namespace isaprobe::internal {
namespace {

constexpr int kLowestSm = 20;

// The keys that their object has had before, as views into `json`, which must be valid.
// A parser keeps only the last value of each.
std::vector<absl::string_view> RepeatedKeys(absl::string_view json) {
  std::vector<absl::string_view> repeated;
  std::vector<std::set<absl::string_view>> objects;
  absl::string_view last_string;
  for (std::size_t i = 0; i < json.size(); ++i) {
    if (json[i] == '{') objects.emplace_back();
    if (json[i] == '}') objects.pop_back();
    if (json[i] == ':' && !objects.back().insert(last_string).second) {
      repeated.push_back(last_string);
    }
    if (json[i] != '"') continue;
    const std::size_t start = ++i;
    while (json[i] != '"') i += json[i] == '\\' ? 2 : 1;
    last_string = json.substr(start, i - start);
  }
  return repeated;
}

}  // namespace

Advisory ReadAdvisory(const JsonReader& json) {
  Advisory advisory;
  advisory.tool = json.Keyword("tool", "ptxas");
  if (const ToolKind* kind = ToolKindNamed(advisory.tool);
      kind == nullptr || kind->list != ToolList::kAssemblers) {
    json.Reject("tool", "must be ptxas, nvjitlink, nvptxcompiler or driver");
  }
  if (const std::optional<Version> only = json.VersionIn("version")) {
    // One build, one whole release, or one whole major.
    advisory.first = *only;
    advisory.fixed = only->patch < 0 ? Version{only->major, only->minor + 1}
                                     : Version{only->major, only->minor, only->patch + 1};
    if (!absl::StrContains(json.Text("version"), '.')) advisory.fixed = Version{only->major + 1, 0};
    if (json.Has("first") || json.Has("fixed")) {
      json.Reject("version", "cannot be given with 'first' or 'fixed'");
    }
  } else {
    advisory.first = json.RequiredVersion("first");
    advisory.fixed = json.VersionIn("fixed");
    if (advisory.fixed && *advisory.fixed <= advisory.first) {
      json.Reject("fixed", "must be after 'first'");
    }
  }
  advisory.min_sm = static_cast<int>(json.Number("min_sm", advisory.min_sm, 0, 999));
  advisory.max_sm = static_cast<int>(json.Number("max_sm", advisory.max_sm, 0, 999));
  // No target is numbered this low, so it is the major of a compute capability.
  if (advisory.min_sm < kLowestSm) advisory.min_sm *= 10;
  if (advisory.max_sm < kLowestSm) advisory.max_sm = 10 * advisory.max_sm + 9;
  if (advisory.max_sm < advisory.min_sm) json.Reject("max_sm", "must not be below 'min_sm'");
  advisory.severity = json.Choice("severity", kSeverityNames, Advisory::Severity::kWarning);
  advisory.summary = json.Text("summary", "is on this site's list of bad builds");
  advisory.source = json.Text("source");
  advisory.llvm = json.VersionIn("llvm").value_or(Version{}).major;
  return advisory;
}

absl::StatusOr<SiteAdvisories> ReadAdvisories(absl::string_view bytes, absl::string_view name) {
  SiteAdvisories site;
  const auto say = [&](const std::string& what, const char* remedy) {
    if (site.notes.size() < 8) {
      SayOnce(site.notes,
              {Code::kAdvisoriesUnclear, absl::StrCat(Printable(name), " ", what), remedy});
    }
  };
  JsonReader root = JsonReader::Parse(bytes);
  std::vector<std::string> lists = {"advisories"};
  if (root.problem().empty()) {
    // Joining two files by hand repeats the list. Each gets a key of its own, so that none is lost.
    const std::string text = ToUtf8(bytes);
    std::string renamed;
    std::size_t copied = 0;
    for (const absl::string_view key : RepeatedKeys(text)) {
      const bool is_list = key == lists[0];
      say(absl::StrCat("has ", Quoted(key), " twice in one object, so ",
                       is_list ? "both lists apply" : "only the last counts"),
          "Give each key once");
      if (!is_list) continue;
      const std::size_t at = key.data() - text.data();
      lists.push_back(absl::StrCat(key, "#", lists.size() + 1));
      absl::StrAppend(&renamed, text.substr(copied, at - copied), lists.back());
      copied = at + key.size();
    }
    if (copied > 0) root = JsonReader::Parse(renamed + text.substr(copied));
  }
  if (!root.Has("advisories")) root.Reject("advisories", "is missing");
  for (const std::string& list : lists) {
    for (const JsonReader& json : root.Objects(list.c_str())) {
      // People write this file, and a misspelt "severity" would undo a denial.
      json.RejectKeysOtherThan(
          "tool version first fixed min_sm max_sm severity summary source llvm");
      const Advisory& advisory = site.advisories.emplace_back(ReadAdvisory(json));
      for (const auto& [key, meant] :
           {std::pair("min_sm", advisory.min_sm), std::pair("max_sm", advisory.max_sm)}) {
        if (const std::int64_t written = json.Number(key, meant, 0, 999); written != meant) {
          say(absl::StrCat("has ", key, " ", written, ", which is no sm number and was read as ",
                           meant),
              "Write 90 for compute capability 9.0");
        }
      }
    }
  }
  if (root.problem().empty()) return site;
  return Refusal(Code::kBadAdvisories,
                 absl::StrCat(Printable(name), " is not a usable advisory file: ", root.problem()),
                 R"(Write it as in {"advisories": [{"version": "12.8.61", "severity": "deny"}]})");
}

}  // namespace isaprobe::internal
