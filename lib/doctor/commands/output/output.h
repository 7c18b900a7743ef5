// What the text and the JSON have in common.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_OUTPUT_OUTPUT_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_OUTPUT_OUTPUT_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "isaprobe/doctor.h"
#include "lib/core/support/json.h"
#include "lib/doctor/commands/output/page.h"

namespace isaprobe::internal {

// Indexed by CheckResult::Grade.
inline constexpr const char* kGradeNames[] = {"pass", "warn", "fail", "unknown"};

// The table of frameworks by GPU, then what is wrong with each.
void FrameworkRows(const std::vector<doctor::Framework>& frameworks, Page& page);
// The table of packages by GPU. A vendor's wheel has a row only if `results` fail it.
void PackageTable(const std::vector<doctor::JudgedPackage>& packages,
                  const std::vector<doctor::CheckResult>& results, Page& page);
// Why each package that works does so.
void EvidenceRows(const std::vector<doctor::JudgedPackage>& packages, Page& page);

// How many were judged, and which could not be.
std::string PackagesSummary(const std::vector<doctor::JudgedPackage>& packages);
Json PackagesJson(const std::vector<doctor::JudgedPackage>& packages);
Json FrameworksJson(const std::vector<doctor::Framework>& frameworks);

inline std::string ChangesText(const doctor::Overlay& overlay) {
  return absl::StrCat(overlay.links_made, " links made, ", overlay.links_removed, " removed");
}

inline std::string VerdictText(const doctor::Standing& standing) {
  return standing.kind == doctor::Standing::Kind::kChosen ? "chosen" : standing.reason;
}

inline std::string Document(Json fields) {
  return Json({{"schema", 1}}).AddAll(std::move(fields)).Dump(/*pretty=*/true) + "\n";
}

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_OUTPUT_OUTPUT_H_
