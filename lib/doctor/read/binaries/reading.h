// What the readers of containers share.

#ifndef ISAPROBE_LIB_DOCTOR_READ_BINARIES_READING_H_
#define ISAPROBE_LIB_DOCTOR_READ_BINARIES_READING_H_

#include <cstddef>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"

namespace isaprobe::internal {

enum class Compression { kLz4, kZlib, kZstd };

// The first `limit` bytes of what `bytes` decompress to, or all if there are fewer. It is
// passed in, so that this folder needs no library that XLA lacks.
using Decompress = absl::StatusOr<std::string> (*)(Compression method, absl::string_view bytes,
                                                   std::size_t limit);

template <typename... Parts>
absl::Status Damaged(const Parts&... parts) {
  return Refusal(Code::kBadBinary, absl::StrCat(parts...), "Copy, install or build it again");
}

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_BINARIES_READING_H_
