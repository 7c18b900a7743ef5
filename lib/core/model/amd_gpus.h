// What no tool tells about each AMD processor, in one row for each.

#ifndef ISAPROBE_LIB_CORE_MODEL_AMD_GPUS_H_
#define ISAPROBE_LIB_CORE_MODEL_AMD_GPUS_H_

#include <cstdint>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace isaprobe::internal {

enum class Waves { k64, k32, k32Or64 };  // The sizes of wavefront, the default first.

struct AmdGpu {
  const char* processor;
  std::uint32_t elf_number;  // EF_AMDGPU_MACH
  const char* generic;       // The generic processor whose code it runs, or "".
  const char* therock;       // The family under which TheRock packages it, if not its own name.
  Waves waves;
  bool is_cdna3 = false;  // Only these have XF32, and an FP8 format of their own.
};

absl::Span<const AmdGpu> AmdGpus();
// Null for a processor that is not in the table.
const AmdGpu* FindAmdGpu(absl::string_view processor);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_MODEL_AMD_GPUS_H_
