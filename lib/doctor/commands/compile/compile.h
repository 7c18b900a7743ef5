// doctor::Compile(), in two parts, of which only the first needs the Session.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_COMPILE_COMPILE_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_COMPILE_COMPILE_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "isaprobe/doctor.h"
#include "isaprobe/plan.h"
#include "isaprobe/prober.h"
#include "lib/core/session/session.h"
#include "lib/doctor/commands/compile/generator.h"

namespace isaprobe::internal {

struct CompileJob {
  std::vector<Plan> plans;
  CodeGenerator generator;
  doctor::CompileOptions options;
  Audience audience;
};

absl::StatusOr<CompileJob> PlanCompilation(Session& session, const doctor::Query& query,
                                           const doctor::CompileOptions& options);
absl::StatusOr<doctor::Compilation> RunCompilation(const CompileJob& job, absl::string_view ir);

// Writes a file that a user has named.
absl::Status SaveOutput(const std::string& path, absl::string_view bytes);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_COMPILE_COMPILE_H_
