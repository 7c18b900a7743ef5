// The codes of findings, from codes.inc.

#ifndef ISAPROBE_LIB_CORE_MODEL_CODES_H_
#define ISAPROBE_LIB_CORE_MODEL_CODES_H_

#include <string>

namespace isaprobe::internal {

enum class Severity {
  // As errors, these three decide the status code. As notes they are warnings.
  kRefusal,
  kBadInput,
  kCouldNotAsk,
  kRoutine,  // A note that someone who acts on a plan need not hear.
  kWarning,
  kRequirement,  // A line of a check, which has a grade of its own.
  kDiagnosis,    // Another tool's error.
};

enum class Code {
#define ISAPROBE_CODE(enumerator, name, severity) enumerator,
#include "lib/core/model/codes.inc"
#undef ISAPROBE_CODE
};

inline constexpr const char* kCodeNames[] = {
#define ISAPROBE_CODE(enumerator, name, severity) name,
#include "lib/core/model/codes.inc"
#undef ISAPROBE_CODE
};

inline constexpr Severity kCodeSeverities[] = {
#define ISAPROBE_CODE(enumerator, name, severity) Severity::severity,
#include "lib/core/model/codes.inc"
#undef ISAPROBE_CODE
};

inline std::string NameOf(Code code) { return kCodeNames[static_cast<int>(code)]; }
inline Severity SeverityOf(Code code) { return kCodeSeverities[static_cast<int>(code)]; }

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_MODEL_CODES_H_
