// The third general judge, kernels, and with it all that the general judges say of one package on
// one GPU. Nothing here looks at the machine.

#ifndef ISAPROBE_LIB_VERDICTS_PACKAGE_JUDGE_H_
#define ISAPROBE_LIB_VERDICTS_PACKAGE_JUDGE_H_

#include <optional>

#include "lib/model/gpu.h"
#include "lib/model/inventory.h"
#include "lib/model/package_facts.h"
#include "lib/verdicts/verdict.h"

namespace isaprobe::internal {

// Adds to `verdict`. A failure that only another build cures is left with no remedy.
void JudgeOnGpu(const Inventory& inventory, const PackageFacts& package, const Gpu& gpu,
                Verdict& verdict);

// Why CUDA cannot start on `gpu`, whatever the package.
std::optional<Finding> DriverFault(const Driver& driver, const Gpu& gpu);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_VERDICTS_PACKAGE_JUDGE_H_
