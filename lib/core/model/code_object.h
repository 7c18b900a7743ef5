// What the ELF header of an AMDGPU object or code object says.

#ifndef ISAPROBE_LIB_CORE_MODEL_CODE_OBJECT_H_
#define ISAPROBE_LIB_CORE_MODEL_CODE_OBJECT_H_

#include <optional>

#include "absl/strings/string_view.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/support/elf.h"

namespace isaprobe::internal {

// Values of e_machine.
inline constexpr int kCudaMachine = 190;
inline constexpr int kAmdgpuMachine = 224;

// In the .comment section of an object whose device library was linked for the object's own code
// object version, and not for its plan's.
inline constexpr char kOwnVersionMark[] = "isaprobe.own-code-object-version";

struct CodeObject {
  GfxTarget target;  // The processor is empty if its number is newer than our table.
  int version = 0;
};

// Nothing for another machine's file.
std::optional<CodeObject> CodeObjectOf(const ElfHeader& header);

// Whether a GPU with the target ID `gpu` loads code built for `code`. A setting
// that `gpu` leaves open is taken to fit.
bool LoadsOn(const GfxTarget& code, const GfxTarget& gpu);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_MODEL_CODE_OBJECT_H_
