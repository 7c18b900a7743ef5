// From a Query to decisions, which every part of the doctor starts with.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_COMMON_QUERY_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_COMMON_QUERY_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isaprobe/doctor.h"
#include "isaprobe/plan.h"
#include "isaprobe/prober.h"
#include "lib/core/model/decision.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/session/session.h"

namespace isaprobe::internal {

struct GpuDecision {
  Gpu gpu;
  Decision decision;

  doctor::Answer WordedFor(Audience audience) const {
    return {gpu.Name(), decision.WordedFor(audience)};
  }
};

// The distinct ones that the query names, or else the visible ones.
absl::StatusOr<std::vector<Gpu>> ChosenGpus(Session& session, const doctor::Query& query);
// The same, for a caller who can do with none. Only a bad query is an error.
absl::StatusOr<std::vector<Gpu>> ChosenGpusIfAny(Session& session, const doctor::Query& query);

// For one of ChosenGpus(). `request` stands in for the query's.
Decision DecideFor(Session& session, const doctor::Query& query, const Gpu& gpu,
                   const Request& request);
absl::StatusOr<std::vector<GpuDecision>> DecideAll(Session& session, const doctor::Query& query);
// The same, but the first refusal is the error.
absl::StatusOr<std::vector<GpuDecision>> PlanEach(Session& session, const doctor::Query& query);

doctor::Plans WordedPlans(const std::vector<GpuDecision>& decisions, Audience audience);

// The plan's xnack and sramecc settings, if its LLVM takes them as module flags.
std::map<std::string, int> SettingFlags(const Plan& plan);

// A warning if the clang that comes with the plan's linker is too old for its bitcode.
std::optional<Finding> OldClangWarning(const Plan& plan, const Inventory& inventory);

// clang demands every control's file, even where nothing uses it. Some of TheRock's wheels lack
// two, which another of the same build has.
std::string BitcodeForClang(const Inventory& inventory, const std::string& planned);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_COMMON_QUERY_H_
