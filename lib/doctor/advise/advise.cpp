#include "lib/doctor/advise/advise.h"

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/advise/installers.h"
#include "lib/doctor/advise/resolver.h"
#include "lib/doctor/advise/tools.h"
#include "lib/doctor/advise/wording.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/catalog.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/foreseen.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"

namespace isaprobe::internal {
namespace {

// For a framework that has no rows in the table of builds.
Remedy NumbaRemedy(const Machine& machine, const Gpu& gpu) {
  const int driver = machine.inventory.driver.cuda.value_or(Version{13}).major;
  if (gpu.sm() == nullptr || driver < 12) {
    return "numba-cuda needs an NVIDIA GPU, and a driver for CUDA 12 or newer";
  }
  const char* extra = driver >= 13 && gpu.sm()->number >= 75 ? "cu13" : "cu12";
  return {"In an environment without the other CUDA major, ",
          Install{Install::With::kPip, {{"numba-cuda", "", extra}}, Install::How::kUpgrade}};
}

Remedy UntriedRemedy(const Machine& machine, const Judged& judged, const Gpu& gpu) {
  if (judged.name() == "julia") return JuliaRemedy(machine, gpu);
  if (judged.name() == "numba-cuda") return NumbaRemedy(machine, gpu);
  const std::optional<Version>& driver = machine.inventory.driver.cuda;
  return absl::StrCat(
      "Install a build of ", Printable(judged.name()), " for ", gpu.Name(),
      driver && gpu.sm() != nullptr ? absl::StrCat(" and CUDA ", driver->major) : "",
      ", from its makers' own index or from source");
}

// The table has only wheels for this CPU.
bool HasBuildsFor(const Machine& machine) {
  return MatchesAny(machine.inventory.host.machine, "x86_64") ||
         machine.inventory.host.machine.empty();
}

// Finds one change for all the machines that share an environment.
class Adviser {
 public:
  Adviser(std::vector<JudgedMachine*> results, const Catalog& catalog)
      : results_(std::move(results)),
        environment_(results_[0]->machine.environment),
        wish_{catalog, {}} {}

  void Run() {
    ForEachFailure([&](JudgedMachine& result, Judged& judged, Judged::OnGpu* on, Finding& failure) {
      Sort(result, judged, on, failure);
    });
    for (const std::string& name : troubled_) wish_.excused.erase(name);
    if (!troubled_.empty() && HasBuildsFor(results_[0]->machine)) Search();
    ForEachFailure([&](JudgedMachine& result, Judged& judged, Judged::OnGpu* on, Finding& failure) {
      const bool had_none = failure.remedy.empty();
      if (troubled_.count(judged.name()) > 0 && IsForTheTable(failure)) {
        Prescribe(result, judged, on, failure);
      }
      if (failure.remedy.empty() && on != nullptr) {
        failure.remedy = UntriedRemedy(result.machine, judged, on->gpu);
      }
      if (had_none && failure.code == Code::kDriverTooOld) {
        failure.remedy.AddSentence("Or update the driver");
      }
    });
    for (JudgedMachine* result : results_) Speak(*result);
  }

 private:
  void ForEachFailure(
      absl::FunctionRef<void(JudgedMachine&, Judged&, Judged::OnGpu*, Finding&)> visit) {
    for (JudgedMachine* result : results_) {
      for (Judged& judged : result->judged) {
        for (Finding& failure : judged.anywhere.failures) visit(*result, judged, nullptr, failure);
        for (Judged::OnGpu& on : judged.on) {
          for (Finding& failure : on.verdict.failures) visit(*result, judged, &on, failure);
        }
      }
    }
  }

  // A library that is there, but not on the path, needs no other build. Nor does one of the system.
  static bool IsForTheTable(const Finding& failure) {
    return MayBeCuredByABuild(failure) && !failure.is_settled;
  }

  // Another tool is the smaller change, so it comes first.
  void Sort(const JudgedMachine& result, const Judged& judged, const Judged::OnGpu* on,
            Finding& failure) {
    if (failure.remedy.empty() && on != nullptr && on->verdict.tool_at_fault &&
        judged.framework != nullptr && environment_->lock.empty()) {
      failure.remedy = ToolRemedy(result.machine, *judged.framework, on->gpu, *on->verdict.tool);
      failure.is_settled = !failure.remedy.empty();
    }
    const std::string& package =
        judged.framework != nullptr ? judged.framework->package : judged.name();
    if (judged.is_spare || wish_.catalog.ProjectOf(package).empty() || !IsForTheTable(failure)) {
      wish_.excused.insert(judged.name());
      return;
    }
    troubled_.insert(judged.name());
    // A build for the CPU beside a framework for the GPU is changed only if nothing else has to be.
    const bool counts = on == nullptr || on->counts || !on->verdict.not_for_this_gpu;
    has_fault_that_counts_ |= counts;
    if (failure.code == Code::kNoKernels || (on != nullptr && on->verdict.not_for_this_gpu)) {
      wish_.misbuilt.insert(package);
    }
  }

  void Search() {
    std::vector<const Machine*> machines;
    for (const JudgedMachine* result : results_) machines.push_back(&result->machine);
    wish_.machines = DistinctMachines(machines, environment_);
    // An older snapshot may list its frameworks and no package.
    for (const Framework& framework : environment_->frameworks) {
      const bool is_unlisted = environment_->Find(framework.package) == nullptr;
      const bool is_only_fault = !has_fault_that_counts_ && troubled_.count(framework.name) > 0;
      if ((is_unlisted || is_only_fault) && !wish_.catalog.ProjectOf(framework.package).empty()) {
        wish_.wanted.push_back({wish_.catalog.ProjectOf(framework.package), {}, "", ""});
      }
    }
    resolution_ = Resolve(wish_);
    // A vendor's wheel that only an extra brought is in no set, until it is asked for.
    if (resolution_->is_found && resolution_->named.empty() && resolution_->removed.empty()) {
      for (const std::string& name : troubled_) {
        if (IsSupport(name)) wish_.wanted.push_back({name, {}, "", ""});
      }
      if (!wish_.wanted.empty()) resolution_ = Resolve(wish_);
    }
    if (!resolution_->is_found) conflict_ = ConflictOf(wish_, *resolution_);
  }

