// What to install, for a person and for a program.

#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "isaprobe/doctor_output.h"
#include "isaprobe/plan.h"
#include "lib/core/render/plan_json.h"
#include "lib/core/support/json.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/commands/output/output.h"
#include "lib/doctor/commands/output/page.h"

namespace isaprobe::doctor {

std::string ToText(const Choices& choices, TextStyle style) {
  internal::Page page(style.color, style.verbose);
  const std::string python =
      choices.python ? ", with Python " + internal::Release(*choices.python).ToString() : "";
  for (const ChosenSet& set : choices.sets) {
    page.Heading(absl::StrCat("For ", absl::StrJoin(set.machines, ", "), python));
    if (!set.requirements.empty()) page.UnwrappedRow("install", set.command);
    std::string label = "require";
    for (const std::string& requirement : set.requirements) {
      page.Row(std::exchange(label, ""), requirement);
    }
    for (const Note& note : set.notes) {
      page.NoteRows(set.requirements.empty() ? "none" : "note", note,
                    set.requirements.empty() ? internal::Ink::kBad : internal::Ink::kWarn);
    }
  }
  return page.Take();
}

std::string ToJson(const Choices& choices) {
  using internal::Json;
  std::vector<Json> sets;
  std::vector<Note> errors;
  for (const ChosenSet& set : choices.sets) {
    sets.push_back({{"machines", set.machines},
                    {"requirements", set.requirements},
                    {"index", Json::TextOrNull(set.index)},
                    {"command", Json::TextOrNull(set.command)},
                    {"notes", internal::JsonOf(set.notes)}});
    if (set.requirements.empty()) absl::c_copy(set.notes, std::back_inserter(errors));
  }
  const bool has_one = choices.sets.size() == 1;
  return internal::Document(
      {{"ok", errors.empty()},
       {"python", choices.python ? Json(internal::Release(*choices.python)) : Json()},
       {"requirements", has_one ? Json(choices.sets[0].requirements) : Json()},
       {"command", Json::TextOrNull(has_one ? choices.sets[0].command : "")},
       {"sets", sets},
       {"errors", internal::JsonOf(errors)}});
}

}  // namespace isaprobe::doctor
