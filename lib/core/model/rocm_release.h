// What a ROCm runtime loads: from its own libraries if they are here, else from a table.

#ifndef ISAPROBE_LIB_CORE_MODEL_ROCM_RELEASE_H_
#define ISAPROBE_LIB_CORE_MODEL_ROCM_RELEASE_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "isaprobe/version.h"

namespace isaprobe::internal {

// What is read of an installed HIP runtime, without starting it.
struct HipLibrary {
  std::string path;
  std::vector<std::string> targets = {};  // The processors that both HIP and ROCr know.
  std::string problem = {};               // Why they cannot be read.
};

// A row holds from its release up to the next row's.
struct RocmRelease {
  Version version;
  Version hip;        // HIP's own version.
  const char* added;  // Processors, without "gfx".
  const char* dropped;
  int oldest_code_object;
  int newest_code_object;
  int newest_compression;             // The format of compressed bundles, or 0 if it reads none.
  const char* no_generic_in_bundles;  // A processor that takes generic code only as a bare file.
  bool is_complete = true;            // Whether it is known to have no other processors.
};

absl::Span<const RocmRelease> RocmReleases();
// Of a release that is not known, the newest row.
const RocmRelease& RocmReleaseOf(const std::optional<Version>& version);
// Nothing for a HIP that is newer than the table.
std::optional<Version> RocmOfHip(Version hip);
std::vector<std::string> RecordedRocmTargets(Version version);
// The first release that has `processor`, if the table tells.
std::optional<Version> FirstRocmFor(const std::string& processor);

struct RuntimeSupport {
  enum class Answer { kYes, kNo, kUnknown };
  Answer answer = Answer::kYes;
  std::string why = {};
};

// Whether the runtime has a device for `processor`, or loads its generic code. With neither a
// version nor a library there is no runtime to ask, and nothing is ruled out.
RuntimeSupport SupportOf(const std::optional<Version>& version, const HipLibrary& hip,
                         const std::string& processor);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_MODEL_ROCM_RELEASE_H_
