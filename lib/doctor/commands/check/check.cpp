#include "lib/doctor/commands/check/check.h"

#include <cstddef>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/doctor.h"
#include "isaprobe/plan.h"
#include "isaprobe/prober.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/session/session.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/system/image_scope.h"
#include "lib/doctor/advise/advise.h"
#include "lib/doctor/commands/common/describe.h"
#include "lib/doctor/commands/common/toolchain_choice.h"
#include "lib/doctor/judge/evaluate/evaluate.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/judge/evaluate/lines.h"
#include "lib/doctor/judge/evaluate/versions.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/machines/machines.h"
#include "lib/doctor/read/records/known_frameworks.h"
#include "lib/doctor/read/records/machine.h"

namespace isaprobe::internal {

absl::StatusOr<Asked> AskedOf(const Options& options, const doctor::Query& query,
                              const doctor::Requirements& requirements) {
  Asked asked{query.request};
  for (const std::string& range : requirements.ranges) {
    if (const std::optional<absl::StatusOr<FrameworkNeed>> need = FrameworkNeed::Parse(range)) {
      ISAPROBE_RETURN_IF_ERROR(need->status());
      asked.framework_versions.push_back(**need);
    } else {
      ISAPROBE_ASSIGN_OR_RETURN(VersionNeed version, VersionNeed::Parse(range));
      asked.versions.push_back(std::move(version));
    }
  }
  for (const std::string& list : requirements.frameworks) {
    // An unset shell variable must not turn into "none".
    if (SplitList(list).empty()) return FrameworkNamed(list).status();
    for (const std::string& name : SplitList(list)) {
      ISAPROBE_ASSIGN_OR_RETURN(const KnownFramework* known, FrameworkNamed(name));
      AddOnce(asked.frameworks, known->name);
    }
  }
  // Python's module always names an LLVM, so there that says nothing of what is asked.
  const bool names_a_tool = (NamedLlvms(options) > 0 && options.audience != Audience::kPython) ||
                            !options.ptxas.empty() || options.cuda_release ||
                            !options.device_libs.empty();
  asked.plans = names_a_tool ? Asked::Plans::kAlways : Asked::Plans::kIfDemanded;
  asked.python = options.python;
  asked.builds = requirements.build;
  return asked;
}

namespace {

// Joins what several machines have in common.
class Collector {
 public:
  explicit Collector(Audience audience) : audience_(audience) {}

  void Add(const JudgedMachine& result) {
    checks_.could_not_ask |= result.could_not_ask;
    for (const Line& line : LinesOf(result)) Add(result.machine, line);
    for (doctor::JudgedPackage& package : DescribePackages(result, audience_)) {
      const auto [known, is_new] =
          packages_.try_emplace({package.name, package.version}, checks_.packages.size());
      if (is_new) checks_.packages.push_back({package.name, package.version, {}});
      absl::c_move(package.verdicts, std::back_inserter(checks_.packages[known->second].verdicts));
    }
  }

  doctor::Checks Take() { return std::move(checks_); }

 private:
  void Add(const Machine& machine, const Line& line) {
    const std::string gpu = line.gpu ? line.gpu->Name() : "";
    const std::string label = gpu.empty() ? "" : gpu + machine.suffix;
    const auto [known, is_new] =
        results_.try_emplace({line.grade, label, line.finding.identity()}, checks_.results.size());
    if (is_new) {
      Note note = Worded(line.finding, audience_);
      if (!label.empty()) note.message = absl::StrCat(label, ": ", note.message);
      checks_.results.push_back({static_cast<doctor::CheckResult::Grade>(line.grade),
                                 std::move(note), gpu, label, line.package});
    }
    if (line.grade >= Graded::Grade::kFail) {
      absl::c_copy(machine.nodes, std::back_inserter(checks_.results[known->second].nodes));
    }
  }

  const Audience audience_;
  doctor::Checks checks_;
  // Indices in `checks_`.
  std::map<std::tuple<Graded::Grade, std::string, Finding::Identity>, std::size_t> results_;
  std::map<std::pair<std::string, std::string>, std::size_t> packages_;
};

}  // namespace

absl::StatusOr<doctor::Checks> Check(Session& session, const doctor::Query& query,
                                     const doctor::Requirements& requirements) {
  if (requirements.build && IsInImage()) {
    return Refusal(
        Code::kBadOption,
        "a build from source is judged by running its tools, and nothing in an image is run",
        "Ask inside the container");
  }
  // A bad range is told before any snapshot is read.
  ISAPROBE_RETURN_IF_ERROR(AskedOf(session.options(), query, requirements).status());
  ISAPROBE_ASSIGN_OR_RETURN(std::vector<Machine> machines,
                            MachinesOf(session, query, requirements.fleet));
  AddSourceBuilds(session,
                  requirements.build ? VendorsToBuildFor(session, machines) : std::vector<Vendor>(),
                  machines);
  return CheckMachines(session, std::move(machines), query, requirements);
}

absl::StatusOr<doctor::Checks> CheckMachines(Session& session, std::vector<Machine> machines,
                                             const doctor::Query& query,
                                             const doctor::Requirements& requirements) {
  ISAPROBE_ASSIGN_OR_RETURN(const Asked asked, AskedOf(session.options(), query, requirements));
  ISAPROBE_ASSIGN_OR_RETURN(Evaluation evaluation, Evaluate(std::move(machines), asked));
  Advise(evaluation);
  Collector collector(session.audience());
  for (const JudgedMachine& result : evaluation) collector.Add(result);
  return collector.Take();
}

}  // namespace isaprobe::internal
