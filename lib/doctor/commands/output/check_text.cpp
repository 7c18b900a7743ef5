// The results of a check, for a person: one entry for each cause.

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "isaprobe/doctor.h"
#include "isaprobe/doctor_output.h"
#include "isaprobe/plan.h"
#include "lib/core/model/codes.h"
#include "lib/core/support/containers.h"
#include "lib/doctor/commands/output/output.h"
#include "lib/doctor/commands/output/page.h"
#include "lib/doctor/commands/output/quiet_notes.h"

namespace isaprobe::doctor {
namespace {

using Grade = CheckResult::Grade;
using internal::Ink;
using internal::Page;

// Results of one kind that one fix cures, whichever machines and packages they hit.
struct Entry {
  Grade grade;
  std::string code;
  std::string remedy;
  // Each cause, with the machines that it holds for.
  std::vector<std::pair<std::string, std::vector<std::string>>> causes = {};
  std::set<std::string> nodes = {};
};

bool HasCode(const CheckResult& result, internal::Code code) {
  return result.note.code == NameOf(code);
}

// Counts the known bugs of each GPU's assembler. A framework's own tools have their own bugs,
// which --verbose tells.
std::vector<CheckResult> WithQuietAdvisories(const Checks& checks) {
  std::vector<CheckResult> results;
  std::set<std::string> advised;
  for (const CheckResult& result : checks.results) {
    if (!HasCode(result, internal::Code::kAdvisory)) {
      results.push_back(result);
      continue;
    }
    if (!advised.insert(result.machine).second) continue;
    std::vector<Note> advisories;
    for (const CheckResult& other : checks.results) {
      if (other.machine == result.machine && HasCode(other, internal::Code::kAdvisory) &&
          other.package.empty()) {
        advisories.push_back(other.note);
      }
    }
    if (advisories.empty()) continue;
    Note quiet = internal::QuietNotes(advisories).front();
    if (!result.machine.empty()) quiet.message = absl::StrCat(result.machine, ": ", quiet.message);
    results.push_back({result.grade, quiet, result.gpu, result.machine});
  }
  return results;
}

std::vector<Entry> EntriesOf(const std::vector<CheckResult>& results) {
  std::vector<Entry> entries;
  std::map<std::tuple<Grade, std::string, std::string>, std::size_t> entry_at;
  std::map<std::pair<std::size_t, std::string>, std::size_t> cause_at;
  for (const CheckResult& result : results) {
    const Note& note = result.note;
    const std::string cause(absl::StripPrefix(note.message, result.machine + ": "));
    const std::size_t at =
        entry_at
            .try_emplace({result.grade, note.code, note.remedy.empty() ? cause : note.remedy},
                         entries.size())
            .first->second;
    if (at == entries.size()) entries.push_back({result.grade, note.code, note.remedy});
    Entry& entry = entries[at];
    const std::size_t known = cause_at.try_emplace({at, cause}, entry.causes.size()).first->second;
    if (known == entry.causes.size()) entry.causes.push_back({cause, {}});
    if (!result.machine.empty()) internal::AddOnce(entry.causes[known].second, result.machine);
    entry.nodes.insert(result.nodes.begin(), result.nodes.end());
  }
  return entries;
}

std::string NodesText(const std::set<std::string>& nodes, bool verbose) {
  const std::size_t shown = verbose ? nodes.size() : std::min<std::size_t>(nodes.size(), 8);
  std::string text = absl::StrJoin(
      nodes.begin(), std::next(nodes.begin(), static_cast<std::ptrdiff_t>(shown)), ", ");
  if (shown < nodes.size()) absl::StrAppend(&text, " and ", nodes.size() - shown, " more");
  return text;
}

void EntryRows(const Entry& entry, std::string& last_fix, Page& page) {
  constexpr Ink kInks[] = {Ink::kGood, Ink::kWarn, Ink::kBad, Ink::kWarn};
  const int grade = static_cast<int>(entry.grade);
  std::string label = internal::kGradeNames[grade];
  for (const auto& [cause, machines] : entry.causes) {
    page.Row(std::exchange(label, ""),
             absl::StrCat(absl::StrJoin(machines, ", "), machines.empty() ? "" : ": ", cause),
             kInks[grade]);
  }
  if (!entry.nodes.empty()) page.Row("  on", NodesText(entry.nodes, page.verbose()));
  if (entry.remedy.empty()) return;
  const bool is_repeated = std::exchange(last_fix, entry.remedy) == entry.remedy;
  page.FixRow(is_repeated && !page.verbose() ? "As above" : entry.remedy);
}

}  // namespace

std::string ToText(const Checks& checks, TextStyle style) {
  Page page(style.color, style.verbose);
  std::size_t failed = 0;
  std::string last_fix;
  for (const Entry& entry :
       EntriesOf(style.verbose ? checks.results : WithQuietAdvisories(checks))) {
    EntryRows(entry, last_fix, page);
    if (entry.grade == Grade::kFail) ++failed;
  }
  internal::PackageTable(checks.packages, checks.results, page);
  if (style.verbose) internal::EvidenceRows(checks.packages, page);
  const bool has_warned = absl::c_any_of(checks.results, [](const CheckResult& result) {
    return result.grade == Grade::kWarn && HasCode(result, internal::Code::kFramework);
  });
  const std::string packages =
      checks.packages.empty() ? "" : " " + internal::PackagesSummary(checks.packages);
  if (failed > 0) {
    page.Heading(internal::Counted(failed, "requirement") + " not met." + packages, Ink::kBad);
  } else if (!checks.passed()) {
    page.Heading("Nothing failed, but not everything could be examined." + packages, Ink::kWarn);
  } else if (has_warned) {
    page.Heading("The named requirements are met, but a framework cannot work." + packages,
                 Ink::kWarn);
  } else {
    page.Heading("All requirements are met." + packages, Ink::kGood);
  }
  return page.Take();
}

}  // namespace isaprobe::doctor
