// A plan as mlir-opt's passes: one attaches the target, and one builds with the plan's tools.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_EXPORTS_MLIR_FLAGS_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_EXPORTS_MLIR_FLAGS_H_

#include <vector>

#include "isaprobe/doctor.h"
#include "isaprobe/plan.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"

namespace isaprobe::internal {

void SetMlirFlags(const Plan& plan, const Inventory& inventory, doctor::Flags::Line& line,
                  std::vector<Finding>& warnings);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_EXPORTS_MLIR_FLAGS_H_
