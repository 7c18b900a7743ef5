// What an error message names, to be looked up on the machine.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_DIAGNOSIS_CLUES_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_DIAGNOSIS_CLUES_H_

#include <set>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace isaprobe::internal {

// Each list keeps its last few, since a log ends with its error.
struct Clues {
  std::vector<std::string> missing;  // Libraries that were not found: "libcublasLt.so.11".
  std::vector<std::string> symbols;  // Symbols and symbol versions that were not found.
  std::vector<std::string> files;    // Paths, and programs that spoke.
  std::vector<std::string> modules;  // Python modules in a traceback, the innermost last.
  std::set<std::string> words;  // Those of the packages that were asked about, as they were given.
};

// `log` is from CleanLog(). `packages` are the normal names to look out for.
Clues FindClues(absl::string_view log, const std::set<std::string>& packages);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_DIAGNOSIS_CLUES_H_
