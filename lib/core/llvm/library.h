// Another LLVM than the linked one, read from the file that holds it.

#ifndef ISAPROBE_LIB_CORE_LLVM_LIBRARY_H_
#define ISAPROBE_LIB_CORE_LLVM_LIBRARY_H_

#include <string>

#include "absl/status/statusor.h"
#include "lib/core/model/inventory.h"
#include "lib/core/system/search.h"

namespace isaprobe::internal {

// `path` is a shared library or a program, which is neither loaded nor run. If
// it takes its LLVM from a libLLVM.so, that one is read.
absl::StatusOr<LlvmFacts> ReadLlvmLibrary(const std::string& path, Search& search);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_LLVM_LIBRARY_H_
