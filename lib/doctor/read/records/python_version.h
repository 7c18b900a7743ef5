// Python's rules for versions and their ranges (PEP 440).

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_PYTHON_VERSION_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_PYTHON_VERSION_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "isaprobe/version.h"

namespace isaprobe::internal {

// Whether `version` meets specifiers such as ">=2.7,!=2.8.*". As it is already installed, a
// pre-release counts like any other. Nothing if either cannot be read.
std::optional<bool> MeetsPythonRange(absl::string_view version, absl::string_view specifiers);

// Whether `a` comes before `b`. A suffix such as "+cu126" does not count, nor does what cannot be
// read.
bool IsOlderPythonVersion(absl::string_view a, absl::string_view b);

// The numbers that start a version, however many: "0.12.0.1" of "0.12.0.1.post2+rocm7".
std::string PythonRelease(absl::string_view version);

// Whether a wheel with these tags can be imported by this Python.
bool TagsFitPython(const std::vector<std::string>& tags, Version python);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_PYTHON_VERSION_H_
