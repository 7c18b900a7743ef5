#include "lib/core/support/digest.h"

#include "absl/strings/str_cat.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

namespace isaprobe::internal {

std::string Digest(absl::string_view bytes) {
  return absl::StrCat(
      absl::Hex(llvm::xxh3_64bits(llvm::arrayRefFromStringRef({bytes.data(), bytes.size()})),
                absl::kZeroPad16));
}

}  // namespace isaprobe::internal
