#include "lib/core/support/deflate.h"

#include <cstdint>
#include <utility>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Compression.h"
#include "llvm/Support/Error.h"

namespace isaprobe::internal {

namespace zlib = llvm::compression::zlib;

std::optional<std::string> Deflate(absl::string_view bytes) {
  if (!zlib::isAvailable()) return std::nullopt;
  llvm::SmallVector<std::uint8_t, 0> deflated;
  zlib::compress(llvm::arrayRefFromStringRef({bytes.data(), bytes.size()}), deflated,
                 zlib::BestSizeCompression);
  return llvm::toStringRef(deflated).str();
}

absl::StatusOr<std::string> Inflate(absl::string_view deflated, std::size_t size) {
  if (!zlib::isAvailable()) {
    return absl::UnimplementedError(
        "this LLVM has no zlib; have the isa-probe program write the snapshot again");
  }
  llvm::SmallVector<std::uint8_t, 0> bytes;
  if (llvm::Error error = zlib::decompress(
          llvm::arrayRefFromStringRef({deflated.data(), deflated.size()}), bytes, size)) {
    return absl::DataLossError(llvm::toString(std::move(error)));
  }
  return llvm::toStringRef(bytes).str();
}

}  // namespace isaprobe::internal
