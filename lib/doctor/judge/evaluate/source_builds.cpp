#include "lib/doctor/judge/evaluate/source_builds.h"

#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/doctor/judge/builds/builds.h"
#include "lib/doctor/judge/builds/fixes.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/judge/kernels/loading.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/source_build.h"

namespace isaprobe::internal {

BuildsJudge::BuildsJudge(const std::vector<Machine>& machines) {
  for (const Vendor vendor : {Vendor::kNvidia, Vendor::kAmd}) {
    destinations_[vendor] = DestinationsOf(machines, vendor);
  }
}

Verdict BuildsJudge::Finished(Verdict verdict, const Machine& machine,
                              const SourceBuild& build) const {
  for (SourceBuild working : machine.working_builds) {
    if (working.vendor() != build.vendor()) continue;
    working.compiler.steered = false;
    const std::string fix =
        !working.unset_variable.empty()
            ? absl::StrCat("It builds without ", working.unset_variable,
                           ", so correct or unset that")
            : absl::StrCat("It builds with ", ToolchainLabel(working),
                           ". To use those: ", ChooseAgain(destinations_.at(build.vendor())));
    for (Finding& failure : verdict.failures) failure.remedy = fix;
  }
  if (build.is_needed) return verdict;
  for (std::vector<Finding>* findings : {&verdict.failures, &verdict.unknowns}) {
    absl::c_move(std::exchange(*findings, {}), std::back_inserter(verdict.warnings));
  }
  verdict.evidence.push_back({Proof::Of::kCode, "it can do without a compiler"});
  return verdict;
}

Verdict BuildsJudge::Anywhere(const Machine& machine, const SourceBuild& build) const {
  return Finished(JudgeToolchain(build, destinations_.at(build.vendor())), machine, build);
}

Verdict BuildsJudge::On(const Machine& machine, const SourceBuild& build, const Gpu& gpu) const {
  const Loader loader{gpu, machine.RuntimeOf(gpu), machine.inventory.rocm.hip};
  return Finished(JudgeBuildFor(build, loader, destinations_.at(build.vendor())), machine, build);
}

void BuildsJudge::AddLines(JudgedMachine& result) const {
  using Grade = Graded::Grade;
  const Machine& machine = result.machine;
  const auto add = [&](const Verdict& verdict, const std::optional<Gpu>& gpu) {
    for (const auto& [grade, findings] : {std::pair(Grade::kFail, &verdict.failures),
                                          {Grade::kUnknown, &verdict.unknowns},
                                          {Grade::kWarn, &verdict.warnings}}) {
      for (const Finding& finding : *findings) result.lines.push_back({grade, finding, gpu});
    }
  };
  for (const SourceBuild& build : machine.builds) {
    const Verdict anywhere = Anywhere(machine, build);
    add(anywhere, {});
    const Finding success{Code::kBuild, BuildsWith(build)};
    if (destinations_.at(build.vendor()).empty() && anywhere.HasNoObjection()) {
      result.lines.push_back({Grade::kPass, success});
    }
    for (const Gpu& gpu : machine.gpus) {
      if (gpu.vendor() != build.vendor()) continue;
      const Verdict verdict = On(machine, build, gpu);
      add(verdict, gpu);
      if (anywhere.HasNoObjection() && verdict.HasNoObjection()) {
        result.lines.push_back({Grade::kPass, success, gpu});
      }
    }
  }
}

}  // namespace isaprobe::internal
