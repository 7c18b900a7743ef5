#include <optional>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "isaprobe/prober.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"

namespace isaprobe {

absl::StatusOr<Version> Version::Parse(absl::string_view text) {
  if (const std::optional<Version> version = internal::ParseVersion(text)) return *version;
  return internal::Worded(
      internal::Refusal(internal::Code::kBadVersion,
                        absl::StrCat(internal::Quoted(text), " is not a version"),
                        "Write it as in 12.8 or 12.8.93"),
      Audience::kCpp);
}

// The tests compare this with the versions in CMakeLists.txt, MODULE.bazel and pyproject.toml.
Version LibraryVersion() { return {1, 2, 0}; }

}  // namespace isaprobe
