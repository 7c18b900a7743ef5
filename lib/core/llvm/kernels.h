// The kernels in a cubin or an AMDGPU code object, and what they use.

#ifndef ISAPROBE_LIB_CORE_LLVM_KERNELS_H_
#define ISAPROBE_LIB_CORE_LLVM_KERNELS_H_

#include <vector>

#include "absl/strings/string_view.h"
#include "isaprobe/build.h"

namespace isaprobe::internal {

// Sorted by name, with no `target`. A cubin does not tell its spills.
std::vector<Kernel> ReadKernels(absl::string_view elf);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_LLVM_KERNELS_H_
