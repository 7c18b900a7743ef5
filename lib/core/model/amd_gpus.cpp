#include "lib/core/model/amd_gpus.h"

#include "absl/algorithm/container.h"

namespace isaprobe::internal {
namespace {

// Numbers and generic processors: LLVM's AMDGPUUsage; a test checks each number against llc.
// Families: TheRock's cmake/therock_amdgpu_targets.cmake. Wavefronts: what clang accepts.
// FP8 formats: XLA's table of FP8 types.
constexpr AmdGpu kAmdGpus[] = {
    {"gfx600", 0x20, "", "", Waves::k64},
    {"gfx601", 0x21, "", "", Waves::k64},
    {"gfx602", 0x3a, "", "", Waves::k64},
    {"gfx700", 0x22, "", "", Waves::k64},
    {"gfx701", 0x23, "", "", Waves::k64},
    {"gfx702", 0x24, "", "", Waves::k64},
    {"gfx703", 0x25, "", "", Waves::k64},
    {"gfx704", 0x26, "", "", Waves::k64},
    {"gfx705", 0x3b, "", "", Waves::k64},
    {"gfx801", 0x28, "", "", Waves::k64},
    {"gfx802", 0x29, "", "", Waves::k64},
    {"gfx803", 0x2a, "", "", Waves::k64},
    {"gfx805", 0x3c, "", "", Waves::k64},
    {"gfx810", 0x2b, "", "", Waves::k64},
    {"gfx900", 0x2c, "gfx9-generic", "", Waves::k64},
    {"gfx902", 0x2d, "gfx9-generic", "", Waves::k64},
    {"gfx904", 0x2e, "gfx9-generic", "", Waves::k64},
    {"gfx906", 0x2f, "gfx9-generic", "", Waves::k64},
    {"gfx908", 0x30, "", "gfx908-dcgpu", Waves::k64},
    {"gfx909", 0x31, "gfx9-generic", "", Waves::k64},
    {"gfx90a", 0x3f, "", "gfx90a-dcgpu", Waves::k64},
    {"gfx90c", 0x32, "gfx9-generic", "", Waves::k64},
    {"gfx940", 0x40, "", "gfx94X-dcgpu", Waves::k64, true},
    {"gfx941", 0x4b, "", "gfx94X-dcgpu", Waves::k64, true},
    {"gfx942", 0x4c, "gfx9-4-generic", "gfx94X-dcgpu", Waves::k64, true},
    {"gfx950", 0x4f, "gfx9-4-generic", "gfx950-dcgpu", Waves::k64},
    {"gfx1010", 0x33, "gfx10-1-generic", "gfx101X-dgpu", Waves::k32Or64},
    {"gfx1011", 0x34, "gfx10-1-generic", "gfx101X-dgpu", Waves::k32Or64},
    {"gfx1012", 0x35, "gfx10-1-generic", "gfx101X-dgpu", Waves::k32Or64},
    {"gfx1013", 0x42, "gfx10-1-generic", "gfx101X-dgpu", Waves::k32Or64},
    {"gfx1030", 0x36, "gfx10-3-generic", "gfx103X-all", Waves::k32Or64},
    {"gfx1031", 0x37, "gfx10-3-generic", "gfx103X-all", Waves::k32Or64},
    {"gfx1032", 0x38, "gfx10-3-generic", "gfx103X-all", Waves::k32Or64},
    {"gfx1033", 0x39, "gfx10-3-generic", "gfx103X-all", Waves::k32Or64},
    {"gfx1034", 0x3e, "gfx10-3-generic", "gfx103X-all", Waves::k32Or64},
    {"gfx1035", 0x3d, "gfx10-3-generic", "gfx103X-all", Waves::k32Or64},
    {"gfx1036", 0x45, "gfx10-3-generic", "gfx103X-all", Waves::k32Or64},
    {"gfx1100", 0x41, "gfx11-generic", "gfx110X-all", Waves::k32Or64},
    {"gfx1101", 0x46, "gfx11-generic", "gfx110X-all", Waves::k32Or64},
    {"gfx1102", 0x47, "gfx11-generic", "gfx110X-all", Waves::k32Or64},
    {"gfx1103", 0x44, "gfx11-generic", "gfx110X-all", Waves::k32Or64},
    {"gfx1150", 0x43, "gfx11-generic", "", Waves::k32Or64},
    {"gfx1151", 0x4a, "gfx11-generic", "", Waves::k32Or64},
    {"gfx1152", 0x55, "gfx11-generic", "", Waves::k32Or64},
    {"gfx1153", 0x58, "gfx11-generic", "", Waves::k32Or64},
    {"gfx1154", 0x57, "gfx11-generic", "", Waves::k32Or64},
    {"gfx1170", 0x5d, "gfx11-7-generic", "", Waves::k32Or64},
    {"gfx1171", 0x5e, "gfx11-7-generic", "", Waves::k32Or64},
    {"gfx1172", 0x5c, "gfx11-7-generic", "", Waves::k32Or64},
    {"gfx1200", 0x48, "gfx12-generic", "gfx120X-all", Waves::k32Or64},
    {"gfx1201", 0x4e, "gfx12-generic", "gfx120X-all", Waves::k32Or64},
    {"gfx1250", 0x49, "gfx12-5-generic", "gfx125X-dcgpu", Waves::k32},
    {"gfx1251", 0x5a, "gfx12-5-generic", "gfx125X-dcgpu", Waves::k32},
    {"gfx1310", 0x50, "gfx13-generic", "", Waves::k32Or64},
    {"gfx9-generic", 0x51, "", "", Waves::k64},
    {"gfx10-1-generic", 0x52, "", "", Waves::k32Or64},
    {"gfx10-3-generic", 0x53, "", "", Waves::k32Or64},
    {"gfx11-generic", 0x54, "", "", Waves::k32Or64},
    {"gfx12-generic", 0x59, "", "", Waves::k32Or64},
    {"gfx12-5-generic", 0x5b, "", "", Waves::k32},
    {"gfx9-4-generic", 0x5f, "", "", Waves::k64},
    {"gfx11-7-generic", 0x62, "", "", Waves::k32Or64},
    {"gfx13-generic", 0x63, "", "", Waves::k32Or64},
};

}  // namespace

absl::Span<const AmdGpu> AmdGpus() { return kAmdGpus; }

const AmdGpu* FindAmdGpu(absl::string_view processor) {
  const AmdGpu* row =
      absl::c_find_if(kAmdGpus, [&](const AmdGpu& each) { return processor == each.processor; });
  return row != AmdGpus().end() ? row : nullptr;
}

}  // namespace isaprobe::internal
