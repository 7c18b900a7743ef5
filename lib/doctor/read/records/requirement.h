// What one Python package requires of another (PEP 508).

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_REQUIREMENT_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_REQUIREMENT_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "isaprobe/version.h"

namespace isaprobe::internal {

// Lower case, with hyphens.
std::string NormalPackageName(absl::string_view name);

// What a requirement's condition may ask about.
struct MarkerValues {
  std::optional<Version> python = {};  // With no patch number, it is taken to be the latest.
  std::string machine = {};
  std::string extra = {};
};

struct Requirement {
  // As in "cuda-toolkit[cublas] (==13.0.3); platform_system == 'Linux'".
  static std::optional<Requirement> Parse(absl::string_view text);

  std::string name;
  std::vector<std::string> extras;
  std::string range;  // With no spaces. Empty for any version.
  std::string marker;

  std::string Spec() const { return name + range; }
  std::string Text() const;  // The inverse of Parse().
  // A version or range that cannot be read is accepted.
  bool Accepts(absl::string_view version) const;
  // Whether it keeps to one release, or to the fixes of one.
  bool IsNarrow() const;
  bool HasValidMarker() const;
  // A condition on something unknown does not hold.
  bool AppliesTo(const MarkerValues& values) const;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_REQUIREMENT_H_
