// Finds phrases, and the GPUs that they are about, in another tool's output.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_DIAGNOSIS_ERROR_TEXT_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_DIAGNOSIS_ERROR_TEXT_H_

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace isaprobe::internal {

// A log without what its way here has added: colours, timestamps, rank prefixes, escapes and
// typeset quotes. Lines and case are kept.
std::string CleanLog(absl::string_view text);
// Joins the lines that a terminal may have broken at its edge, which are the longest.
std::string WithoutHardWraps(absl::string_view log);
// Lower case, with single spaces. The functions below take this form.
std::string PlainErrorText(absl::string_view log);

struct Phrase {
  std::size_t start;
  std::size_t end;
};

// The first of `phrases`, which are separated by '|'. One that LLVM says of a
// CPU, or of a feature other than PTX's, is passed over.
std::optional<Phrase> FindPhrase(absl::string_view text, absl::string_view phrases);

// The GPU names within a line or two of `phrase`, nearest first.
std::vector<std::string> NamesNear(absl::string_view text, Phrase phrase);

// The GPUs for which the text says that the program has no code.
std::vector<std::string> NamesWithoutCode(absl::string_view text);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_DIAGNOSIS_ERROR_TEXT_H_
