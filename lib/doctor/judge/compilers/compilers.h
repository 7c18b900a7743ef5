// The judge of compilers: can what compiles at run time build for this GPU?

#ifndef ISAPROBE_LIB_DOCTOR_JUDGE_COMPILERS_COMPILERS_H_
#define ISAPROBE_LIB_DOCTOR_JUDGE_COMPILERS_COMPILERS_H_

#include <string>

#include "lib/core/model/gpu.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"

namespace isaprobe::internal {

// Adds what a framework's own rules say whatever the GPU.
void JudgeAnywhere(const Machine& machine, const Framework& framework, Verdict& verdict);

// What they say of one GPU, after `start`. A failure that another tool or release cures has no
// remedy.
Verdict JudgeByRules(const Machine& machine, const Framework& framework, const Gpu& gpu,
                     Verdict start = {});

// Adds a failure for each variable that turns the GPU off for the package or framework `name`.
void JudgeSwitches(const Environment& environment, const std::string& name,
                   const std::string& label, Verdict& verdict);

// For any other package that compiles with NVRTC.
void JudgeNvrtcUse(const Machine& machine, const Package& package, const Gpu& gpu,
                   Verdict& verdict);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_JUDGE_COMPILERS_COMPILERS_H_
