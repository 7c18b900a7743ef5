#include "lib/core/model/recorded.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/versions.h"

namespace isaprobe::internal {
namespace {

struct RecordedLlvmBuild {
  Version version;
  const char* sm;
  const char* ptx;
  const char* gfx_feature_names;
  // Words of the form processor=bits, where each hex digit holds four entries
  // of `gfx_feature_names`, lowest bit first.
  const char* gfx;
};

// Snapshots refer to the rows of both tables, so a row never changes or leaves.
constexpr RecordedCudaBuild kCudaBuilds[] = {
#include "lib/core/model/recorded_cuda.inc"
};

constexpr RecordedLlvmBuild kLlvmBuilds[] = {
#include "lib/core/model/recorded_llvm.inc"
};

constexpr RecordedCudaFile kCudaFiles[] = {
#include "lib/core/model/recorded_cuda_files.inc"
};

const RecordedLlvmBuild* FindLlvmBuild(int major) {
  for (const RecordedLlvmBuild& build : kLlvmBuilds) {
    if (build.version.major == major) return &build;
  }
  return nullptr;
}

std::vector<std::string> ProcessorsOf(const RecordedLlvmBuild& build) {
  std::vector<std::string> names;
  for (const absl::string_view word : absl::StrSplit(build.gfx, ' ', absl::SkipEmpty())) {
    names.emplace_back(word.substr(0, word.find('=')));
  }
  return names;
}

}  // namespace

absl::Span<const RecordedCudaFile> RecordedCudaFiles() { return kCudaFiles; }

absl::Span<const RecordedCudaBuild> RecordedCudaBuilds() { return kCudaBuilds; }

Assembler AssemblerOf(const RecordedCudaBuild& build) {
  Assembler assembler;
  assembler.asked = true;
  assembler.source = Source::kRecorded;
  assembler.version = build.version;
  assembler.build = build.build;
  assembler.ptx = ParsePtxList(build.ptx).value_or(std::vector<Version>{});
  assembler.targets = ParseSmList(build.targets).value_or(std::vector<SmTarget>{});
  return assembler;
}

std::vector<Assembler> RecordedCudaReleases(Version after) {
  std::vector<Assembler> releases;
  for (std::size_t i = 0; i < std::size(kCudaBuilds); ++i) {
    if (kCudaBuilds[i].version <= after) continue;
    if (i + 1 == std::size(kCudaBuilds) ||
        Release(kCudaBuilds[i + 1].version) != Release(kCudaBuilds[i].version)) {
      releases.push_back(AssemblerOf(kCudaBuilds[i]));
    }
  }
  return releases;
}

absl::StatusOr<Assembler> RecordedCuda(Version version) {
  const RecordedCudaBuild* found = nullptr;
  for (const RecordedCudaBuild& build : kCudaBuilds) {
    if (version == (version.patch < 0 ? Release(build.version) : build.version)) found = &build;
  }
  if (found != nullptr) return AssemblerOf(*found);
  std::vector<std::string> releases;
  for (const RecordedCudaBuild& build : kCudaBuilds) {
    AddOnce(releases, Release(build.version).ToString());
  }
  return Refusal(Code::kNotRecorded,
                 absl::StrCat("CUDA ", version.ToString(), " is not a recorded release"),
                 Remedy("Name a real assembler with ", Use{Control::kPtxas}, ", or use one of ",
                        absl::StrJoin(releases, ", ")));
}

std::vector<Version> PtxVersionsUpTo(Version newest) {
  // ptxas has never dropped a version, so the last build knows all the gaps.
  std::vector<Version> versions;
  for (const Version version : AssemblerOf(RecordedCudaBuilds().back()).ptx) {
    if (version < newest) versions.push_back(version);
  }
  versions.push_back(newest);
  return versions;
}

std::vector<int> RecordedLlvmReleases() {
  std::vector<int> majors;
  for (const RecordedLlvmBuild& build : kLlvmBuilds) majors.push_back(build.version.major);
  return majors;
}

absl::StatusOr<LlvmFacts> RecordedLlvm(int major) {
  const RecordedLlvmBuild* build = FindLlvmBuild(major);
  if (build == nullptr) {
    return Refusal(Code::kNotRecorded, absl::StrCat("LLVM ", major, " is not a recorded release"),
                   Remedy("Name it with ", Use{Control::kLlvmLibrary}, " or ", Use{Control::kLlc},
                          ", or use one of ", absl::StrJoin(RecordedLlvmReleases(), ", ")));
  }
  LlvmFacts facts;
  facts.version = build->version;
  facts.source = Source::kRecorded;
  facts.sm = ParseSmList(build->sm).value_or(std::vector<SmTarget>{});
  facts.ptx = ParsePtxList(build->ptx).value_or(std::vector<Version>{});
  facts.gfx = ProcessorsOf(*build);
  return facts;
}

std::vector<std::string> RecordedGfxProcessors() {
  std::vector<std::string> names;
  for (const RecordedLlvmBuild& build : kLlvmBuilds) {
    for (std::string& name : ProcessorsOf(build)) names.push_back(std::move(name));
  }
  absl::c_sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

std::vector<std::string> RecordedGfxFeatureNames() {
  std::vector<std::string> names;
  for (const RecordedLlvmBuild& build : kLlvmBuilds) {
    for (std::string& name : SplitOn(build.gfx_feature_names, " ")) {
      names.push_back(std::move(name));
    }
  }
  return names;
}

std::optional<std::string> RecordedGfxFeatures(int major, absl::string_view processor) {
  const RecordedLlvmBuild* build = FindLlvmBuild(major);
  if (build == nullptr) return std::nullopt;
  for (const absl::string_view word : absl::StrSplit(build->gfx, ' ', absl::SkipEmpty())) {
    if (word.substr(0, word.find('=')) != processor) continue;
    const absl::string_view bits = word.substr(processor.size() + 1);
    std::vector<absl::string_view> features;
    std::size_t index = 0;
    for (const absl::string_view name :
         absl::StrSplit(build->gfx_feature_names, ' ', absl::SkipEmpty())) {
      const std::size_t digit = absl::string_view("0123456789abcdef").find(bits[index / 4]);
      if ((digit >> (index++ % 4) & 1U) != 0) features.push_back(name);
    }
    return absl::StrJoin(features, " ");
  }
  return std::nullopt;
}

std::vector<std::string> GfxFeatures(const LlvmFacts& llvm, const std::string& processor) {
  if (auto own = llvm.gfx_features.find(processor); own != llvm.gfx_features.end()) {
    return SplitOn(own->second, " ");
  }
  std::vector<int> majors = RecordedLlvmReleases();
  absl::c_sort(majors, [&](int a, int b) {
    return std::pair(std::abs(a - llvm.version.major), a) <
           std::pair(std::abs(b - llvm.version.major), b);
  });
  for (const int major : majors) {
    if (std::optional<std::string> features = RecordedGfxFeatures(major, processor)) {
      return SplitOn(*features, " ");
    }
  }
  return {};
}

}  // namespace isaprobe::internal
