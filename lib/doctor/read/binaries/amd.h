// AMD's offload bundles and code objects.

#ifndef ISAPROBE_LIB_DOCTOR_READ_BINARIES_AMD_H_
#define ISAPROBE_LIB_DOCTOR_READ_BINARIES_AMD_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/doctor/read/binaries/reading.h"
#include "lib/doctor/read/records/image.h"

namespace isaprobe::internal {

inline constexpr absl::string_view kBundleStart = "__CLANG_OFFLOAD_BUNDLE__";
inline constexpr absl::string_view kCompressedBundleStart = "CCOB";

bool StartsAsBundle(absl::string_view bytes);
// Removes the bundle, plain or compressed, that `bytes` start with.
absl::StatusOr<Container> TakeBundle(absl::string_view& bytes, Decompress decompress);

// From the first 64 bytes.
Image ReadCodeObjectHeader(absl::string_view elf);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_BINARIES_AMD_H_
