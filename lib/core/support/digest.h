// A short name for some bytes.

#ifndef ISAPROBE_LIB_CORE_SUPPORT_DIGEST_H_
#define ISAPROBE_LIB_CORE_SUPPORT_DIGEST_H_

#include <string>

#include "absl/strings/string_view.h"

namespace isaprobe::internal {

// 16 hex digits that depend only on `bytes`.
std::string Digest(absl::string_view bytes);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SUPPORT_DIGEST_H_
