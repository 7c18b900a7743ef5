// Fields of binary formats that no library reads.

#ifndef ISAPROBE_LIB_CORE_SUPPORT_BYTES_H_
#define ISAPROBE_LIB_CORE_SUPPORT_BYTES_H_

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "absl/strings/string_view.h"

namespace isaprobe::internal {

// A little-endian field, which is 0 if it lies past the end.
template <typename Number>
Number FieldAt(absl::string_view bytes, std::size_t offset) {
  Number value = 0;
  if (offset <= bytes.size() && sizeof value <= bytes.size() - offset) {
    std::memcpy(&value, bytes.data() + offset, sizeof value);
  }
  return value;
}

inline bool Holds(absl::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  return offset <= bytes.size() && size <= bytes.size() - offset;
}

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SUPPORT_BYTES_H_
