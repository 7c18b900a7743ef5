#include "lib/doctor/commands/exports/framework_exports.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/session/session.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/search.h"
#include "lib/doctor/advise/tools.h"
#include "lib/doctor/commands/common/describe.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/read/machines/machines.h"
#include "lib/doctor/read/machines/read_environment.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/jax_releases.h"
#include "lib/doctor/read/records/known_frameworks.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/picked_tool.h"
#include "lib/doctor/read/toolchains/candidates.h"

namespace isaprobe::internal {
namespace {

// These replace an installed framework's own choice, so only a cure or a named ptxas sets them.
bool Steers(const std::string& variable, const Framework& framework) {
  const absl::StatusOr<const KnownFramework*> known = FrameworkNamed(framework.name);
  return known.ok() && !framework.cpu_only && framework.vendor != Vendor::kAmd &&
         MatchesAny(variable, (*known)->variables);
}

bool PicksATool(const std::string& variable, const std::vector<Framework>& frameworks) {
  return absl::c_any_of(frameworks, [&](const Framework& framework) {
    return absl::c_any_of(framework.tools,
                          [&](const PickedTool& tool) { return tool.variable == variable; });
  });
}

// The label of a framework that fails once `variable` is set, or "". One that it does not steer
// counts only if it worked before.
std::string Harmed(const std::string& variable, const JudgedMachine& before,
                   const JudgedMachine& after) {
  for (std::size_t i = 0; i < before.judged.size() && i < after.judged.size(); ++i) {
    const Judged& old = before.judged[i];
    for (const Judged::OnGpu& on : after.judged[i].on) {
      const bool steered =
          on.gpu.sm() != nullptr && old.framework != nullptr && Steers(variable, *old.framework);
      const Judged::OnGpu* was = old.On(on.gpu);
      if (!on.verdict.failures.empty() &&
          (steered || (was != nullptr && was->verdict.failures.empty()))) {
        return old.Label();
      }
    }
  }
  return "";
}

JudgedMachine With(Machine machine, Environment environment) {
  machine.environment = std::make_shared<Environment>(std::move(environment));
  return JudgeMachine(std::move(machine));
}

// A JAX that has nvJitLink would pass over the ptxas that the user named.
void TurnOffNvJitLink(const std::vector<Framework>& frameworks, Variables& variables) {
  const bool used = absl::c_any_of(frameworks, [](const Framework& each) {
    return each.name == "jax" && !each.tools.empty() && each.tools[0].kind == kNvJitLink.name;
  });
  for (auto& [name, value] : variables) {
    if (used && name == "XLA_FLAGS" && !absl::StrContains(value, kXlaNvJitLinkFlag)) {
      value = absl::StrCat(kXlaNvJitLinkFlag, "=false ", value);
    }
  }
}

}  // namespace

absl::Status FitToFrameworks(Session& session, const std::vector<Gpu>& gpus, Variables& variables,
                             std::vector<Finding>& warnings) {
  ISAPROBE_ASSIGN_OR_RETURN(Machine machine, ThisMachine(session));
  const std::vector<Framework>& frameworks = machine.environment->frameworks;
  if (frameworks.empty()) return absl::OkStatus();
  machine.gpus = gpus;
  JudgedMachine now = JudgeMachine(machine);
  Search search = session.search();
  const bool named_ptxas = !session.options().ptxas.empty() && !session.from_snapshot();
  if (named_ptxas) TurnOffNvJitLink(frameworks, variables);
  Variables kept;
  for (const auto& variable : variables) {
    const std::string& name = variable.first;
    const bool steers =
        absl::c_any_of(frameworks, [&](const Framework& each) { return Steers(name, each); });
    if (steers &&
        (!named_ptxas || (absl::StartsWith(name, "TRITON_") && !PicksATool(name, frameworks)))) {
      continue;
    }
    std::string harmed;
    if (!session.from_snapshot() && (steers || name == "CUDA_HOME" || name == "LD_LIBRARY_PATH") &&
        search.Variable(name) != variable.second) {
      Search changed = search.With(name, variable.second);
      Installation installation(session, changed);
      JudgedMachine after = With(machine, ReadEnvironment(installation));
      harmed = Harmed(name, now, after);
      if (harmed.empty()) {
        search = std::move(changed);
        now = std::move(after);
      }
    }
    if (harmed.empty()) {
      kept.push_back(variable);
    } else {
      SayOnce(warnings, {Code::kExportConflict,
                         absl::StrCat(name, " is left as it is, since ", Printable(variable.second),
                                      " would break ", harmed)});
    }
  }
  Environment cured = *now.machine.environment;
  for (Framework& framework : cured.frameworks) {
    for (const Gpu& gpu : gpus) {
      if (std::optional<Cure> cure = FindCure(machine, framework, gpu, gpus)) {
        kept.erase(std::remove_if(kept.begin(), kept.end(),
                                  [&](const auto& each) { return each.first == cure->variable; }),
                   kept.end());
        kept.emplace_back(cure->variable, cure->value);
        framework = std::move(cure->cured);
      }
    }
  }
  now = With(machine, std::move(cured));
  for (const Judged& judged : now.judged) {
    for (const auto& [gpu, verdict, counts] : judged.on) {
      if (judged.framework == nullptr || verdict.failures.empty() || verdict.not_for_this_gpu) {
        continue;
      }
      SayOnce(warnings,
              {Code::kExportIncomplete,
               absl::StrCat("no export helps on ", gpu.Name(), ": ", verdict.failures[0].message),
               verdict.failures[0].remedy});
    }
  }
  variables = std::move(kept);
  return absl::OkStatus();
}

}  // namespace isaprobe::internal
