// Examines installed programs. Each function takes many, and asks them side by side.

#ifndef ISAPROBE_LIB_CORE_SYSTEM_PROGRAMS_H_
#define ISAPROBE_LIB_CORE_SYSTEM_PROGRAMS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "isaprobe/subprocess.h"
#include "isaprobe/version.h"
#include "lib/core/model/inventory.h"

namespace isaprobe::internal {

// How to learn the version of one kind of program. Each returns whether it could.
struct Identification {
  bool (*from_file)(Program& program);
  // From the output of --version. It may also give the program a `problem`.
  bool (*from_banner)(absl::string_view text, Program& program);
};

// Learns each one's version, from its file where that is possible.
void IdentifyPrograms(const Identification& how, const std::vector<Program*>& programs,
                      absl::Duration timeout);

// A question whose answer is short.
ToolCall Question(std::vector<std::string> argv, absl::Duration timeout);

// Why `result` did not hold the `expected` answer.
std::string NoAnswer(const std::string& path, const ToolResult& result, absl::string_view expected);

// Makes that the candidate's problem.
void RecordNoAnswer(Candidate& candidate, const ToolResult& result, absl::string_view expected);

// The first group of the first match of `pattern` in a tool's output. Patterns
// bound every number, so that an absurd one is no match.
std::optional<std::string> FirstGroup(absl::string_view text, const char* pattern);
std::optional<Version> FirstVersion(absl::string_view text, const char* pattern);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SYSTEM_PROGRAMS_H_
