// The targets that serve a set of machines.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_FLEET_TARGETS_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_FLEET_TARGETS_H_

#include <vector>

#include "isaprobe/doctor.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"

namespace isaprobe::internal {

// Fills in `summary.common` and `summary.cover`, and returns the notes on them.
std::vector<Finding> ChooseFleetTargets(const std::vector<const Inventory*>& kinds,
                                        doctor::Fleet& summary);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_FLEET_TARGETS_H_
