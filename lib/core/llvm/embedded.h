// The LLVM inside another shared library or program.

#ifndef ISAPROBE_LIB_CORE_LLVM_EMBEDDED_H_
#define ISAPROBE_LIB_CORE_LLVM_EMBEDDED_H_

#include "absl/status/statusor.h"
#include "lib/core/llvm/elf_image.h"
#include "lib/core/model/partial_llvm.h"

namespace isaprobe::internal {

// What the image's constants tell. An error's message continues the file's
// name, and is NotFound if there is no LLVM.
absl::StatusOr<PartialLlvm> ReadEmbeddedLlvm(const ElfImage& image);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_LLVM_EMBEDDED_H_
