#include "lib/doctor/read/records/toolkit.h"

#include <optional>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "isaprobe/version.h"
#include "lib/core/model/inventory.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"

namespace isaprobe::internal {

std::optional<Toolkit> ToolkitOf(const Inventory& inventory, const std::string& ptxas) {
  const auto tool =
      absl::c_find_if(inventory.assemblers, [&](const Assembler& a) { return a.path == ptxas; });
  if (tool == inventory.assemblers.end() ||
      (tool->home.empty() && !absl::EndsWith(ptxas, "/bin/ptxas"))) {
    return std::nullopt;
  }
  const std::string root = tool->home.empty() ? DirName(DirName(ptxas)) : tool->home;
  // The first snapshots noted nothing beside a tool, but did list each libdevice.
  const bool listed = absl::c_any_of(inventory.libdevices, [&](const Libdevice& file) {
    return file.problem.empty() && DirName(file.path) == JoinPath(root, "nvvm/libdevice");
  });
  return Toolkit{root, listed || Contains(tool->beside, "libdevice"),
                 Contains(tool->beside, "headers"), Contains(tool->beside, "nvcc")};
}

std::optional<std::string> HermeticRelease(Version ptxas) {
  // The pins of NVIDIA's cuda-toolkit packages, for the releases in CUDA_REDIST_JSON_DICT of
  // rules_ml_toolchain (June 2026), spelt as there.
  constexpr std::pair<Version, const char*> kReleases[] = {
      {{11, 8, 89}, "11.8"},    {{12, 1, 105}, "12.1.1"}, {{12, 2, 91}, "12.2.0"},
      {{12, 3, 103}, "12.3.1"}, {{12, 3, 107}, "12.3.2"}, {{12, 4, 99}, "12.4.0"},
      {{12, 4, 131}, "12.4.1"}, {{12, 5, 40}, "12.5.0"},  {{12, 5, 82}, "12.5.1"},
      {{12, 6, 20}, "12.6.0"},  {{12, 6, 68}, "12.6.1"},  {{12, 6, 77}, "12.6.2"},
      {{12, 6, 85}, "12.6.3"},  {{12, 8, 61}, "12.8.0"},  {{12, 8, 93}, "12.8.1"},
      {{12, 9, 41}, "12.9.0"},  {{12, 9, 86}, "12.9.1"},  {{13, 0, 48}, "13.0.0"},
      {{13, 0, 88}, "13.0.1"},  {{13, 1, 80}, "13.1.0"},  {{13, 1, 115}, "13.1.1"},
      {{13, 2, 51}, "13.2.0"},  {{13, 2, 78}, "13.2.1"},  {{13, 3, 33}, "13.3.0"}};
  for (const auto& [build, release] : kReleases) {
    if (build == ptxas) return release;
  }
  return std::nullopt;
}

}  // namespace isaprobe::internal
