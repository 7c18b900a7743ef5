#include "lib/doctor/advise/tools.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/remedy.h"
#include "lib/core/nvidia/negotiate/remedy.h"
#include "lib/core/support/shell.h"
#include "lib/doctor/judge/compilers/compilers.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/picked_tool.h"
#include "lib/doctor/read/records/toolkit.h"

namespace isaprobe::internal {
namespace {

// JAX's variable names a toolkit, and the others a program.
constexpr char kRootVariable[] = "CUDA_ROOT";

bool Fails(const Machine& machine, const Framework& framework, const Gpu& gpu) {
  return !JudgeByRules(machine, framework, gpu).failures.empty();
}

// The framework with `slot`'s variable set to `tool`, or unset if that is null.
Framework Steered(Framework framework, const PickedTool& slot, const Program* tool) {
  std::vector<PickedTool>& tools = framework.tools;
  const auto is_slot = [&](const PickedTool& each) { return each.variable == slot.variable; };
  tools.erase(std::remove_if(tools.begin(), tools.end(),
                             [&](const PickedTool& each) { return is_slot(each) && each.steered; }),
              tools.end());
  if (tool == nullptr) return framework;
  PickedTool picked = PickedFrom(*tool);
  picked.variable = slot.variable;
  picked.steered = true;
  picked.min_sm = slot.min_sm;
  tools.insert(absl::c_find_if(tools, is_slot), std::move(picked));
  return framework;
}

// Whether another tool cures it for certain.
bool WorksWith(const Machine& machine, const Framework& steered, const Gpu& gpu) {
  return !Fails(machine, steered, gpu);
}

}  // namespace

Remedy ToolRemedy(const Machine& machine, const Framework& framework, const Gpu& gpu,
                  const PickedTool& slot) {
  if (slot.variable.empty()) return {};
  if (slot.steered && WorksWith(machine, Steered(framework, slot, nullptr), gpu)) {
    return "Unset " + slot.variable;
  }
  const Driver& driver = machine.inventory.driver;
  const bool names_driver =
      driver.cuda && driver.source == Source::kSupplied && gpu.sm() != nullptr;
  const std::string env =
      absl::StrCat("eval \"$(isa-probe env --gpu ", gpu.Name(),
                   names_driver ? " --driver " + driver.cuda->ToString() : "", ")\"");
  if (const std::optional<Cure> cure = FindCure(machine, framework, gpu, {})) {
    return absl::StrCat("Set ", cure->variable, "=", PrintableShellWord(cure->value), ", as ", env,
                        " does");
  }
  if (gpu.sm() == nullptr) {
    return {CondaInstall("lld"), ", then set ", slot.variable, " to its ld.lld"};
  }
  const std::vector<Assembler> releases = RecordedCudaReleases();
  // The newest that works, and if possible of the framework's own CUDA major.
  for (const bool any_major : {false, true}) {
    for (auto release = releases.rbegin(); release != releases.rend(); ++release) {
      if ((any_major || release->version.major == framework.runtime.value_or(slot.version).major) &&
          WorksWith(machine, Steered(framework, slot, &*release), gpu)) {
        return {InstallPtxas(release->version), ", then ", env};
      }
    }
  }
  return {};
}

std::optional<Cure> FindCure(const Machine& machine, const Framework& framework, const Gpu& gpu,
                             const std::vector<Gpu>& others) {
  const Verdict now = JudgeByRules(machine, framework, gpu);
  if (!now.tool_at_fault || now.tool->variable.empty()) return std::nullopt;
  const PickedTool& slot = *now.tool;
  std::optional<Cure> best;
  std::size_t least_warnings = 0;
  for (const Program& tool :
       gpu.sm() != nullptr ? machine.inventory.assemblers : machine.inventory.llds) {
    if (!tool.Usable() || tool.path.empty() || tool.kind->name != slot.kind) continue;
    const std::optional<Toolkit> toolkit = ToolkitOf(machine.inventory, tool.path);
    if (slot.variable == kRootVariable && !(toolkit && toolkit->has_libdevice)) continue;
    Cure cure{slot.variable, slot.variable == kRootVariable ? toolkit->root : tool.path,
              Steered(framework, slot, &tool)};
    const bool harms = absl::c_any_of(others, [&](const Gpu& other) {
      return Fails(machine, cure.cured, other) && !Fails(machine, framework, other);
    });
    const std::size_t warnings = JudgeByRules(machine, cure.cured, gpu).warnings.size();
    if (!harms && WorksWith(machine, cure.cured, gpu) && (!best || warnings < least_warnings)) {
      best = std::move(cure);
      least_warnings = warnings;
    }
  }
  return best;
}

}  // namespace isaprobe::internal
