#include "lib/doctor/commands/common/query.h"

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/doctor.h"
#include "isaprobe/plan.h"
#include "isaprobe/prober.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/decision.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/session/gpu_lists.h"
#include "lib/core/session/session.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/unicode.h"

namespace isaprobe::internal {

absl::StatusOr<std::vector<Gpu>> ChosenGpus(Session& session, const doctor::Query& query) {
  return ChosenGpus(session, query.gpus, query.request);
}

absl::StatusOr<std::vector<Gpu>> ChosenGpusIfAny(Session& session, const doctor::Query& query) {
  absl::StatusOr<std::vector<Gpu>> gpus = ChosenGpus(session, query);
  if (gpus.ok() || absl::IsInvalidArgument(gpus.status())) return gpus;
  return std::vector<Gpu>();
}

Decision DecideFor(Session& session, const doctor::Query& query, const Gpu& gpu,
                   const Request& request) {
  return query.gpus.empty() ? session.DecideForDevice(gpu, request) : session.Decide(gpu, request);
}

absl::StatusOr<std::vector<GpuDecision>> DecideAll(Session& session, const doctor::Query& query) {
  ISAPROBE_ASSIGN_OR_RETURN(const std::vector<Gpu> gpus, ChosenGpus(session, query));
  std::vector<GpuDecision> decisions;
  for (const Gpu& gpu : gpus) {
    decisions.push_back({gpu, DecideFor(session, query, gpu, query.request)});
  }
  return decisions;
}

absl::StatusOr<std::vector<GpuDecision>> PlanEach(Session& session, const doctor::Query& query) {
  ISAPROBE_ASSIGN_OR_RETURN(std::vector<GpuDecision> decisions, DecideAll(session, query));
  for (const GpuDecision& each : decisions) ISAPROBE_RETURN_IF_ERROR(each.decision.plan.status());
  return decisions;
}

doctor::Plans WordedPlans(const std::vector<GpuDecision>& decisions, Audience audience) {
  doctor::Plans plans;
  for (const GpuDecision& each : decisions) plans.answers.push_back(each.WordedFor(audience));
  return plans;
}

std::optional<Finding> OldClangWarning(const Plan& plan, const Inventory& inventory) {
  for (const DeviceLibs& libs : inventory.device_libs) {
    if (!plan.linker || plan.bitcode.empty() || libs.path != DirName(plan.bitcode[0]) ||
        libs.producer.major <= plan.linker->version.major) {
      continue;
    }
    return Finding{Code::kOldClang,
                   absl::StrCat("the clang that comes with ", Printable(plan.linker->path),
                                " is LLVM ", plan.linker->version.major,
                                ", too old for bitcode from LLVM ", libs.producer.major),
                   "Set HIP_CLANG_PATH to a newer one"};
  }
  return std::nullopt;
}

std::map<std::string, int> SettingFlags(const Plan& plan) {
  std::map<std::string, int> flags;
  if (plan.amd) flags = plan.module_flags;
  if (plan.amd) flags.erase(plan.amd->code_object_flag);
  return flags;
}

std::string BitcodeForClang(const Inventory& inventory, const std::string& planned) {
  const std::vector<DeviceLibs>& all = inventory.device_libs;
  const auto is_whole = [](const DeviceLibs& libs) {
    return absl::c_all_of(kOnOffControls, [&](const OnOffControl& control) {
      return Contains(libs.files, absl::StrCat("oclc_", control.file, "_on"));
    });
  };
  const auto ours =
      absl::c_find_if(all, [&](const DeviceLibs& libs) { return libs.path == planned; });
  if (ours == all.end() || is_whole(*ours)) return planned;
  for (const DeviceLibs& other : all) {
    if (other.Usable() && other.producer == ours->producer && is_whole(other) &&
        Without(ours->files, other.files).empty()) {
      return other.path;
    }
  }
  return planned;
}

}  // namespace isaprobe::internal
