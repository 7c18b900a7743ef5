// The frameworks that have rules of their own.

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_KNOWN_FRAMEWORKS_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_KNOWN_FRAMEWORKS_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace isaprobe::internal {

struct KnownFramework {
  const char* name;
  // The next three are lists with spaces between. `packages` and `variables` may have a `*`.
  const char* other_names;  // What else people call it.
  const char* packages;     // Those that install it.
  const char* variables;    // Those through which it can be given other tools.
  const char* signs;        // Words by which an error shows that it had a part, with `|` between.
  // It generates code with an LLVM of its own, so an error about the target is cured by another
  // release.
  bool compiles = false;
  // Its files may be leftovers that nothing uses, so unless it is asked for, a failure only warns.
  bool may_be_unused = false;
};

// In the order in which they are shown.
absl::Span<const KnownFramework> KnownFrameworks();

// By a name that people use, such as "PyTorch". The error lists the names.
absl::StatusOr<const KnownFramework*> FrameworkNamed(absl::string_view name);

// The one that this package installs, or null.
const KnownFramework* FrameworkOfPackage(absl::string_view package);

// Whether the name alone shows that a package is for GPUs, which matters where it is not installed.
bool IsKnownGpuPackage(absl::string_view package);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_KNOWN_FRAMEWORKS_H_
