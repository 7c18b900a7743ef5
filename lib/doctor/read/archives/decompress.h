// LZ4, zlib and zstd, each from its own library.

#ifndef ISAPROBE_LIB_DOCTOR_READ_ARCHIVES_DECOMPRESS_H_
#define ISAPROBE_LIB_DOCTOR_READ_ARCHIVES_DECOMPRESS_H_

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/doctor/read/binaries/reading.h"

namespace isaprobe::internal {

// A Decompress.
absl::StatusOr<std::string> DecompressStart(Compression method, absl::string_view bytes,
                                            std::size_t limit);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_ARCHIVES_DECOMPRESS_H_
