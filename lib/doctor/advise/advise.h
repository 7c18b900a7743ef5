// Gives each failure its fix.

#ifndef ISAPROBE_LIB_DOCTOR_ADVISE_ADVISE_H_
#define ISAPROBE_LIB_DOCTOR_ADVISE_ADVISE_H_

#include <optional>
#include <string>

#include "lib/core/model/gpu.h"
#include "lib/core/model/remedy.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/read/records/machine.h"

namespace isaprobe::internal {

// Machines that share their packages get one fix for all, where there is one.
void Advise(Evaluation& evaluation);

// Julia brings its own toolkit, which no installer of ours changes.
Remedy JuliaRemedy(const Machine& machine, const Gpu& gpu);

// The command that installs the newest build of a package which works on the machine, if the table
// has one.
std::optional<Remedy> NewestBuildOf(const std::string& package, const Machine& machine);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_ADVISE_ADVISE_H_
