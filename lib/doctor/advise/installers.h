// Makes a fix into a command of the installer that the packages came from.

#ifndef ISAPROBE_LIB_DOCTOR_ADVISE_INSTALLERS_H_
#define ISAPROBE_LIB_DOCTOR_ADVISE_INSTALLERS_H_

#include "lib/core/model/remedy.h"
#include "lib/doctor/read/records/environment.h"

namespace isaprobe::internal {

void SpeakInstaller(const Environment& environment, Remedy& remedy);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_ADVISE_INSTALLERS_H_
