// All that was found on a machine, with each thing said once.

#ifndef ISAPROBE_LIB_DOCTOR_JUDGE_EVALUATE_LINES_H_
#define ISAPROBE_LIB_DOCTOR_JUDGE_EVALUATE_LINES_H_

#include <vector>

#include "lib/doctor/judge/evaluate/evaluation.h"

namespace isaprobe::internal {

std::vector<Line> LinesOf(const JudgedMachine& result);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_JUDGE_EVALUATE_LINES_H_
