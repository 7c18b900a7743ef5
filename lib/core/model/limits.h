// What each GPU gives a kernel.

#ifndef ISAPROBE_LIB_CORE_MODEL_LIMITS_H_
#define ISAPROBE_LIB_CORE_MODEL_LIMITS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "isaprobe/plan.h"
#include "isaprobe/version.h"
#include "lib/core/model/sm_target.h"

namespace isaprobe::internal {

struct LimitField {
  const char* name;  // In JSON.
  std::optional<int> Limits::* member;
  const char* label;  // For a person; null for the rules of allocation.
  bool less_is_roomier = false;
};
absl::Span<const LimitField> LimitFields();

// Of the device sm_<gpu>, for code that this release of CUDA assembles for `arch`.
Limits NvidiaLimits(int gpu, SmTarget arch, Version cuda = {99, 0});
// Of `processor`, for code that is built for the processor `target`, which may be a generic one.
Limits AmdLimits(absl::string_view processor, absl::string_view target, int wavefront_size);

// What holds on both GPUs.
Limits Least(const Limits& a, const Limits& b);

// The instruction features that the assembler was seen to accept for `processor`.
std::vector<std::string> RecordedGfxInstructions(absl::string_view processor);
// Those of every processor, with repeats.
std::vector<std::string> RecordedGfxInstructionNames();

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_MODEL_LIMITS_H_
