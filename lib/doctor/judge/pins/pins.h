// The judge of pins: do the GPU packages' requirements hold?

#ifndef ISAPROBE_LIB_DOCTOR_JUDGE_PINS_PINS_H_
#define ISAPROBE_LIB_DOCTOR_JUDGE_PINS_PINS_H_

#include <set>
#include <string>
#include <vector>

#include "lib/core/model/finding.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/package.h"

namespace isaprobe::internal {

// Adds to each package's verdict. Returns the unmet pins of conda's packages that have no record.
std::vector<Finding> JudgePins(const Environment& environment, Examinations& examined);

// The same for what a framework demands when it starts.
void JudgeDemands(const Environment& environment, const Framework& framework, Verdict& verdict);

// As in environment.h, among these records.
std::set<std::string> RequiredAmong(const Environment& environment, const Package& package,
                                    bool any_extra);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_JUDGE_PINS_PINS_H_
