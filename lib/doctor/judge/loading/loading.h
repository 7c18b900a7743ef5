// The judge of loading: will Python find each module, and glibc each library and symbol?

#ifndef ISAPROBE_LIB_DOCTOR_JUDGE_LOADING_LOADING_H_
#define ISAPROBE_LIB_DOCTOR_JUDGE_LOADING_LOADING_H_

#include "lib/doctor/judge/loading/load_findings.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/loading.h"
#include "lib/doctor/read/records/machine.h"

namespace isaprobe::internal {

// Adds to what the judge of pins has said of each package.
void JudgeLoading(const Machine& machine, Examinations& examined);

// The same for the libraries that a framework opens by name.
void JudgeBindings(const Machine& machine, const Importer& importer, const Bindings& bindings,
                   Verdict& verdict);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_JUDGE_LOADING_LOADING_H_
