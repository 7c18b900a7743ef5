#include "lib/doctor/commands/output/quiet_notes.h"

#include <cstddef>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "lib/core/model/codes.h"

namespace isaprobe::internal {

namespace {

Note AdvisorySummary(std::size_t count) {
  return {NameOf(Code::kAdvisory),
          absl::StrCat("the assembler has ", count, count == 1 ? " known bug" : " known bugs",
                       "; --verbose tells more"),
          ""};
}

}  // namespace

std::vector<Note> QuietNotes(const std::vector<Note>& notes) {
  const auto is_advisory = [](const Note& note) { return note.code == NameOf(Code::kAdvisory); };
  std::vector<Note> quiet;
  for (const Note& note : notes) {
    if (!is_advisory(note)) {
      quiet.push_back(note);
    } else if (absl::c_none_of(quiet, is_advisory)) {
      quiet.push_back(AdvisorySummary(absl::c_count_if(notes, is_advisory)));
    }
  }
  return quiet;
}

}  // namespace isaprobe::internal
