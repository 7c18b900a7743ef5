// zlib, through LLVM, which may have been built without it.

#ifndef ISAPROBE_LIB_CORE_SUPPORT_DEFLATE_H_
#define ISAPROBE_LIB_CORE_SUPPORT_DEFLATE_H_

#include <cstddef>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace isaprobe::internal {

std::optional<std::string> Deflate(absl::string_view bytes);
absl::StatusOr<std::string> Inflate(absl::string_view deflated, std::size_t size);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SUPPORT_DEFLATE_H_
