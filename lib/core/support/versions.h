// Version numbers in text, and ranges of them.

#ifndef ISAPROBE_LIB_CORE_SUPPORT_VERSIONS_H_
#define ISAPROBE_LIB_CORE_SUPPORT_VERSIONS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "isaprobe/version.h"

namespace isaprobe::internal {

// "12", "12.8" or "12.8.93", with nothing but space around it.
std::optional<Version> ParseVersion(absl::string_view text);

// The version that starts `text`, ignoring a suffix as in "6.2.0-66".
std::optional<Version> LeadingVersion(absl::string_view text);

// `version` without its patch.
inline Version Release(Version version) { return {version.major, version.minor}; }

// The integer of `#define name 7` or `name=7` in a version file.
std::optional<int> ParseVersionField(absl::string_view text, absl::string_view name);

// ">=12.8,<13". A bound compares only as many parts as it has, so that "==22"
// holds for 22.1.8.
class VersionRange {
 public:
  static std::optional<VersionRange> Parse(absl::string_view text);

  bool Accepts(Version version) const;
  int HighestMajor() const;

 private:
  struct Bound {
    std::string comparison;
    Version version;
    int parts;
  };
  std::vector<Bound> bounds_;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SUPPORT_VERSIONS_H_
