// The variables for a build from source.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_EXPORTS_BUILD_EXPORTS_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_EXPORTS_BUILD_EXPORTS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isaprobe/doctor.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/session/session.h"

namespace isaprobe::internal {

absl::StatusOr<doctor::Exports> ExportBuildVariables(Session& session, const doctor::Query& query);

// Why a build would fail with CUDA_HOME at `root`, or nothing.
std::optional<Finding> ObjectionToCudaHome(Session& session, const std::string& root,
                                           const std::vector<Gpu>& gpus);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_EXPORTS_BUILD_EXPORTS_H_
