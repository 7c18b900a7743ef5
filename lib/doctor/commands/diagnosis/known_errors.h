// The messages of other tools that we know.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_DIAGNOSIS_KNOWN_ERRORS_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_DIAGNOSIS_KNOWN_ERRORS_H_

#include <string>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "lib/core/model/codes.h"
#include "lib/doctor/commands/diagnosis/clues.h"
#include "lib/doctor/commands/diagnosis/evidence.h"

namespace isaprobe::internal {

struct KnownError {
  Code code;
  const char* phrases;  // In the form of PlainErrorText(), and separated by '|'.
  // The codes of the faults that give this error. One that this machine has is its explanation.
  // Those that start with "build:" are found by trying this machine's nvcc or hipcc.
  const char* faults;
  // Without such a fault: either a function, or what is usually so.
  Explain* explain;
  const char* cause = nullptr;
  const char* remedy = nullptr;
  // Such an error lists the targets that the program has, not the one it lacks.
  bool about_the_device = false;
};

// Of the rows with one code, the first that matches counts.
absl::Span<const KnownError> KnownErrors();

// For a text with none of their phrases: one that its CUDA error number or its clues stand for.
std::string ImpliedPhrases(absl::string_view plain, const Clues& clues);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_DIAGNOSIS_KNOWN_ERRORS_H_
