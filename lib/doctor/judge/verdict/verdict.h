// The one answer to "does this work?", and the one rule that makes an exit status of many. The
// public results, such as CodeVerdict::Result, are views of these.

#ifndef ISAPROBE_LIB_DOCTOR_JUDGE_VERDICT_VERDICT_H_
#define ISAPROBE_LIB_DOCTOR_JUDGE_VERDICT_VERDICT_H_

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "isaprobe/inspect.h"
#include "lib/core/model/finding.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/picked_tool.h"

namespace isaprobe::internal {

enum class Outcome { kWorks, kFails, kUnknown };
inline constexpr const char* kOutcomeNames[] = {"works", "fails", "unknown"};

inline Outcome OutcomeOf(doctor::CodeVerdict::Result result) {
  using Result = doctor::CodeVerdict::Result;
  return result <= Result::kJit       ? Outcome::kWorks
         : result == Result::kUnknown ? Outcome::kUnknown
                                      : Outcome::kFails;
}

// A requirement, and whether it is met.
struct Graded {
  enum class Grade { kPass, kWarn, kFail, kUnknown };
  Grade grade;
  Finding finding;
};

// A reason to believe that a package works.
struct Proof {
  enum class Of { kFiles, kLoading, kCode, kOther };
  Of subject;
  std::string text;
};

// For one package, on one GPU or on any.
struct Verdict {
  std::vector<Finding> failures;
  std::vector<Finding> unknowns;  // What could not be judged.
  std::vector<Finding> warnings;
  std::vector<Proof> evidence;
  std::optional<PickedTool> tool;  // What makes its machine code.
  bool tool_at_fault = false;      // Another such tool might cure it.
  bool not_for_this_gpu = false;   // It is a build for the CPU, or for the other vendor.

  bool HasNoObjection() const { return failures.empty() && unknowns.empty(); }
  // Finding nothing wrong is not enough to pass: its files, their loading and its GPU code must
  // each have been shown to be sound.
  Outcome outcome() const;

  // Adds what `other` says, and this does not yet.
  void Add(const Verdict& other);
};

// What holds for a package whatever the GPU.
struct Examined {
  Verdict verdict;
  // By path, why a library with kernels does not load. Whether that matters depends on the GPU.
  std::map<std::string, Finding> kernel_faults = {};
  std::set<std::string> left_out = {};  // Libraries that the package works without.
};

// By the package's name.
using Examinations = std::map<std::string, Examined>;

// What an earlier release found of a package's files and their loading, when it took a snapshot.
Verdict ConcludedVerdict(const Concluded& concluded);

// For a file or folder that cannot be read.
Finding Unreadable(absl::string_view error);

Finding NotInstalledWhole(const Package& package, const std::string& what);

// "1 file", "2 files"
std::string CountOf(std::size_t count, const char* one, const char* several);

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

#endif  // ISAPROBE_LIB_DOCTOR_JUDGE_VERDICT_VERDICT_H_
