// AMDGPU target IDs, and the facts about processors that LLVM does not tell.

#ifndef ISAPROBE_LIB_CORE_MODEL_GFX_TARGET_H_
#define ISAPROBE_LIB_CORE_MODEL_GFX_TARGET_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "isaprobe/version.h"

namespace isaprobe::internal {

// kAny also stands for a feature that the processor lacks.
enum class GfxMode { kAny, kOn, kOff };

struct GfxTarget {
  std::string processor;  // "gfx942", "gfx9-4-generic"
  GfxMode sramecc = GfxMode::kAny;
  GfxMode xnack = GfxMode::kAny;

  std::string Name() const;  // In canonical order: "gfx942:sramecc+:xnack-"
};

// Reads a lower-case target ID, with or without "amdgcn-amd-amdhsa--".
absl::StatusOr<GfxTarget> ParseGfxTarget(absl::string_view text);

// gfx90a is 9.0.10. A generic processor has the version that its
// oclc_isa_version file holds.
std::optional<Version> GfxVersion(absl::string_view processor);
// The inverse, for versions that have a name.
std::optional<std::string> GfxName(Version version);

// "amdgpu9.42-amd-amdhsa": the triple that names `processor` in its subarch.
std::string SubarchTriple(absl::string_view processor);

bool IsGeneric(absl::string_view processor);
// The generic processor whose code runs on `processor`, or "".
std::string GenericFor(absl::string_view processor);

// The name under which TheRock packages `processor`.
std::string TheRockFamily(absl::string_view processor);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_MODEL_GFX_TARGET_H_
