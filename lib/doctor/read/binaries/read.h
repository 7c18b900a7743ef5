// Finds the GPU code in a compiled file of any kind but a wheel.

#ifndef ISAPROBE_LIB_DOCTOR_READ_BINARIES_READ_H_
#define ISAPROBE_LIB_DOCTOR_READ_BINARIES_READ_H_

#include <cstddef>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "lib/doctor/read/binaries/reading.h"
#include "lib/doctor/read/records/contents.h"

namespace isaprobe::internal {

inline constexpr std::size_t kStartBytes = 4096;
// From that many of a file's first bytes: whether it is of a kind that can hold any.
bool MayHoldCode(absl::string_view name, absl::string_view start);

// Whether its name promises such a kind. A ".so" may also be a linker's script, or for another
// system.
bool IsNamedAsCode(absl::string_view name, absl::string_view start);
// Text that takes the place of a library, for the linker; and of any file, in Git LFS.
bool IsLinkerScript(absl::string_view start);
bool IsGitLfsPointer(absl::string_view start);

// Whether it is a tar file, or compressed as a whole.
bool IsPacked(absl::string_view start);

// After an error, `contents` has what came before the damage.
absl::Status ReadContents(absl::string_view bytes, Decompress decompress, Contents& contents);

// Fills in `contents.hidden`. Unlike the above, it reads all of the file's data.
void FindHiddenCode(absl::string_view bytes, Decompress decompress, Contents& contents);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_BINARIES_READ_H_
