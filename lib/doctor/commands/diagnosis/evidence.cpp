#include "lib/doctor/commands/diagnosis/evidence.h"

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "isaprobe/plan.h"
#include "isaprobe/version.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/core/vendors/negotiate.h"

namespace isaprobe::internal {

std::optional<Version> Evidence::VersionAfter(absl::string_view lead) const {
  const std::size_t at = text.find(lead);
  return at == absl::string_view::npos ? std::nullopt
                                       : LeadingVersion(text.substr(at + lead.size()));
}

absl::StatusOr<Plan> Evidence::PlanFor(const Gpu& gpu, const Request& request) const {
  return NegotiateAsIs(inventory, gpu, request).plan;
}

std::string ShellCommand(absl::string_view command, const std::optional<Gpu>& gpu) {
  return absl::StrCat("isa-probe ", command, gpu ? " --gpu " + gpu->Name() : "");
}

std::string UseEnv(const std::optional<Gpu>& gpu) {
  return absl::StrCat("eval \"$(", ShellCommand("env", gpu), ")\"");
}

Remedy RemedyFromPlan(const Evidence& evidence, const std::optional<Gpu>& gpu,
                      const Request& request) {
  if (!gpu) {
    return "No GPU is visible here. Name one, or ask again on the machine that failed";
  }
  const absl::StatusOr<Plan> plan = evidence.PlanFor(*gpu, request);
  if (!plan.ok()) return FindingOf(plan.status()).remedy;
  std::string what;
  if (plan->nvidia && plan->nvidia->assembler) what = Printable(plan->nvidia->assembler->path);
  if (plan->amd && !plan->bitcode.empty()) what = Printable(DirName(plan->bitcode[0]));
  return {"Build for ",
          plan->nvidia ? plan->nvidia->arch : plan->llvm.cpu,
          what.empty() ? "" : " with ",
          what,
          ": ",
          UseEnv(gpu)};
}

std::string Suspects(const Inventory& inventory, absl::FunctionRef<bool(const Program&)> fits) {
  std::vector<std::string> found;
  for (const ToolList list : kToolLists) {
    for (const Program& tool : inventory.Tools(list)) {
      if (tool.Usable() && !tool.path.empty() && fits(tool)) {
        found.push_back(absl::StrCat(Printable(tool.path), " (", tool.Label(), ")"));
      }
    }
  }
  return found.empty() ? "" : "; here that fits " + absl::StrJoin(found, ", ");
}

}  // namespace isaprobe::internal