  static bool Changes(const Resolution& resolution, const Judged& judged) {
    const auto stays = [&](const Package* package) {
      return absl::c_any_of(resolution.picks,
                            [&](const Pick& pick) { return pick.installed == package; });
    };
    return (!resolution.named.empty() || !resolution.removed.empty()) &&
           (IsSupport(judged.name()) || !absl::c_all_of(judged.packages, stays) ||
            judged.packages.empty() ||
            FindFinding(judged.anywhere.failures, Code::kPinUnmet) != nullptr);
  }

  void Prescribe(const JudgedMachine& result, const Judged& judged, const Judged::OnGpu* on,
                 Finding& failure) {
    if (!resolution_) return;
    if (resolution_->is_found) {
      if (Changes(*resolution_, judged)) failure.remedy = CommandFor(*resolution_, *environment_);
      return;
    }
    // What is wrong whatever the GPU keeps its judge's fix.
    if (on == nullptr || FindFinding(judged.anywhere.failures, failure.code) != nullptr) return;
    Machine machine = result.machine;
    machine.gpus = {on->gpu};
    const auto [alone, is_new] = alone_.try_emplace(PlaceOf(machine));
    if (is_new && wish_.machines.size() > 1) {
      Wish part = wish_;
      part.machines = DistinctMachines({&machine}, environment_);
      alone->second = Resolve(part);
    }
    const Remedy own = failure.remedy.Installs().empty() && !failure.remedy.empty()
                           ? failure.remedy
                           : UntriedRemedy(machine, judged, on->gpu);
    failure.remedy = conflict_;
    failure.remedy.AddSentence(
        alone->second.is_found && Changes(alone->second, judged)
            ? Remedy("For this one: ", CommandFor(alone->second, *environment_))
            : own);
  }

  void Speak(JudgedMachine& result) const {
    const auto speak = [&](Verdict& verdict) {
      for (std::vector<Finding>* findings :
           {&verdict.failures, &verdict.unknowns, &verdict.warnings}) {
        for (Finding& finding : *findings) {
          if (environment_->image && finding.code == Code::kToolFailed &&
              findings == &verdict.unknowns) {
            finding.remedy = "Check again inside the container";
          }
          SpeakInstaller(*environment_, finding.remedy);
        }
      }
    };
    std::map<Finding::Identity, Remedy> remedies;
    for (Judged& judged : result.judged) {
      speak(judged.anywhere);
      for (Judged::OnGpu& on : judged.on) {
        speak(on.verdict);
        for (const Finding& failure : on.verdict.failures) {
          remedies.emplace(failure.identity(), failure.remedy);
        }
      }
    }
    // The faults of JAX's wheels are lines of their own too.
    for (Line& line : result.lines) {
      const auto known = remedies.find(line.finding.identity());
      if (known != remedies.end()) line.finding.remedy = known->second;
      SpeakInstaller(*environment_, line.finding.remedy);
    }
  }

  const std::vector<JudgedMachine*> results_;
  const std::shared_ptr<const Environment> environment_;
  Wish wish_;
  std::set<std::string> troubled_;  // Another build may cure these.
  bool has_fault_that_counts_ = false;
  std::optional<Resolution> resolution_;
  std::string conflict_;
  std::map<std::string, Resolution> alone_;  // For each machine, if nothing serves them all.
};

}  // namespace

Remedy JuliaRemedy(const Machine& machine, const Gpu& gpu) {
  const std::vector<Assembler> releases = RecordedCudaReleases();
  for (auto release = releases.rbegin(); release != releases.rend() && gpu.sm() != nullptr;
       ++release) {
    if (Contains(release->targets, gpu.sm()->With(SmSuffix::kBase)) &&
        Release(release->version) <= machine.inventory.driver.cuda.value_or(release->version)) {
      return absl::StrCat("In Julia, choose a ", release->version.major,
                          ".x runtime: CUDA.set_runtime_version!(v\"",
                          Release(release->version).ToString(),
                          "\"). A pip wheel does nothing there");
    }
  }
  return "In Julia, update CUDA.jl";
}

void Advise(Evaluation& evaluation) {
  std::map<const Environment*, std::vector<JudgedMachine*>> groups;
  for (JudgedMachine& result : evaluation) {
    groups[result.machine.environment.get()].push_back(&result);
  }
  const Catalog ours;
  for (const auto& [environment, results] : groups) {
    const std::shared_ptr<const Catalog>& sites = results[0]->machine.catalog;
    Adviser(results, sites ? *sites : ours).Run();
  }
}

std::optional<Remedy> NewestBuildOf(const std::string& package, const Machine& machine) {
  const Catalog ours;
  const Catalog& catalog = machine.catalog ? *machine.catalog : ours;
  if (catalog.ProjectOf(package).empty() || !HasBuildsFor(machine)) return std::nullopt;
  auto empty = std::make_shared<Environment>(Environment{Environment::Known::kFacts});
  const Resolution resolution =
      Resolve({catalog, DistinctMachines({&machine}, empty), {{package, {}, "", ""}}});
  return resolution.is_found ? std::optional(CommandFor(resolution, *machine.environment))
                             : std::nullopt;
}

}  // namespace isaprobe::internal
