// JAX's plugin wheels, against each other and against the machine.

#ifndef ISAPROBE_LIB_FRAMEWORKS_JAX_WHEELS_H_
#define ISAPROBE_LIB_FRAMEWORKS_JAX_WHEELS_H_

#include <vector>

#include "lib/environment/environment.h"
#include "lib/model/finding.h"
#include "lib/model/gpu.h"
#include "lib/model/inventory.h"
#include "lib/model/remedy.h"

namespace isaprobe::internal {

// jax, jaxlib and their plugins, as snapshots keep them.
std::vector<Wheel> JaxWheelsIn(const Environment& environment);

// With `required`, it is a failure that no GPU plugin is installed.
std::vector<Graded> CheckJaxWheels(const Inventory& inventory, const std::vector<Gpu>& gpus,
                                   bool required);

// What to install for JAX to serve this GPU.
Remedy InstallJaxFor(const Inventory& inventory, const Gpu& gpu);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_FRAMEWORKS_JAX_WHEELS_H_
