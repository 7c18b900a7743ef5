#include "lib/core/nvidia/negotiate/features.h"

#include <iterator>

#include "absl/algorithm/container.h"
#include "lib/core/support/containers.h"

namespace isaprobe::internal {
namespace {

struct FeatureRule {
  const char* name;
  Version ptx;
  int first_sm;
  // Set for features that only `a` and `f` targets up to this number have.
  // Nothing is promised for a later part: sm_100a has no wgmma.
  int last_sm = 0;
  SmSuffix least_suffix = SmSuffix::kFamily;  // With `last_sm`.
};

// tools/dev/feature_lines.py defines each feature by an instruction, which a test assembles for
// every target. A name holds if any of its rows does.
constexpr FeatureRule kFeatureRules[] = {
    {"fp16", {4, 2}, 53},
    {"mma-m8n8k4", {6, 4}, 70},
    {"ldmatrix", {6, 5}, 75},
    {"mma", {6, 5}, 75},
    {"bf16", {7, 0}, 80},
    {"tf32", {7, 0}, 80},
    {"cp-async", {7, 0}, 80},
    {"mma-f64", {7, 0}, 80},
    {"mbarrier", {7, 0}, 80},
    {"redux", {7, 0}, 80},
    {"fp8", {8, 1}, 89},
    {"fp8", {7, 8}, 90},
    {"fp8-mma", {8, 4}, 89},
    {"clusters", {7, 8}, 90},
    {"stmatrix", {7, 8}, 90},
    {"atomic-add-bf16", {7, 8}, 90},
    {"tma", {8, 0}, 90},
    {"mbarrier-tx", {8, 0}, 90},
    {"elect", {8, 0}, 90},
    {"atomic-add-vector", {8, 1}, 90},
    {"wgmma", {8, 0}, 90, 90},
    {"setmaxnreg", {8, 0}, 90, 121},
    {"packed-f32", {8, 6}, 100},
    {"tma-gather", {8, 6}, 100},
    {"cluster-launch-control", {8, 6}, 100},
    {"tcgen05", {8, 6}, 100, 110},
    {"tcgen05-int8", {8, 6}, 100, 101, SmSuffix::kArch},
    {"tcgen05-int8", {8, 6}, 110, 110, SmSuffix::kArch},
    {"tcgen05-load-reduce", {8, 8}, 101, 110},
    {"redux-f32", {8, 6}, 100, 100},
    {"redux-f32", {8, 6}, 103, 107},
    {"fp4", {8, 6}, 100, 121},
    {"e8m0", {8, 6}, 100, 121},
    {"s2f6", {9, 1}, 100, 121, SmSuffix::kArch},
    {"ldmatrix-b8", {8, 6}, 100, 121},
    {"mma-block-scale", {8, 7}, 120, 121},
};

// A compiler has another way to do each of these.
constexpr const char* kMinorFeatures[] = {"mma-m8n8k4",
                                          "mma-f64",
                                          "mbarrier",
                                          "redux",
                                          "atomic-add-bf16",
                                          "mbarrier-tx",
                                          "elect",
                                          "atomic-add-vector",
                                          "packed-f32",
                                          "tma-gather",
                                          "cluster-launch-control",
                                          "tcgen05-load-reduce",
                                          "redux-f32",
                                          "e8m0",
                                          "s2f6",
                                          "ldmatrix-b8"};

}  // namespace

std::vector<std::string> NvidiaFeatureNames() {
  std::vector<std::string> names;
  for (const FeatureRule& rule : kFeatureRules) AddOnce(names, rule.name);
  return names;
}

std::vector<std::string> MainFeatures(const std::vector<std::string>& features) {
  std::vector<std::string> kept;
  for (const std::string& feature : features) {
    if (!absl::c_linear_search(kMinorFeatures, feature)) kept.push_back(feature);
  }
  return kept;
}

std::vector<std::string> NvidiaFeatures(SmTarget target, Version ptx) {
  std::vector<std::string> names;
  names.reserve(std::size(kFeatureRules));
  for (const FeatureRule& rule : kFeatureRules) {
    const bool in_range =
        rule.last_sm == 0 || (target.suffix >= rule.least_suffix && target.number <= rule.last_sm);
    if (in_range && target.number >= rule.first_sm && ptx >= rule.ptx) AddOnce(names, rule.name);
  }
  return names;
}

}  // namespace isaprobe::internal
