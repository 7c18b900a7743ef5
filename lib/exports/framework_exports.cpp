#include "lib/exports/framework_exports.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/environment/packages.h"
#include "lib/environment/toolkit.h"
#include "lib/frameworks/frameworks.h"
#include "lib/frameworks/reading.h"
#include "lib/model/codes.h"
#include "lib/model/finding.h"
#include "lib/model/framework.h"
#include "lib/model/gpu.h"
#include "lib/model/inventory.h"
#include "lib/model/tool_kind.h"
#include "lib/nvidia/probe/xla_flags.h"
#include "lib/session/session.h"
#include "lib/support/strings.h"
#include "lib/support/unicode.h"
#include "lib/system/search.h"
#include "lib/verdicts/judgement.h"

namespace isaprobe::internal {
namespace {

bool FailsOn(const Inventory& inventory, const Framework& framework, const Gpu& gpu) {
  return JudgeByRules(inventory, framework, gpu).outcome() == Outcome::kFails;
}

// These replace an installed framework's own choice, so only a cure or a named ptxas sets them.
bool Steers(const std::string& variable, const Framework& framework) {
  const absl::StatusOr<const Rules*> rules = RulesNamed(framework.name);
  return rules.ok() && !framework.cpu_only && framework.vendor != Vendor::kAmd &&
         MatchesAny(variable, (*rules)->variables);
}

bool PicksATool(const std::string& variable, const std::vector<Framework>& frameworks) {
  return absl::c_any_of(frameworks, [&](const Framework& framework) {
    return absl::c_any_of(framework.tools,
                          [&](const PickedTool& tool) { return tool.variable == variable; });
  });
}

// The label of a framework that fails once `variable` is set, or "". One that it does not steer
// counts only if it worked before.
std::string Harmed(const Inventory& inventory, const std::string& variable,
                   const std::vector<Framework>& before, const std::vector<Framework>& after,
                   const std::vector<Gpu>& gpus) {
  for (std::size_t i = 0; i < before.size() && i < after.size(); ++i) {
    for (const Gpu& gpu : gpus) {
      const bool steered = gpu.sm() != nullptr && Steers(variable, before[i]);
      if (FailsOn(inventory, after[i], gpu) && (steered || !FailsOn(inventory, before[i], gpu))) {
        return PackageLabel(before[i]);
      }
    }
  }
  return "";
}

// PyTorch builds its extensions with CUDA_HOME, and refuses one of another major.
std::string TorchAgainst(const Inventory& inventory, const std::string& home) {
  for (const Framework& torch : FrameworksOf(inventory)) {
    if (torch.name != "torch" || torch.vendor != Vendor::kNvidia || !torch.runtime) continue;
    for (const Assembler& ptxas : inventory.assemblers) {
      const std::optional<Toolkit> toolkit = ToolkitOf(inventory, ptxas.path);
      if (toolkit && toolkit->root == home && ptxas.version.major != torch.runtime->major) {
        return "the extensions of " + PackageLabel(torch);
      }
    }
  }
  return "";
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

void FitToFrameworks(Session& session, const std::vector<Gpu>& gpus, Variables& variables,
                     std::vector<Finding>& warnings) {
  const Inventory& inventory = WithFrameworks(session);
  std::vector<Framework> frameworks = FrameworksOf(inventory);
  if (frameworks.empty()) return;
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
    std::string harmed = name == "CUDA_HOME" ? TorchAgainst(inventory, variable.second) : "";
    if (harmed.empty() && !session.from_snapshot() &&
        (steers || name == "CUDA_HOME" || name == "LD_LIBRARY_PATH") &&
        search.Variable(name) != variable.second) {
      Search changed = search.With(name, variable.second);
      std::vector<Framework> after = ReadFrameworks(session, changed);
      harmed = Harmed(inventory, name, frameworks, after, gpus);
      if (harmed.empty()) {
        search = std::move(changed);
        frameworks = std::move(after);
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
  for (Framework& framework : frameworks) {
    for (const Gpu& gpu : gpus) {
      if (std::optional<Cure> cure = FindCure(inventory, framework, gpu, gpus)) {
        kept.erase(std::remove_if(kept.begin(), kept.end(),
                                  [&](const auto& each) { return each.first == cure->variable; }),
                   kept.end());
        kept.emplace_back(cure->variable, cure->value);
        framework = std::move(cure->cured);
      }
    }
    for (const Gpu& gpu : gpus) {
      const Verdict verdict = JudgeFramework(inventory, framework, gpu);
      if (verdict.failures.empty() || verdict.not_for_this_gpu) continue;
      SayOnce(warnings,
              {Code::kExportIncomplete,
               absl::StrCat("no export helps on ", gpu.Name(), ": ", verdict.failures[0].message),
               verdict.failures[0].remedy});
    }
  }
  variables = std::move(kept);
}

}  // namespace isaprobe::internal
