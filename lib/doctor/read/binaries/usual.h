// The targets that a library was built for, read from its headers with little time and memory.

#ifndef ISAPROBE_LIB_DOCTOR_READ_BINARIES_USUAL_H_
#define ISAPROBE_LIB_DOCTOR_READ_BINARIES_USUAL_H_

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "lib/doctor/read/records/image.h"

namespace isaprobe::internal {

// The start of one of NVIDIA's libraries is enough to tell its targets.
inline constexpr std::size_t kEnoughContainers = 64;

// The first `limit` fatbins of the shared library at `path`, or its first few bundles. A cubin's
// version is as much as its header tells.
absl::StatusOr<Containers> SampleContainers(const std::string& path, std::size_t limit = SIZE_MAX);

// The same for a file of GPU code alone.
absl::StatusOr<Containers> LooseContainers(const std::string& path);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_BINARIES_USUAL_H_
