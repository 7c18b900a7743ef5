// The first general judge: do the GPU packages' requirements hold among themselves?

#ifndef ISAPROBE_LIB_VERDICTS_PINS_JUDGE_H_
#define ISAPROBE_LIB_VERDICTS_PINS_JUDGE_H_

#include <set>
#include <string>

#include "absl/functional/function_ref.h"
#include "lib/environment/environment.h"
#include "lib/verdicts/subjects.h"

namespace isaprobe::internal {

// Adds each unmet requirement to its package's facts, all with one fix, and fills in `pinned_by`.
// Files that one package has overwritten with another's get their fix here too.
// Requirements for which `is_own` is true are left to a framework's rules.
void JudgePins(
    Environment& environment, Subjects& subjects,
    absl::FunctionRef<bool(const std::string& package, const std::string& required)> is_own);

// The same for what conda has installed, from its own records.
void JudgeCondaPins(const Environment& environment, Subjects& subjects);

// The names that `package` requires, with what those require that only bundle others, as
// cuda-toolkit does. With `any_extra`, also those that one of its extras would bring.
std::set<std::string> RequiredBy(const Environment& environment, const Package& package,
                                 bool any_extra);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_VERDICTS_PINS_JUDGE_H_
