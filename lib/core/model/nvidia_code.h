// What PTX and cubins say about their own targets.

#ifndef ISAPROBE_LIB_CORE_MODEL_NVIDIA_CODE_H_
#define ISAPROBE_LIB_CORE_MODEL_NVIDIA_CODE_H_

#include <cstddef>
#include <optional>

#include "absl/strings/string_view.h"
#include "isaprobe/version.h"
#include "lib/core/model/sm_target.h"

namespace isaprobe::internal {

struct PtxHeader {
  Version version;
  SmTarget target;
  // Where each stands in the text.
  absl::string_view version_text;
  absl::string_view target_text;
};

// True also of a file that is cut short within its header.
bool StartsAsPtx(absl::string_view text);
std::optional<PtxHeader> ReadPtxHeader(absl::string_view text);

// A cubin names its compiler after its string and symbol tables.
inline constexpr std::size_t kCubinStartBytes = std::size_t{1} << 20;

int SmNumberOf(absl::string_view cubin);
// `start` need not be the whole cubin.
Version CudaReleaseOf(absl::string_view start);
// Nothing for a cubin that is cut short or damaged.
std::optional<SmTarget> TargetOfCubin(absl::string_view cubin);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_MODEL_NVIDIA_CODE_H_
