#include "lib/core/model/decision.h"

#include <utility>

#include "lib/core/support/unicode.h"

namespace isaprobe::internal {

absl::StatusOr<Plan> Decision::WordedFor(Audience audience) const {
  if (!plan.ok()) return Worded(plan.status(), audience);
  Plan worded = *plan;
  worded.notes = Worded(notes, audience);
  return worded;
}

Negotiation Deliberation::Conclude(std::optional<absl::StatusOr<Plan>> plan) && {
  if (wanted.Any() || !plan) return std::move(wanted);
  return Decision{*std::move(plan), std::move(notes), std::move(losers), arch};
}

Remedy PinRemedy(const Candidate& named, absl::string_view wanted) {
  if (named.not_in_snapshot) {
    return {"Take the snapshot with the same ", named.origin.Setting(), ", or drop one of the two"};
  }
  return {"Point ", named.origin.Setting(), " at ", wanted, ", or drop it to search"};
}

Remedy AskAgainRemedy(const Candidate& tool) {
  const Remedy lasting(". If it is slow, raise ", Use{Control::kTimeout},
                       "; if it keeps failing, repair or remove ", Printable(tool.path));
  // What a snapshot holds cannot pass.
  return {tool.may_pass ? "Try again" : "Take the snapshot again", lasting};
}

Remedy NoBackEndRemedy(const LlvmFacts& llvm, absl::string_view back_end) {
  if (!llvm.library.empty()) {
    return {"Name the library that compiles for this vendor in place of ", Printable(llvm.library),
            "; for JAX that is the vendor's plugin"};
  }
  return {"Add ", back_end, " to LLVM_TARGETS_TO_BUILD, or name another LLVM with ",
          WaysToNameAnLlvm()};
}

Remedy WaysToNameAnLlvm() {
  return {Use{Control::kLlvmLibrary}, ", ", Use{Control::kLlc}, " or ", Use{Control::kLlvmRelease}};
}

}  // namespace isaprobe::internal
