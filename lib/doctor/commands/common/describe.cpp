#include "lib/doctor/commands/common/describe.h"

#include <iterator>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "isaprobe/doctor.h"
#include "isaprobe/plan.h"
#include "isaprobe/prober.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/support/containers.h"
#include "lib/doctor/advise/advise.h"
#include "lib/doctor/judge/evaluate/evaluate.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/image.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/picked_tool.h"

namespace isaprobe::internal {
namespace {

doctor::FrameworkVerdict DescribeVerdict(const Machine& machine, const Judged::OnGpu& on,
                                         Audience audience) {
  const auto& [gpu, verdict, counts] = on;
  doctor::FrameworkVerdict shown{gpu.Name(),
                                 static_cast<doctor::FrameworkVerdict::Result>(verdict.outcome()),
                                 {},
                                 {},
                                 machine.RuntimeOf(gpu),
                                 counts};
  for (const std::vector<Finding>* findings :
       {&verdict.failures, &verdict.unknowns, &verdict.warnings}) {
    absl::c_copy(Worded(*findings, audience), std::back_inserter(shown.notes));
  }
  if (verdict.tool && verdict.tool->version.major > 0) {
    shown.assembler = Tool{verdict.tool->path, verdict.tool->version, "", 0};
  }
  for (const Proof& proof : verdict.evidence) {
    if (verdict.outcome() == Outcome::kWorks) AddOnce(shown.evidence, proof.text);
  }
  return shown;
}

}  // namespace

JudgedMachine JudgeMachine(Machine machine) {
  std::vector<Machine> machines;
  machines.push_back(std::move(machine));
  // Only a request can make it fail, and this one is empty.
  Evaluation evaluation = *Evaluate(std::move(machines), {});
  Advise(evaluation);
  return std::move(evaluation[0]);
}

std::vector<doctor::Framework> DescribeFrameworks(const JudgedMachine& result, Audience audience) {
  std::vector<doctor::Framework> all;
  for (const Judged& judged : result.judged) {
    if (judged.framework == nullptr) continue;
    const Framework& framework = *judged.framework;
    doctor::Framework shown{framework.name,
                            framework.version,
                            framework.folder,
                            framework.llvm,
                            framework.runtime,
                            {},
                            {},
                            framework.bindings.paths,
                            Worded(judged.anywhere.failures, audience),
                            {}};
    absl::c_copy(Worded(judged.anywhere.warnings, audience), std::back_inserter(shown.notes));
    for (const Image& image : framework.kernels) {
      const std::string name = image.TargetName();
      AddOnce(shown.kernels, image.kind == Image::Kind::kPtx
                                 ? absl::StrCat("compute_", absl::StripPrefix(name, "sm_"))
                                 : name);
    }
    for (const PickedTool& tool : framework.tools) {
      const bool replaced =
          !tool.steered && absl::c_any_of(framework.tools, [&](const PickedTool& other) {
            return other.steered && other.variable == tool.variable;
          });
      if (tool.Usable() && !replaced) {
        shown.tools.emplace_back(tool.kind, Tool{tool.path, tool.version, "", 0});
      }
    }
    for (const Judged::OnGpu& on : judged.on) {
      shown.verdicts.push_back(DescribeVerdict(result.machine, on, audience));
    }
    all.push_back(std::move(shown));
  }
  return all;
}

std::vector<doctor::JudgedPackage> DescribePackages(const JudgedMachine& result,
                                                    Audience audience) {
  std::multimap<const Package*, const Judged*> owners;
  for (const Judged& judged : result.judged) {
    for (const Package* package : judged.packages) owners.emplace(package, &judged);
  }
  std::vector<doctor::JudgedPackage> all;
  for (const Package& package : result.machine.environment->packages) {
    doctor::JudgedPackage& shown =
        all.emplace_back(doctor::JudgedPackage{package.name, package.version, {}});
    for (const Gpu& gpu : result.machine.gpus) {
      for (auto [owner, end] = owners.equal_range(&package); owner != end; ++owner) {
        const Judged::OnGpu* on = owner->second->On(gpu);
        if (on == nullptr) continue;
        shown.verdicts.push_back(DescribeVerdict(result.machine, *on, audience));
        break;
      }
    }
  }
  return all;
}

}  // namespace isaprobe::internal
