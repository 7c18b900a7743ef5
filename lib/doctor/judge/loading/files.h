// Whether each of a package's files is accounted for.

#ifndef ISAPROBE_LIB_DOCTOR_JUDGE_LOADING_FILES_H_
#define ISAPROBE_LIB_DOCTOR_JUDGE_LOADING_FILES_H_

#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/package.h"

namespace isaprobe::internal {

void JudgeFilesOf(const Environment& environment, const Package& package, Verdict& verdict);

// Whether it is a vendor's library whose files another package has taken over, and nothing needs.
bool IsDisplaced(const Environment& environment, const Package& package);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_JUDGE_LOADING_FILES_H_
