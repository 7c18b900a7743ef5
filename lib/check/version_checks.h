// Requirements on the versions of the parts.

#ifndef ISAPROBE_LIB_CHECK_VERSION_CHECKS_H_
#define ISAPROBE_LIB_CHECK_VERSION_CHECKS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "isaprobe/plan.h"
#include "lib/model/finding.h"
#include "lib/model/gpu.h"
#include "lib/model/inventory.h"
#include "lib/support/versions.h"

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

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CHECK_VERSION_CHECKS_H_
