// Another LLVM than the linked one, as the caller describes it.

#ifndef ISAPROBE_LIB_CORE_LLVM_DESCRIPTION_H_
#define ISAPROBE_LIB_CORE_LLVM_DESCRIPTION_H_

#include "absl/status/statusor.h"
#include "isaprobe/prober.h"
#include "lib/core/model/inventory.h"

namespace isaprobe::internal {

absl::StatusOr<LlvmFacts> DescribeLlvm(const LlvmDescription& description);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_LLVM_DESCRIPTION_H_
