#include "lib/core/model/driver_release.h"

#include <iterator>
#include <utility>

namespace isaprobe::internal {

namespace {

// The table of driver versions in the CUDA Toolkit's release notes. 565 had no toolkit.
// JetPack 6.1 raised the CUDA level in the middle of Jetson's branch, 540.
constexpr std::pair<Version, Version> kBranches[] = {
    {{410, 0}, {10, 0}}, {{418, 0}, {10, 1}}, {{440, 0}, {10, 2}}, {{450, 0}, {11, 0}},
    {{455, 0}, {11, 1}}, {{460, 0}, {11, 2}}, {{465, 0}, {11, 3}}, {{470, 0}, {11, 4}},
    {{495, 0}, {11, 5}}, {{510, 0}, {11, 6}}, {{515, 0}, {11, 7}}, {{520, 0}, {11, 8}},
    {{525, 0}, {12, 0}}, {{530, 0}, {12, 1}}, {{535, 0}, {12, 2}}, {{540, 4}, {12, 6}},
    {{545, 0}, {12, 3}}, {{550, 0}, {12, 4}}, {{555, 0}, {12, 5}}, {{560, 0}, {12, 6}},
    {{565, 0}, {12, 7}}, {{570, 0}, {12, 8}}, {{575, 0}, {12, 9}}, {{580, 0}, {13, 0}},
    {{590, 0}, {13, 1}}, {{595, 0}, {13, 2}}, {{610, 0}, {13, 3}}, {{615, 0}, {13, 4}},
    {{620, 0}, {13, 5}}};

}  // namespace

bool IsPastKnownBranches(Version release) {
  return release.major > std::end(kBranches)[-1].first.major;
}

std::optional<Version> CudaLevelOf(Version release) {
  std::optional<Version> level;
  for (const auto& [branch, cuda] : kBranches) {
    if (branch <= release) level = cuda;
  }
  return level;
}

}  // namespace isaprobe::internal
