#include "lib/core/model/code_object.h"

#include "lib/core/model/amd_gpus.h"

namespace isaprobe::internal {

std::optional<CodeObject> CodeObjectOf(const ElfHeader& header) {
  if (header.machine != kAmdgpuMachine) return std::nullopt;
  CodeObject object{{}, header.abi_version + 2};
  for (const AmdGpu& gpu : AmdGpus()) {
    if (gpu.elf_number == (header.flags & 0xFFU)) object.target.processor = gpu.processor;
  }
  // Before version 4 a setting was one bit, which could not say "any".
  if (object.version == 3) {
    object.target.xnack = (header.flags & 0x100U) != 0 ? GfxMode::kOn : GfxMode::kAny;
    object.target.sramecc = (header.flags & 0x200U) != 0 ? GfxMode::kOn : GfxMode::kAny;
  }
  if (object.version < 4) return object;
  constexpr GfxMode kModes[] = {GfxMode::kAny, GfxMode::kAny, GfxMode::kOff, GfxMode::kOn};
  object.target.xnack = kModes[header.flags >> 8U & 3U];
  object.target.sramecc = kModes[header.flags >> 10U & 3U];
  return object;
}

bool LoadsOn(const GfxTarget& code, const GfxTarget& gpu) {
  const auto fits = [](GfxMode a, GfxMode b) {
    return a == b || a == GfxMode::kAny || b == GfxMode::kAny;
  };
  return !code.processor.empty() &&
         (code.processor == gpu.processor || code.processor == GenericFor(gpu.processor)) &&
         fits(code.xnack, gpu.xnack) && fits(code.sramecc, gpu.sramecc);
}

}  // namespace isaprobe::internal
