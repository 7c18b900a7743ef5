// Finds the operation that a refusal is about. LLVM and ptxas know nothing of MLIR's locations, so
// a copy of the module is translated in which each operation has a line number of its own.

#ifndef ISAPROBE_LIB_MLIR_LOCATE_H_
#define ISAPROBE_LIB_MLIR_LOCATE_H_

#include "lib/core/model/finding.h"
#include "lib/mlir/targets.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace isaprobe::internal {

// The module's own location if no operation can be told.
mlir::Location Locate(const Finding& refusal, mlir::gpu::GPUModuleOp module, const TargetJob& job);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_MLIR_LOCATE_H_
