#include "lib/doctor/read/archives/decompress.h"

#include <lz4.h>
#include <zlib.h>
#include <zstd.h>

#include <climits>
#include <cstddef>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/doctor/read/binaries/reading.h"

namespace isaprobe::internal {
namespace {

// Each fills `out` as far as it can, and returns the count, or -1.

long Lz4(absl::string_view bytes, std::string& out) {
  const int room = static_cast<int>(out.size());
  return LZ4_decompress_safe_partial(bytes.data(), out.data(), static_cast<int>(bytes.size()), room,
                                     room);
}

long Zlib(absl::string_view bytes, std::string& out) {
  uLongf size = out.size();
  const int code = uncompress(reinterpret_cast<Bytef*>(out.data()), &size,
                              reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  return code == Z_OK || code == Z_BUF_ERROR ? static_cast<long>(size) : -1;
}

long Zstd(absl::string_view bytes, std::string& out) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  if (context == nullptr) return -1;
  // Clang compresses with a window as large as the bundle. Only what is used of it is touched.
  ZSTD_DCtx_setParameter(context.get(), ZSTD_d_windowLogMax, 31);
  ZSTD_inBuffer input = {bytes.data(), bytes.size(), 0};
  ZSTD_outBuffer output = {out.data(), out.size(), 0};
  const std::size_t wanted = ZSTD_decompressStream(context.get(), &output, &input);
  const bool ended_or_full =
      wanted == 0 || (ZSTD_isError(wanted) == 0 && output.pos == output.size);
  return ended_or_full ? static_cast<long>(output.pos) : -1;
}

}  // namespace

absl::StatusOr<std::string> DecompressStart(Compression method, absl::string_view bytes,
                                            std::size_t limit) {
  constexpr long (*kMethods[])(absl::string_view, std::string&) = {Lz4, Zlib, Zstd};
  constexpr const char* kNames[] = {"LZ4", "zlib", "zstd"};
  std::string out(limit, '\0');
  const long size = kMethods[static_cast<int>(method)](bytes.substr(0, INT_MAX), out);
  if (size < 0) {
    return Damaged("its ", kNames[static_cast<int>(method)], " data is cut short or damaged");
  }
  out.resize(size);
  return out;
}

}  // namespace isaprobe::internal
