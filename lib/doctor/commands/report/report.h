// Everything that is known of a machine, and what follows from it.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_REPORT_REPORT_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_REPORT_REPORT_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "isaprobe/doctor.h"
#include "lib/core/session/session.h"

namespace isaprobe::internal {

// The Candidate::kind of AMD's bitcode. A tool has the name of its ToolKind.
inline constexpr char kDeviceLibsKind[] = "device-libs";

absl::StatusOr<doctor::Report> MakeReport(Session& session, const doctor::Query& query,
                                          const doctor::ReportOptions& options);

absl::StatusOr<doctor::Diagnosis> MakeDiagnosis(Session& session, absl::string_view error_text,
                                                const doctor::Query& query,
                                                const std::vector<std::string>& programs = {});

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_REPORT_REPORT_H_
