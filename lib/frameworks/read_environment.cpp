// Reads an environment once: each framework's particulars, then what the general judges need.

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "lib/binaries/usual.h"
#include "lib/environment/environment.h"
#include "lib/frameworks/frameworks.h"
#include "lib/frameworks/jax_wheels.h"
#include "lib/support/paths.h"
#include "lib/verdicts/fixes.h"
#include "lib/verdicts/loading_judge.h"
#include "lib/verdicts/pins_judge.h"
#include "lib/verdicts/subjects.h"

namespace isaprobe::internal {
namespace {

struct Reading {
  std::vector<Framework> frameworks;
  EnvironmentFacts facts;
  std::vector<Wheel> jax_wheels;
};

// A framework shows what holds for its packages on any GPU as its own.
void TakeOver(PackageFacts& package, const std::map<std::string, std::string>& loaded,
              Framework& framework) {
  if (!package.hip.path.empty() && !package.rocm) package.rocm = framework.runtime;
  for (KernelFile& file : package.kernels) {
    if (BaseName(file.path) != BaseName(framework.kernel_file)) continue;
    if (framework.kernels.empty()) framework.kernels = UsualContainer(file.containers);
    if (file.fault) package.faults.push_back(*file.fault);
  }
  // The framework's own reader may have seen the same fault, and words it for the framework.
  const std::vector<Finding> own = framework.faults;
  for (Finding& fault : package.faults) {
    if (FindFinding(own, fault.code) == nullptr &&
        (fault.code == Code::kPinUnmet || FindFinding(framework.faults, fault.code) == nullptr)) {
      framework.faults.push_back(std::move(fault));
    }
  }
  for (Finding& note : package.notes) SayOnce(framework.notes, std::move(note));
  package.faults.clear();
  package.notes.clear();
  framework.libraries.insert(loaded.begin(), loaded.end());
}

Reading ReadAll(Environment& environment) {
  Reading reading;
  std::vector<std::string> opened;
  for (const Rules* rules : AllRules()) rules->read(environment, reading.frameworks);
  for (const Framework& framework : reading.frameworks) {
    for (const auto& [name, path] : framework.libraries) opened.push_back(path);
  }
  Subjects subjects = FindSubjects(
      environment, [](const std::string& name) { return RulesOfPackage(name) != nullptr; });
  JudgePins(environment, subjects, [](const std::string& package, const std::string& required) {
    return RulesOfPackage(package) != nullptr &&
           RulesOfPackage(package) == RulesOfPackage(required);
  });
  for (const Framework& framework : reading.frameworks) {
    if (Subject* subject = subjects.Find(framework.package)) {
      subject->retries_with_wheels = framework.retries_with_wheels;
    }
  }
  auto loaded = JudgeLoading(environment, subjects, opened);
  if (!environment.import_path().folders.empty()) JudgeCondaPins(environment, subjects);

  reading.facts.unknowns = std::move(subjects.unknowns);
  for (const absl::Status& change : environment.libraries().Changes()) {
    reading.facts.unknowns.push_back(Unreadable(change));
  }
  for (Subject& subject : subjects.all) reading.facts.packages.push_back(std::move(subject.facts));
  std::vector<PackageFacts>& packages = reading.facts.packages;
  absl::c_sort(packages,
               [](const PackageFacts& a, const PackageFacts& b) { return a.name < b.name; });
  const auto speak = [&](std::vector<Finding>& findings) {
    for (Finding& finding : findings) SpeakInstaller(packages, finding.remedy);
  };
  for (PackageFacts& package : packages) {
    for (KernelFile& file : package.kernels) {
      if (file.fault) SpeakInstaller(packages, file.fault->remedy);
    }
    speak(package.faults);
    speak(package.notes);
  }
  for (Framework& framework : reading.frameworks) {
    speak(framework.faults);
    for (PackageFacts& package : packages) {
      if (IsPartOf(package, framework)) TakeOver(package, loaded[package.name], framework);
    }
  }
  reading.jax_wheels = JaxWheelsIn(environment);
  return reading;
}

}  // namespace

std::vector<Framework> ReadFrameworks(Session& session, Search& search) {
  Environment environment(session, search);
  return ReadAll(environment).frameworks;
}

void AddPackages(Environment& environment, Inventory& inventory) {
  Reading reading = ReadAll(environment);
  inventory.frameworks = std::move(reading.frameworks);
  inventory.environment = std::move(reading.facts);
  inventory.host.wheels = std::move(reading.jax_wheels);
}

const Inventory& WithFrameworks(Session& session, bool thorough) {
  const Inventory& inventory = session.ProbeEverything(thorough);
  // Beside a snapshot, a named Python gives the packages, and the snapshot only the machine.
  const bool may_read = !session.from_snapshot() ||
                        (!session.options().python.empty() && !session.has_read_environment());
  bool known = session.has_read_environment();
  for (const Framework& framework : FrameworksOf(inventory)) {
    known &=
        absl::c_none_of(framework.tools, [](const PickedTool& tool) { return tool.interrupted; });
  }
  if (!known && may_read) {
    Environment environment(session, session.search());
    Reading reading = ReadAll(environment);
    session.SetEnvironment(std::move(reading.frameworks), std::move(reading.facts),
                           std::move(reading.jax_wheels));
  }
  return inventory;
}

}  // namespace isaprobe::internal
