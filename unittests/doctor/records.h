// Records in memory, for the tests of the judges and of what follows them.

#ifndef ISAPROBE_UNITTESTS_DOCTOR_RECORDS_H_
#define ISAPROBE_UNITTESTS_DOCTOR_RECORDS_H_

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "isaprobe/version.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/sm_target.h"
#include "lib/doctor/judge/evaluate/evaluate.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/judge/evaluate/lines.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/image.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/requirement.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {

// A package whose one library has cubins for these GPUs, and loads.
inline Package PackageWithKernels(const std::string& name, const std::vector<int>& gpus,
                                  int cuda = 12) {
  Package package{name, "1.0", "/site", "pip"};
  Container cubins;
  for (const int gpu : gpus) {
    cubins.push_back({Image::Kind::kCubin, SmTarget{gpu}, {}, Version{cuda}});
  }
  package.libraries.push_back({"/site/" + name + "/_C.so", {{cubins, 1}}, /*has_kernels=*/true});
  package.cuda = Version{cuda};
  package.file_count = 2;
  package.loaded_count = 1;
  return package;
}

inline Package Requiring(Package package, const std::vector<std::string>& requirements) {
  for (const std::string& text : requirements) {
    package.requirements.push_back(*Requirement::Parse(text));
  }
  return package;
}

inline Framework FrameworkFor(const std::string& name, std::optional<Vendor> vendor) {
  Framework framework{name, name, "2.6.0"};
  framework.vendor = vendor;
  framework.cpu_only = !vendor;
  return framework;
}

inline Environment EnvironmentWith(std::vector<Package> packages,
                                   std::vector<Framework> frameworks = {}) {
  absl::c_sort(packages, [](const Package& a, const Package& b) { return a.name < b.name; });
  return {Environment::Known::kFacts, std::move(packages), {}, std::move(frameworks)};
}

inline Machine MachineWith(Environment environment, const std::string& gpu = "sm_90",
                           Version driver = {12, 8}) {
  Machine machine{MadeUpMachine(22), std::make_shared<Environment>(std::move(environment)),
                  *ParseGpuList(gpu)};
  machine.inventory.host.machine = "x86_64";
  machine.inventory.driver = {Driver::Kind::kInstalled, driver, "", "", "", ""};
  return machine;
}

// Each line that counts, as its code with "?" after an unknown one.
inline std::vector<std::string> Objections(const Machine& machine, const Asked& asked = {}) {
  std::vector<std::string> codes;
  const Evaluation evaluation = *Evaluate({machine}, asked);
  for (const Line& line : LinesOf(evaluation[0])) {
    if (line.grade < Graded::Grade::kFail) continue;
    codes.push_back(NameOf(line.finding.code) + (line.grade == Graded::Grade::kUnknown ? "?" : ""));
  }
  return codes;
}

}  // namespace isaprobe::internal

#endif  // ISAPROBE_UNITTESTS_DOCTOR_RECORDS_H_
