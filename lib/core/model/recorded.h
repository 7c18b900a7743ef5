// Facts that tools/dev/record_facts.py took from real builds of CUDA and LLVM.

#ifndef ISAPROBE_LIB_CORE_MODEL_RECORDED_H_
#define ISAPROBE_LIB_CORE_MODEL_RECORDED_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "isaprobe/version.h"
#include "lib/core/model/inventory.h"

namespace isaprobe::internal {

struct RecordedCudaBuild {
  Version version;
  const char* build;  // "cuda_12.9.r12.9/compiler.36037853_0"
  const char* ptx;
  const char* targets;
};

// One packaging of a recorded build. Its size, and its build string at `offset`, identify it
// without running it.
struct RecordedCudaFile {
  Version version;
  absl::string_view machine;  // As uname(1) has it.
  absl::string_view program;
  std::int64_t size;
  std::int64_t offset;
  absl::string_view build;
};

absl::Span<const RecordedCudaFile> RecordedCudaFiles();

// Oldest first.
absl::Span<const RecordedCudaBuild> RecordedCudaBuilds();
Assembler AssemblerOf(const RecordedCudaBuild& build);

// The last build of each release, if it is newer than `after`; oldest first.
std::vector<Assembler> RecordedCudaReleases(Version after = {});
// That exact build, or the last one of that release.
absl::StatusOr<Assembler> RecordedCuda(Version version);

// The PTX versions of an assembler that tells only its newest.
std::vector<Version> PtxVersionsUpTo(Version newest);

std::vector<int> RecordedLlvmReleases();  // Oldest first.
absl::StatusOr<LlvmFacts> RecordedLlvm(int major);

// The processors of any recorded LLVM.
std::vector<std::string> RecordedGfxProcessors();
// Every AMDGPU feature name of every recorded LLVM, with repeats.
std::vector<std::string> RecordedGfxFeatureNames();
// The space-separated features of `processor` in exactly that release.
std::optional<std::string> RecordedGfxFeatures(int major, absl::string_view processor);

// The features of `processor` according to `llvm`, or failing that the nearest
// recorded release that has it. Empty if nobody knows it.
std::vector<std::string> GfxFeatures(const LlvmFacts& llvm, const std::string& processor);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_MODEL_RECORDED_H_
