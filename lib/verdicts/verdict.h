// The one answer to "does this work?", and the one rule that makes an exit status of many. The
// public results, such as CodeVerdict::Result, are views of these.

#ifndef ISAPROBE_LIB_VERDICTS_VERDICT_H_
#define ISAPROBE_LIB_VERDICTS_VERDICT_H_

#include <optional>
#include <vector>

#include "isaprobe/inspect.h"
#include "lib/model/finding.h"
#include "lib/model/framework.h"

namespace isaprobe::internal {

enum class Outcome { kWorks, kFails, kUnknown };
inline constexpr const char* kOutcomeNames[] = {"works", "fails", "unknown"};

inline Outcome OutcomeOf(doctor::CodeVerdict::Result result) {
  using Result = doctor::CodeVerdict::Result;
  return result <= Result::kJit       ? Outcome::kWorks
         : result == Result::kUnknown ? Outcome::kUnknown
                                      : Outcome::kFails;
}

// For one package on one GPU.
struct Verdict {
  std::vector<Finding> failures;
  std::vector<Finding> unknowns;  // What could not be judged.
  std::vector<Finding> warnings;
  std::optional<PickedTool> tool;  // What makes its machine code.
  bool tool_at_fault = false;      // Another such tool might cure it.
  bool not_for_this_gpu = false;   // It is a build for the CPU, or for the other vendor.

  Outcome outcome() const {
    return !failures.empty()   ? Outcome::kFails
           : !unknowns.empty() ? Outcome::kUnknown
                               : Outcome::kWorks;
  }
};

// Of all that a command was asked about.
class Outcomes {
 public:
  void Add(Outcome outcome) {
    fails_ |= outcome == Outcome::kFails;
    unknown_ |= outcome == Outcome::kUnknown;
  }
  void AddBadInput() { bad_input_ = true; }

  int ExitStatus() const { return bad_input_ ? 2 : fails_ ? 1 : unknown_ ? 3 : 0; }

 private:
  bool bad_input_ = false;
  bool fails_ = false;
  bool unknown_ = false;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_VERDICTS_VERDICT_H_
