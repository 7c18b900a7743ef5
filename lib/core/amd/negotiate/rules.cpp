#include "lib/core/amd/negotiate/rules.h"

#include <cstddef>

#include "lib/core/model/amd_gpus.h"
#include "lib/core/model/gfx_target.h"

namespace isaprobe::internal {
namespace {

// A row holds from its version up to the next row's. The first holds from the start.
template <typename T>
struct Since {
  Version first;
  T value;
};

template <typename T, std::size_t N>
const T& RowFor(const Since<T> (&rows)[N], Version version) {
  std::size_t row = 0;
  while (row + 1 < N && rows[row + 1].first <= version) ++row;
  return rows[row].value;
}

// What llc writes from the module flag alone, which the matrix test checks for
// 14, 16, 19 and 22. LLVM 15 and 16 write version 5 only under a command-line
// option, which a compiler that links them may have no way to set.
constexpr Since<int> kLlvmCodeObjects[] = {{{}, 4}, {{17, 0}, 5}, {{19, 0}, 6}};
constexpr Since<const char*> kCodeObjectFlags[] = {
    {{}, ""}, {{17, 0}, "amdgpu_code_object_version"}, {{19, 0}, "amdhsa_code_object_version"}};

// The ELF ABI versions that lld accepts. Only vendors shipped an 18.0, and ROCm 6.3 comes with one.
constexpr Since<int> kLldCodeObjects[] = {
    {{}, 4}, {{15, 0}, 5}, {{18, 0}, 6}, {{18, 1}, 5}, {{19, 0}, 6}};

}  // namespace

int LlvmCodeObject(Version llvm) { return RowFor(kLlvmCodeObjects, llvm); }
int LldCodeObject(Version lld) { return RowFor(kLldCodeObjects, lld); }
std::string CodeObjectFlag(Version llvm) { return RowFor(kCodeObjectFlags, llvm); }

std::vector<int> WavefrontSizes(absl::string_view processor) {
  // For a processor past the table, LLVM's own default is 32.
  const AmdGpu* gpu = FindAmdGpu(processor);
  const Waves waves = gpu != nullptr                        ? gpu->waves
                      : GfxVersion(processor) < Version{10} ? Waves::k64
                                                            : Waves::k32Or64;
  return waves == Waves::k32Or64 ? std::vector{32, 64} : std::vector{waves == Waves::k32 ? 32 : 64};
}

std::string Fp8Format(absl::string_view processor) {
  return HasXf32(processor) || processor == "gfx9-4-generic" ? "fnuz" : "ocp";
}

bool HasXf32(absl::string_view processor) {
  const AmdGpu* gpu = FindAmdGpu(processor);
  return gpu != nullptr && gpu->is_cdna3;
}

}  // namespace isaprobe::internal
