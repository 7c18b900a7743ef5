// Errors of a kernel that asks for more than the GPU has.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "isaprobe/plan.h"
#include "lib/core/amd/negotiate/rules.h"
#include "lib/core/model/limits.h"
#include "lib/core/model/sm_target.h"
#include "lib/doctor/commands/diagnosis/evidence.h"

namespace isaprobe::internal {
namespace {

struct GpuLimits {
  std::string name;
  Limits limits;
};

// These need no toolchain, which the machine that asks may lack.
std::vector<GpuLimits> LimitsOf(const Evidence& evidence) {
  std::vector<GpuLimits> all;
  if (evidence.nvidia) {
    const SmTarget gpu = *evidence.nvidia->sm();
    all.push_back({gpu.Name(), NvidiaLimits(gpu.number, gpu)});
  }
  if (evidence.amd) {
    const std::string& name = evidence.amd->gfx()->processor;
    all.push_back({name, AmdLimits(name, name, WavefrontSizes(name).front())});
  }
  return all;
}

// "; sm_120 allows 101376 bytes", for each GPU whose limit is known.
std::string Allows(const Evidence& evidence, std::optional<int> Limits::* limit,
                   absl::string_view unit) {
  std::string text;
  for (const auto& [name, limits] : LimitsOf(evidence)) {
    if (limits.*limit) absl::StrAppend(&text, "; ", name, " allows ", *(limits.*limit), " ", unit);
  }
  return text;
}

// "the kernel needs 131072 bytes of shared memory", with the figure that follows one of `leads`.
std::string Needs(const Evidence& evidence, std::initializer_list<absl::string_view> leads,
                  absl::string_view unit, absl::string_view resource) {
  for (const absl::string_view lead : leads) {
    const std::size_t at = evidence.text.find(lead);
    if (at == absl::string_view::npos) continue;
    const std::string rest(evidence.text.substr(at + lead.size(), 20));
    if (const std::int64_t figure = std::strtoll(rest.c_str(), nullptr, 0); figure > 0) {
      return absl::StrCat("the kernel needs ", figure, " ", unit, " of ", resource);
    }
  }
  return absl::StrCat("the kernel needs more ", resource, " than a block gets");
}

}  // namespace

Explanation TooMuchSharedMemory(const Evidence& evidence) {
  const std::string needs = Needs(evidence,
                                  {"shared memory, required: ", "shared data (", "local memory (",
                                   "limit exceeded (", "exceeded: requested ", "smem_bytes="},
                                  "bytes", "shared memory");
  const std::string allows = Allows(evidence, &Limits::shared_bytes_per_block, "bytes");
  if (!evidence.Says("uses too much shared data")) {
    return {needs + allows, "Use smaller blocks, or fewer stages"};
  }
  // Only this error is about what a kernel declares, which has a lower limit.
  return {absl::StrCat(needs, ", all static",
                       Allows(evidence, &Limits::static_shared_bytes, "static bytes"),
                       Allows(evidence, &Limits::shared_bytes_per_block, "with dynamic memory")),
          "Declare it extern and give its size at launch, or use smaller blocks"};
}

Explanation TooMuchTensorMemory(const Evidence& evidence) {
  return {Needs(evidence, {"tensor memory, required: "}, "columns", "tensor memory") +
              Allows(evidence, &Limits::tensor_memory_columns, "columns"),
          "Use a smaller accumulator tile, or fewer stages"};
}

Explanation TooLargeABlock(const Evidence& evidence) {
  return {absl::StrCat("a block has too many threads, or they have too many registers in all",
                       Allows(evidence, &Limits::max_threads_per_block, "threads"),
                       Allows(evidence, &Limits::registers_per_block, "registers")),
          "Use fewer threads or warps in a block, or limit the kernel's registers"};
}

}  // namespace isaprobe::internal
