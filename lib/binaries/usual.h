// The targets that a library was built for, read from its headers with little time and memory.

#ifndef ISAPROBE_LIB_BINARIES_USUAL_H_
#define ISAPROBE_LIB_BINARIES_USUAL_H_

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "lib/model/image.h"

namespace isaprobe::internal {

// The first `limit` fatbins of the shared library at `path`, or its first few bundles. A cubin's
// version is as much as its header tells.
absl::StatusOr<Containers> SampleContainers(const std::string& path, std::size_t limit = SIZE_MAX);

// The most frequent: the others hold what a library adds for some GPUs. Cubins have no version.
Container UsualContainer(const Containers& containers);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_BINARIES_USUAL_H_
