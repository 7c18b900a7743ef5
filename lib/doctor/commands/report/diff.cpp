#include "lib/doctor/commands/report/diff.h"

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/doctor.h"
#include "isaprobe/plan.h"
#include "isaprobe/version.h"
#include "lib/core/amd/negotiate/features.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/limits.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/nvidia/negotiate/features.h"
#include "lib/core/session/gpu_lists.h"
#include "lib/core/session/session.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/status_macros.h"

namespace isaprobe::internal {
namespace {

using Properties = std::map<std::string, std::string>;

Properties WithLimits(Properties properties, const Limits& limits) {
  for (const LimitField& field : LimitFields()) {
    const std::optional<int>& value = limits.*field.member;
    if (field.label != nullptr) properties[field.name] = value ? absl::StrCat(*value) : "unknown";
  }
  return properties;
}

absl::StatusOr<doctor::TargetDiff::Side> SideOf(const LlvmFacts& llvm, const Gpu& gpu) {
  if (gpu.sm() != nullptr) {
    SmTarget target = *gpu.sm();
    if (target.suffix == SmSuffix::kBase && PtxFloor(target.With(SmSuffix::kArch))) {
      target.suffix = SmSuffix::kArch;
    }
    if (const std::optional<Version> floor = PtxFloor(target)) {
      return doctor::TargetDiff::Side{
          target.Name(), NvidiaFeatures(target),
          WithLimits({{"oldest_ptx_isa", floor->ToString()}}, NvidiaLimits(target.number, target))};
    }
  } else {
    const GfxTraits traits = TraitsOf(llvm, gpu.gfx()->processor);
    if (!traits.unknown) {
      const std::string& name = gpu.gfx()->processor;
      const Limits limits = AmdLimits(name, name, traits.wavefront_sizes.front());
      return doctor::TargetDiff::Side{name, traits.features,
                                      WithLimits(traits.Properties(), limits)};
    }
  }
  return Refusal(Code::kUnknownGpu,
                 absl::StrCat("nothing is known about the features of ", gpu.Name()),
                 SuggestGpu(gpu.Name()) + "Check the name");
}

}  // namespace

absl::StatusOr<doctor::TargetDiff> DiffTargets(Session& session, const doctor::Query& query) {
  ISAPROBE_ASSIGN_OR_RETURN(const std::vector<Gpu> gpus, NamedGpus(query.gpus, query.request));
  if (gpus.size() != 2) {
    return Refusal(Code::kBadUsage, "diff compares two targets",
                   "Name two, such as gfx942 and gfx950");
  }
  doctor::TargetDiff diff;
  ISAPROBE_ASSIGN_OR_RETURN(diff.a, SideOf(session.Llvm(), gpus[0]));
  ISAPROBE_ASSIGN_OR_RETURN(diff.b, SideOf(session.Llvm(), gpus[1]));
  std::vector<std::string> only_a = Without(diff.a.only, diff.b.only);
  diff.b.only = Without(diff.b.only, diff.a.only);
  diff.a.only = std::move(only_a);
  return diff;
}

}  // namespace isaprobe::internal
