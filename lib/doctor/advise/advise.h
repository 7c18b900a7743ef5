// Gives each failure its fix.

#ifndef ISAPROBE_LIB_DOCTOR_ADVISE_ADVISE_H_
#define ISAPROBE_LIB_DOCTOR_ADVISE_ADVISE_H_

#include "lib/doctor/judge/evaluate/evaluation.h"

namespace isaprobe::internal {

// Machines that share their packages get one fix for all, where there is one.
void Advise(Evaluation& evaluation);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_ADVISE_ADVISE_H_
