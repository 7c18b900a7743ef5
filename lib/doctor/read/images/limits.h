// How large an image may be, and how a bad one is refused.

#ifndef ISAPROBE_LIB_DOCTOR_READ_IMAGES_LIMITS_H_
#define ISAPROBE_LIB_DOCTOR_READ_IMAGES_LIMITS_H_

#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/remedy.h"

namespace isaprobe::internal {

inline constexpr std::uint64_t kMaxImageBytes = std::uint64_t{256} << 30;  // Once unpacked.
inline constexpr std::size_t kMaxImageEntries = 2000000;
inline constexpr std::size_t kMaxImageLayers = 500;

inline absl::Status BadImage(absl::string_view cause,
                             const Remedy& remedy = "Save the image again") {
  return Refusal(Code::kBadImage, cause, remedy);
}

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_IMAGES_LIMITS_H_
