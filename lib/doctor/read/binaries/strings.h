// What a library's constant strings tell, where its headers do not.

#ifndef ISAPROBE_LIB_DOCTOR_READ_BINARIES_STRINGS_H_
#define ISAPROBE_LIB_DOCTOR_READ_BINARIES_STRINGS_H_

#include <optional>
#include <set>
#include <string>

#include "isaprobe/version.h"

namespace isaprobe::internal {

struct TellingStrings {
  std::set<std::string> libraries;  // The GPU libraries that it names, as for dlopen().
  // Those whose names it has up to the number, as in "libcudart.so.". Any release will do.
  std::set<std::string> stems;
  // It looks cuDNN's functions up by name. It may have built the library's name from pieces.
  bool looks_up_cudnn = false;
  std::optional<Version> static_cuda;  // The major of the CUDA runtime that is linked into it.
};

// It reads all of the section .rodata, a few megabytes at a time.
TellingStrings ReadTellingStrings(const std::string& path);

// A module that is built for NumPy 1 looks for its table of functions only under the old name.
// NumPy's own macro fails there with NumPy 2. An old pybind11 gets it, and misreads some types.
enum class OldNumpy { kNo, kThroughPybind, kDirectly };
OldNumpy ReadOldNumpy(const std::string& path);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_BINARIES_STRINGS_H_
