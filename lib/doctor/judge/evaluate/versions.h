// Requirements on the versions of the parts.

#ifndef ISAPROBE_LIB_DOCTOR_JUDGE_EVALUATE_VERSIONS_H_
#define ISAPROBE_LIB_DOCTOR_JUDGE_EVALUATE_VERSIONS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "isaprobe/plan.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/environment.h"

namespace isaprobe::internal {

// "cuda>=12.8,<13"
struct VersionNeed {
  static absl::StatusOr<VersionNeed> Parse(absl::string_view text);

  enum class Subject { kPtx, kCuda, kDriver, kRocm, kLlvm, kGlibc };

  // Whether the subject is a property of a plan, not of the machine.
  bool NeedsPlan() const { return subject == Subject::kPtx || subject == Subject::kCuda; }

  Subject subject;
  std::string text;
  VersionRange range;
};

// For a need that is about the machine, and for one about `plan`, the answer to `request`.
Graded CheckVersion(const Inventory& inventory, const VersionNeed& need);
Graded CheckVersion(const Inventory& inventory, const VersionNeed& need, const Gpu& gpu,
                    const Request& request, const Plan& plan);

std::vector<Graded> CheckHeaders(const Inventory& inventory);

// "torch>=2.7,!=2.8.*", by Python's rules.
struct FrameworkNeed {
  // Nothing if `text` does not start with a framework's name.
  static std::optional<absl::StatusOr<FrameworkNeed>> Parse(absl::string_view text);

  std::string name;
  std::string range;
};

Graded CheckFrameworkVersion(const Environment& environment, const FrameworkNeed& need);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_JUDGE_EVALUATE_VERSIONS_H_
