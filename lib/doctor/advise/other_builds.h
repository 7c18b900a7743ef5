// The release or build of a framework that would work on a GPU, where no other tool helps.

#ifndef ISAPROBE_LIB_DOCTOR_ADVISE_OTHER_BUILDS_H_
#define ISAPROBE_LIB_DOCTOR_ADVISE_OTHER_BUILDS_H_

#include <vector>

#include "lib/core/model/gpu.h"
#include "lib/core/model/remedy.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/machine.h"

namespace isaprobe::internal {

// A GPU of another machine with the same packages, which a fix must not break.
struct Peer {
  const Machine* machine;
  Gpu gpu;
};

Remedy OtherBuildOf(const Machine& machine, const Framework& framework, const Gpu& gpu,
                    const std::vector<Peer>& peers);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_ADVISE_OTHER_BUILDS_H_
