// Explains another tool's error message from this machine's facts.

#ifndef ISAPROBE_LIB_DIAGNOSIS_DIAGNOSIS_H_
#define ISAPROBE_LIB_DIAGNOSIS_DIAGNOSIS_H_

#include <vector>

#include "absl/strings/string_view.h"
#include "lib/model/finding.h"
#include "lib/model/gpu.h"
#include "lib/session/session.h"

namespace isaprobe::internal {

struct Diagnosed {
  std::vector<Finding> causes;  // One for each known error in the text, or "unknown-error".
  std::vector<Finding> faults;  // What else is wrong with this machine.
};

// `gpus` stand in where the error names no GPU itself.
Diagnosed Diagnose(absl::string_view text, Session& session, const std::vector<Gpu>& gpus);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DIAGNOSIS_DIAGNOSIS_H_
