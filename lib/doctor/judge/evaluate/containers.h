// Whether a container runtime starts an image on a machine, and with which driver.

#ifndef ISAPROBE_LIB_DOCTOR_JUDGE_EVALUATE_CONTAINERS_H_
#define ISAPROBE_LIB_DOCTOR_JUDGE_EVALUATE_CONTAINERS_H_

#include "lib/doctor/judge/evaluate/evaluation.h"

namespace isaprobe::internal {

// Adds lines, and makes the machine's driver the one that the image's programs would load. It does
// nothing for a machine whose packages are in no image.
void JudgeContainer(JudgedMachine& result);

// Says what was judged in the image, once all has been.
void NoteWhatWasJudged(JudgedMachine& result);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_JUDGE_EVALUATE_CONTAINERS_H_
