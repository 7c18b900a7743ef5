#include "lib/doctor/judge/verdict/verdict.h"

#include <cstddef>
#include <string>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/remedy.h"
#include "lib/core/support/unicode.h"
#include "lib/doctor/read/records/package.h"

namespace isaprobe::internal {

Outcome Verdict::outcome() const {
  const auto is_shown = [&](Proof::Of subject) {
    return absl::c_any_of(evidence, [&](const Proof& each) { return each.subject == subject; });
  };
  if (!failures.empty()) return Outcome::kFails;
  return unknowns.empty() && is_shown(Proof::Of::kFiles) && is_shown(Proof::Of::kLoading) &&
                 is_shown(Proof::Of::kCode)
             ? Outcome::kWorks
             : Outcome::kUnknown;
}

void Verdict::Add(const Verdict& other) {
  for (const Finding& finding : other.failures) SayOnce(failures, finding);
  for (const Finding& finding : other.unknowns) SayOnce(unknowns, finding);
  for (const Finding& finding : other.warnings) SayOnce(warnings, finding);
  evidence.insert(evidence.end(), other.evidence.begin(), other.evidence.end());
}

Verdict ConcludedVerdict(const Concluded& concluded) {
  return {concluded.faults,
          concluded.unknowns,
          concluded.notes,
          {{Proof::Of::kFiles, "the release that took the snapshot found its files"},
           {Proof::Of::kLoading, "that release found that its libraries load"}},
          {}};
}

Finding Unreadable(absl::string_view error) {
  return {Code::kNotExamined, absl::StrCat(Printable(error), ", so it was not judged"),
          "Let this user read it, or install it again"};
}

Finding NotInstalledWhole(const Package& package, const std::string& what) {
  Finding finding{Code::kFrameworkIncomplete,
                  absl::StrCat(package.Label(), " is not installed whole: ", Printable(what)),
                  "Copy or build it again"};
  if (package.version.empty() || package.installer.empty()) return finding;
  // A suffix such as "+cu124" may be in torch's files only, and pip needs none.
  const std::string pin = "==" + package.version.substr(0, package.version.find('+'));
  finding.remedy = {PipInstall(package.name, pin, Install::How::kReinstallAlone),
                    ", from where you had it"};
  return finding;
}

std::string CountOf(std::size_t count, const char* one, const char* several) {
  return absl::StrCat(count, " ", count == 1 ? one : several);
}

}  // namespace isaprobe::internal
