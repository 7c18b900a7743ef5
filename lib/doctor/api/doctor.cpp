// The doctor's public functions. Each borrows the Prober's Session.

#include "isaprobe/doctor.h"

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "isaprobe/plan.h"
#include "isaprobe/prober.h"
#include "lib/core/api/prober_access.h"
#include "lib/core/model/finding.h"
#include "lib/core/session/session.h"
#include "lib/core/snapshot/snapshot.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/system/programs.h"
#include "lib/doctor/commands/check/check.h"
#include "lib/doctor/commands/check/choose.h"
#include "lib/doctor/commands/common/query.h"
#include "lib/doctor/commands/compile/compile.h"
#include "lib/doctor/commands/exports/build_exports.h"
#include "lib/doctor/commands/exports/exports.h"
#include "lib/doctor/commands/exports/flags.h"
#include "lib/doctor/commands/fleet/fleet.h"
#include "lib/doctor/commands/overlay/overlay.h"
#include "lib/doctor/commands/pins/pins.h"
#include "lib/doctor/commands/report/diff.h"
#include "lib/doctor/commands/report/report.h"
#include "lib/doctor/commands/verify/verify.h"
#include "lib/doctor/commands/verify/verify_build.h"
#include "lib/doctor/commands/verify/verify_framework.h"
#include "lib/doctor/read/machines/in_image.h"
#include "lib/doctor/read/machines/machines.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/snapshots/stored_records.h"

namespace isaprobe::doctor {

using internal::AskSession;
using internal::Session;

absl::StatusOr<Plans> PlanAll(const Prober& prober, const Query& query) {
  return AskSession(prober, [&](Session& session) -> absl::StatusOr<Plans> {
    ISAPROBE_ASSIGN_OR_RETURN(const auto decisions, internal::DecideAll(session, query));
    return internal::WordedPlans(decisions, session.audience());
  });
}

namespace {

template <typename Question>
auto AskOfImage(const Prober& prober, Question question) {
  return AskSession(
      prober, [&](Session& session) { return internal::AnswerOfImageIfAny(session, question); });
}

}  // namespace

absl::StatusOr<Report> MakeReport(const Prober& prober, const Query& query,
                                  const ReportOptions& options) {
  return AskOfImage(
      prober, [&](Session& session) { return internal::MakeReport(session, query, options); });
}

absl::StatusOr<Diagnosis> Diagnose(const Prober& prober, absl::string_view error_text,
                                   const Query& query) {
  return AskOfImage(prober, [&](Session& session) {
    return internal::MakeDiagnosis(session, error_text, query);
  });
}

absl::StatusOr<Checks> Check(const Prober& prober, const Query& query,
                             const Requirements& requirements) {
  return AskOfImage(
      prober, [&](Session& session) { return internal::Check(session, query, requirements); });
}

absl::StatusOr<Choices> Choose(const Prober& prober, const std::vector<std::string>& packages,
                               const Query& query, const FleetInput& fleet) {
  return AskSession(
      prober, [&](Session& session) { return internal::Choose(session, packages, query, fleet); });
}

absl::StatusOr<Exports> ExportVariables(const Prober& prober, const Query& query,
                                        const ExportOptions& options) {
  return AskSession(prober, [&](Session& session) {
    return (options.build ? internal::ExportBuildVariables : internal::ExportVariables)(session,
                                                                                        query);
  });
}

absl::StatusOr<Exports> ExportArchitectures(const Prober& prober, const Query& query) {
  return AskSession(
      prober, [&](Session& session) { return internal::ExportArchitectures(session, query); });
}

absl::StatusOr<Flags> ExportFlags(const Prober& prober, FlagFormat format, const Query& query) {
  return AskSession(
      prober, [&](Session& session) { return internal::ExportFlags(session, format, query); });
}

absl::StatusOr<Verifications> Verify(const Prober& prober, const Query& query,
                                     const VerifyOptions& options) {
  return AskSession(prober, [&](Session& session) {
    if (options.build) return internal::VerifyBuild(session, query, options);
    return (options.framework.empty() ? internal::Verify : internal::VerifyFramework)(
        session, query, options);
  });
}

absl::StatusOr<Compilation> Compile(const Prober& prober, absl::string_view ir, const Query& query,
                                    const CompileOptions& options) {
  ISAPROBE_ASSIGN_OR_RETURN(const internal::CompileJob job,
                            AskSession(prober, [&](Session& session) {
                              return internal::PlanCompilation(session, query, options);
                            }));
  return internal::Worded(internal::RunCompilation(job, ir), job.audience);
}

absl::StatusOr<TargetDiff> DiffTargets(const Prober& prober, const Query& query) {
  return AskSession(prober,
                    [&](Session& session) { return internal::DiffTargets(session, query); });
}

absl::StatusOr<Fleet> SummarizeFleet(const Prober& prober, const FleetInput& input) {
  return AskSession(prober,
                    [&](Session& session) { return internal::SummarizeFleet(session, input); });
}

absl::StatusOr<SnapshotDiff> DiffSnapshots(const Prober& prober, const FleetInput& input) {
  return AskSession(prober,
                    [&](Session& session) { return internal::DiffSnapshots(session, input); });
}

absl::StatusOr<Overlay> MakeOverlay(const Prober& prober, const std::string& folder,
                                    const Query& query) {
  return AskSession(
      prober, [&](Session& session) { return internal::MakeOverlay(session, folder, query); });
}

absl::StatusOr<Pins> TracePins(const Prober& prober, const std::vector<std::string>& folders) {
  return AskSession(prober,
                    [&](Session& session) { return internal::TracePins(session, folders); });
}

absl::StatusOr<std::string> TakeSnapshot(const Prober& prober) {
  return AskOfImage(prober, [](Session& session) -> absl::StatusOr<std::string> {
    ISAPROBE_ASSIGN_OR_RETURN(const internal::Machine machine,
                              internal::ThisMachine(session, /*thorough=*/true));
    return internal::WriteMachine(machine);
  });
}

absl::Status SaveSnapshot(const Prober& prober, const std::string& path) {
  ISAPROBE_ASSIGN_OR_RETURN(const std::string snapshot, TakeSnapshot(prober));
  return internal::Worded(internal::SaveOutput(path, snapshot + "\n"), Audience::kCpp);
}

absl::StatusOr<std::vector<Note>> UnansweredTools(const Prober& prober) {
  return AskOfImage(prober, [](Session& session) -> absl::StatusOr<std::vector<Note>> {
    session.ProbeEverything(/*thorough=*/true);
    return internal::Worded(session.Unanswered(), session.audience());
  });
}

std::string PackSnapshot(absl::string_view snapshot) {
  return internal::PackSnapshot(std::string(snapshot));
}

}  // namespace isaprobe::doctor
