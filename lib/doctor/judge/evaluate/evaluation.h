// What was asked, and the one result from which every command selects.

#ifndef ISAPROBE_LIB_DOCTOR_JUDGE_EVALUATE_EVALUATION_H_
#define ISAPROBE_LIB_DOCTOR_JUDGE_EVALUATE_EVALUATION_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "isaprobe/plan.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/support/strings.h"
#include "lib/doctor/judge/evaluate/versions.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"

namespace isaprobe::internal {

struct Asked {
  Request request = {};
  std::vector<VersionNeed> versions = {};
  std::vector<FrameworkNeed> framework_versions = {};  // These must work, if they are installed.
  std::vector<std::string> frameworks = {};            // These must be installed, and work.
  // Whether each GPU must have a plan. Installed packages bring their kernels or pick their own
  // tools, so beside them it takes a demand on the plan, or a named tool, to ask for one.
  enum class Plans { kNever, kIfDemanded, kAlways };
  Plans plans = Plans::kNever;
  std::string python = {};  // If an environment was named, it must have something to judge.
  bool builds =
      false;  // The question is about Machine::builds, and not about all that is installed.

  // Whether the request demands more than a plan.
  bool HasDemands() const {
    return !SplitList(absl::StrJoin(request.require, ",")).empty() || request.min_ptx_isa ||
           request.exact;
  }
  // With no feature or range named, the question is whether everything works.
  bool IsEverything() const {
    return versions.empty() && framework_versions.empty() && !HasDemands() && !builds;
  }
};

// One statement about a machine. Its grade already says whether it counts.
struct Line {
  Graded::Grade grade;
  Finding finding;
  std::optional<Gpu> gpu = {};
  std::string package = {};  // The package or framework that it is about, if any.
};

// A framework with its packages, or one other package.
struct Judged {
  const Framework* framework;  // May be null.
  std::vector<const Package*> packages;
  Verdict anywhere = {};
  // A failure that does not count is a warning, and leaves the exit status alone.
  bool counts = true;
  bool is_spare = false;  // It is a vendor's library that nothing here uses.

  struct OnGpu {
    Gpu gpu;
    Verdict verdict;  // With all of `anywhere` that bears on this GPU.
    bool counts = true;
  };
  std::vector<OnGpu> on = {};

  const std::string& name() const {
    return framework != nullptr ? framework->name : packages[0]->name;
  }
  std::string Label() const {
    return framework != nullptr ? framework->Label() : packages[0]->Label();
  }
  const OnGpu* On(const Gpu& gpu) const {
    const auto found = absl::c_find_if(on, [&](const OnGpu& each) { return each.gpu == gpu; });
    return found != on.end() ? &*found : nullptr;
  }
};

struct JudgedMachine {
  Machine machine;
  std::vector<Line> lines =
      {};  // Of its plans, versions and driver, and of what could not be read.
  std::vector<Judged> judged = {};  // Frameworks, other packages, then the vendors' wheels.
  bool could_not_ask = false;
};

using Evaluation = std::vector<JudgedMachine>;

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_JUDGE_EVALUATE_EVALUATION_H_
