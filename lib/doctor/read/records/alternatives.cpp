#include "lib/doctor/read/records/alternatives.h"

#include <algorithm>
#include <cstddef>
#include <string>

#include "absl/strings/ascii.h"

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

}  // namespace isaprobe::internal
