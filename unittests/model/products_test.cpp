// GPUs by the names that their drivers give.

#include "lib/core/model/gpu.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

TEST(Products, BoardsLaptopPartsAndVirtualGpusFollowTheirChip) {
  const std::pair<const char*, const char*> names[] = {{"GRID A100D-4C", "sm_80"},
                                                       {"NVIDIA H100XM-1-10CME", "sm_90"},
                                                       {"NVIDIA A10M", "sm_86"},
                                                       {"Quadro T2000", "sm_75"},
                                                       {"NVIDIA GeForce MX450", "sm_75"},
                                                       {"Quadro M2000M", "sm_50"},
                                                       {"Quadro M2000", "sm_52"},
                                                       {"NVIDIA L40G-8Q", "sm_89"},
                                                       {"AMD Radeon RX 5700 XT", "gfx1010"},
                                                       {"AMD Radeon RX 7900M", "gfx1100"},
                                                       {"AMD Radeon Pro W7600", "gfx1102"},
                                                       {"AMD Radeon 860M Graphics", "gfx1152"},
                                                       {"AMD Radeon RX 6800M", "gfx1031"},
                                                       {"AMD Radeon RX 6750 GRE 10GB", "gfx1032"}};
  for (const auto& [name, target] : names) {
    const absl::StatusOr<std::vector<Gpu>> gpus = ParseGpuList(name);
    EXPECT_EQ(gpus.ok() ? gpus->front().Name() : gpus.status().ToString(), target) << name;
  }
}

TEST(Products, ANameThatIsRefusedIsQuotedWhole) {
  EXPECT_THAT(std::string(ParseGpuList("AMD Radeon Graphics").status().message()),
              HasSubstr("'AMD Radeon Graphics'"));
}

}  // namespace

}  // namespace isaprobe::internal
