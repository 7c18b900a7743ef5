#include "lib/core/model/driver_release.h"

#include <iterator>
#include <utility>

namespace isaprobe::internal {

namespace {

// The table of driver versions in the CUDA Toolkit's release notes. 565 had no toolkit.
constexpr std::pair<int, Version> kBranches[] = {
    {410, {10, 0}}, {418, {10, 1}}, {440, {10, 2}}, {450, {11, 0}}, {455, {11, 1}}, {460, {11, 2}},
    {465, {11, 3}}, {470, {11, 4}}, {495, {11, 5}}, {510, {11, 6}}, {515, {11, 7}}, {520, {11, 8}},
    {525, {12, 0}}, {530, {12, 1}}, {535, {12, 2}}, {545, {12, 3}}, {550, {12, 4}}, {555, {12, 5}},
    {560, {12, 6}}, {565, {12, 7}}, {570, {12, 8}}, {575, {12, 9}}, {580, {13, 0}}, {590, {13, 1}},
    {595, {13, 2}}, {610, {13, 3}}, {615, {13, 4}}, {620, {13, 5}}};

}  // namespace

bool IsPastKnownBranches(Version release) { return release.major > std::end(kBranches)[-1].first; }

std::optional<Version> CudaLevelOf(Version release) {
  // JetPack 6.1 raised the CUDA level in the middle of Jetson's branch.
  if (release.major == 540 && release.minor >= 4) return Version{12, 6};
  std::optional<Version> level;
  for (const auto& [branch, cuda] : kBranches) {
    if (branch <= release.major) level = cuda;
  }
  return level;
}

}  // namespace isaprobe::internal
