// What a negotiation gives: a decision, or the questions that it needs answered first.

#ifndef ISAPROBE_LIB_CORE_MODEL_DECISION_H_
#define ISAPROBE_LIB_CORE_MODEL_DECISION_H_

#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "isaprobe/plan.h"
#include "isaprobe/prober.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"

namespace isaprobe::internal {

// Why a candidate was not chosen.
struct Loss {
  enum class Kind {
    kBroken,  // It cannot be used at all.
    kUnfit,   // It cannot serve this request.
    kWorse,   // Another gives a better plan.
    kLater,   // Another is as good, and comes first.
  };
  Kind kind = Kind::kUnfit;
  std::string reason;
};

struct Decision {
  absl::StatusOr<Plan> plan;  // Its notes are in `notes` until it is worded.
  std::vector<Finding> notes;
  std::map<std::string, Loss> losers;  // By path.
  std::optional<SmTarget> arch = {};   // That of an NVIDIA plan.

  absl::StatusOr<Plan> WordedFor(Audience audience) const;
};

// What must be examined before there can be a decision. These point into the
// Inventory. Examining more than is wanted never changes the decision, unless an
// assembler accepts more than the release that it says it is.
struct Wanted {
  std::set<const Candidate*> candidates;
  const DeviceLibs* trial = nullptr;  // LLVM must try to read this.

  bool Any() const { return !candidates.empty() || trial != nullptr; }
};

using Negotiation = std::variant<Decision, Wanted>;

// A negotiation under way.
struct Deliberation {
  Wanted wanted;
  std::vector<Finding> notes;
  std::map<std::string, Loss> losers;
  std::optional<SmTarget> arch;

  // `plan` may be missing only if something is still wanted, and is dropped then.
  Negotiation Conclude(std::optional<absl::StatusOr<Plan>> plan) &&;
};

// What to do about an explicit choice that cannot serve. `wanted` is what would.
Remedy PinRemedy(const Candidate& named, absl::string_view wanted);

// What to do about a tool that was `interrupted`.
Remedy AskAgainRemedy(const Candidate& tool);
// What to do about an LLVM that lacks `back_end`.
Remedy NoBackEndRemedy(const LlvmFacts& llvm, absl::string_view back_end);

// The three ways to name an LLVM, as a list with "or".
Remedy WaysToNameAnLlvm();

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_MODEL_DECISION_H_
