#include "lib/doctor/read/records/alternatives.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/version.h"
#include "lib/core/support/containers.h"

namespace isaprobe::internal {

std::string AlternativesKey(const std::string& path) {
  std::string key;
  for (std::size_t at = 0; at < path.size();) {
    // A number, as in "12.8" or "90a", counts only if a letter follows, as in "conv2d".
    const std::size_t end = absl::ascii_isdigit(path[at])
                                ? std::min(path.size(), path.find_first_not_of("0123456789af", at))
                                : at;
    if (end > at && (end == path.size() || !absl::ascii_isalpha(path[end]))) {
      at = end;
    } else {
      key += absl::ascii_tolower(path[at++]);
    }
  }
  return key;
}

std::string BitsandbytesBuildFor(Version cuda, const std::vector<std::string>& files,
                                 bool falls_back) {
  const auto name_of = [&](int minor) {
    return absl::StrCat("libbitsandbytes_cuda", cuda.major, minor, ".so");
  };
  std::string chosen = name_of(cuda.minor);
  for (int minor = 9; minor >= 0 && falls_back; --minor) {
    if (!Contains(files, name_of(minor))) continue;
    chosen = name_of(minor);
    if (minor <= cuda.minor) break;
  }
  return chosen;
}

}  // namespace isaprobe::internal
