// Explains another tool's error message from this machine's facts.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_DIAGNOSIS_DIAGNOSIS_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_DIAGNOSIS_DIAGNOSIS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/session/session.h"

namespace isaprobe::internal {

struct Diagnosed {
  std::vector<Finding> causes;  // One for each known error in the text, or "unknown-error".
  std::vector<Finding> faults;  // What else is wrong with this machine.
  std::string machine;          // The one that was judged, if the text describes another than this.
};

// `gpus` stand in where the error names no GPU itself. `programs` count as if the text named them.
absl::StatusOr<Diagnosed> Diagnose(absl::string_view text, Session& session,
                                   const std::vector<Gpu>& gpus, bool gpus_are_named,
                                   const std::vector<std::string>& programs);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_DIAGNOSIS_DIAGNOSIS_H_
