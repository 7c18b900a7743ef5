// A tool or folder that the caller has named, which wins or fails.

#ifndef ISAPROBE_LIB_CORE_SYSTEM_EXPLICIT_CHOICE_H_
#define ISAPROBE_LIB_CORE_SYSTEM_EXPLICIT_CHOICE_H_

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "lib/core/model/origin.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/core/system/search.h"

namespace isaprobe::internal {

// The option if it is set, else `variable`; or nothing.
std::optional<Place> ExplicitChoice(const std::string& option, Origin::Kind option_origin,
                                    const std::string& variable, Search& search);

// A bare name is a program on PATH, as in a shell.
std::string LocateProgram(const std::string& name, Search& search);

// Leaves `path` as the only candidate for which `is_rival` holds. From a
// snapshot it must be one of them already.
template <typename T, typename IsRival>
void Pin(const std::string& path, const Origin& origin, bool from_snapshot, IsRival is_rival,
         std::vector<T>& candidates) {
  T chosen;
  chosen.path = path;
  auto known =
      absl::c_find_if(candidates, [&](const T& candidate) { return candidate.path == path; });
  if (known == candidates.end() && from_snapshot) {
    known = absl::c_find_if(
        candidates, [&](const T& candidate) { return RealPath(candidate.path) == RealPath(path); });
  }
  if (known != candidates.end()) {
    chosen = *known;
  } else if (from_snapshot) {
    // Only this vendor's plans fail.
    chosen.asked = true;
    chosen.problem = Printable(path) + " is not in the snapshot";
    chosen.not_in_snapshot = true;
  }
  chosen.origin = origin;
  chosen.pinned = true;
  candidates.erase(std::remove_if(candidates.begin(), candidates.end(), is_rival),
                   candidates.end());
  candidates.insert(candidates.begin(), std::move(chosen));
}

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SYSTEM_EXPLICIT_CHOICE_H_
