#include "lib/core/llvm/embedded.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/core/llvm/image_tables.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/digest.h"
#include "lib/core/support/versions.h"
#include "llvm/ADT/bit.h"
#include "llvm/Support/Endian.h"

namespace isaprobe::internal {
namespace {

using llvm::support::endian::read16le;

// A text to search for. Where finding it is proof enough, it is in two parts, so
// that a compiler does not hold it merely because it links this library.
struct Needle {
  absl::string_view head;
  absl::string_view tail;
};

// An index into kNeedles.
enum Clue {
  kVersionText,
  kSmKey,
  kPtxKey,
  kGfxKey,
  kGfxFeatureKey,
  kNvptxBackEnd,
  kAmdgpuBackEnd,
  kModuleFlagError,
  kSubarchWarning,
  kTritonLlvmPath,
  kClueCount,
};

constexpr Needle kNeedles[kClueCount] = {
    {"", "LLVM"},
    {"", "sm_80"},
    {"", "ptx70"},
    {"", "gfx900"},
    {"", "xnack-support"},
    {"NVIDIA ", "PTX 64-bit"},
    {"AMD GPUs H", "D2XXX"},
    {"Use module flag 'amdgpu", ".xnack'"},
    {"codegen with no su", "barch"},
    {".triton/llvm/l", "lvm-"},
};

constexpr std::size_t kStride = 3;
constexpr std::size_t kResidentBytes = std::size_t{8} << 20;

// For each clue, the addresses at which its text starts.
using Clues = std::array<std::vector<std::uint64_t>, kClueCount>;

// The text at `address`, up to its NUL.
absl::string_view TextAt(const ElfImage& image, std::uint64_t address) {
  constexpr std::size_t kLongestText = 128;
  const absl::string_view bytes = image.ConstantsAt(address).substr(0, kLongestText);
  return bytes.substr(0, bytes.find('\0'));
}

// The bitcode writer's "LLVM22.1.8", or the assembly printer's "LLVM version 22.1.8".
std::optional<Version> VersionIn(absl::string_view text) {
  text = absl::StripPrefix(absl::StripPrefix(text, "LLVM"), " version ");
  const std::optional<Version> version = LeadingVersion(text);
  return version && version->patch >= 0 && version->major < 1000 && version->minor < 1000
             ? version
             : std::nullopt;
}

// Most matches are parts of longer words.
bool IsClue(int clue, absl::string_view text) {
  if (clue == kVersionText) return VersionIn(text).has_value();
  const Needle& needle = kNeedles[clue];
  return clue > kGfxFeatureKey || text.size() == needle.head.size() + needle.tail.size();
}

// Notes `clue` if its tail starts at `at`, or less than a stride before.
void CheckNeedle(const ElfImage& image, const ImageSection& section, std::size_t at, int clue,
                 Clues& clues) {
  constexpr std::size_t kMostAddresses = 16;
  const auto [head, tail] = kNeedles[clue];
  for (std::size_t start = at - std::min(at, kStride - 1); start <= at; ++start) {
    if (section.bytes[start] != tail[0] || !absl::StartsWith(section.bytes.substr(start), tail) ||
        !absl::EndsWith(section.bytes.substr(0, start), head)) {
      continue;
    }
    const std::uint64_t address = section.address + start - head.size();
    if (clues[clue].size() < kMostAddresses && IsClue(clue, TextAt(image, address))) {
      clues[clue].push_back(address);
    }
  }
}

// The first sampled pair, from `at` on, that some tail begins with; or past the end.
std::size_t NextPair(absl::string_view bytes, std::size_t at, const std::uint16_t* clues_by_pair) {
  const auto clues_at = [&](std::size_t step) {
    return clues_by_pair[read16le(bytes.data() + at + step * kStride)];
  };
  while (at + 4 * kStride <= bytes.size() &&
         (clues_at(0) | clues_at(1) | clues_at(2) | clues_at(3)) == 0) {
    at += 4 * kStride;
  }
  while (at + 2 <= bytes.size() && clues_at(0) == 0) at += kStride;
  return at;
}

// There are tens of megabytes of constants, so all needles share one pass that
// looks only at every third pair of bytes. A tail of four bytes cannot slip between.
Clues FindClues(const ElfImage& image) {
  std::vector<std::uint16_t> clues_by_pair(std::size_t{1} << 16);
  for (int clue = 0; clue < kClueCount; ++clue) {
    for (std::size_t i = 0; i < kStride; ++i) {
      clues_by_pair[read16le(&kNeedles[clue].tail[i])] |= 1U << clue;
    }
  }
  Clues clues;
  for (const ImageSection& section : image.constants) {
    const absl::string_view bytes = section.bytes;
    std::size_t released = 0;
    for (std::size_t at = NextPair(bytes, 0, clues_by_pair.data()); at + 2 <= bytes.size();
         at = NextPair(bytes, at + kStride, clues_by_pair.data())) {
      if (at - released > kResidentBytes) {
        image.release_pages();
        released = at;
      }
      for (unsigned some = clues_by_pair[read16le(bytes.data() + at)]; some != 0;
           some &= some - 1) {
        CheckNeedle(image, section, at, llvm::countr_zero(some), clues);
      }
    }
  }
  return clues;
}

// The commit that starts `text`, whole or shortened, or "".
std::string LeadingCommit(absl::string_view text) {
  const absl::string_view digits = text.substr(0, text.find_first_not_of("0123456789abcdef"));
  if (digits.size() < 8) return "";
  // A compiler may store a text as pieces of which the last overlaps. Then only its start is true.
  return std::string(digits.size() == 40 ? digits : digits.substr(0, 12));
}

absl::Status ReadVersion(const ElfImage& image, const Clues& clues, PartialLlvm& llvm) {
  std::vector<Version> written;
  for (const std::uint64_t address : clues[kVersionText]) {
    const absl::string_view text = TextAt(image, address);
    if (!absl::StrContains(text, ' ')) AddOnce(written, *VersionIn(text));
  }
  if (written.size() > 1) {
    return absl::FailedPreconditionError(absl::StrCat(
        "holds several LLVMs (", absl::StrJoin(written, ", ", absl::StreamFormatter()), ")"));
  }
  if (!written.empty()) llvm.version = written.front();
  for (const std::uint64_t address : clues[kVersionText]) {
    const absl::string_view text = TextAt(image, address);
    if (!llvm.version) llvm.version = VersionIn(text);
    if (llvm.revision.empty() && VersionIn(text) == llvm.version) {
      llvm.revision = LeadingCommit(text.substr(text.find('(') + 1));
    }
  }
  // Up to Triton 3.2 only the paths in LLVM's assertions name the commit.
  if (llvm.revision.empty() && !clues[kTritonLlvmPath].empty()) {
    const auto [head, tail] = kNeedles[kTritonLlvmPath];
    llvm.revision =
        LeadingCommit(TextAt(image, clues[kTritonLlvmPath].front() + head.size() + tail.size()));
  }
  return absl::OkStatus();
}

void ReadNvptx(const ElfImage& image, const Clues& clues, PartialLlvm& llvm) {
  std::vector<SmTarget> sm;
  std::vector<Version> ptx;
  for (const SubtargetRow& row : ReadSubtargetTable(image, TableKind::kProcessors, clues[kSmKey])) {
    if (const std::optional<SmTarget> target = ParseSmTarget(row.key)) sm.push_back(*target);
  }
  for (const SubtargetRow& row : ReadSubtargetTable(image, TableKind::kFeatures, clues[kPtxKey])) {
    if (const std::optional<Version> version = ParsePtxFeature(row.key)) ptx.push_back(*version);
  }
  // With the back end there, a missing list is one that we failed to read.
  const bool absent = clues[kNvptxBackEnd].empty() && sm.empty() && ptx.empty();
  if (absent || !sm.empty()) llvm.sm = std::move(sm);
  if (absent || !ptx.empty()) llvm.ptx = std::move(ptx);
}

// As createMCSubtargetInfo() gives them, which from LLVM 20 adds a wavefront size
// where the table has none.
std::string GfxFeaturesOf(const SubtargetRow& processor, const SubtargetTable& features,
                          const std::optional<Version>& llvm) {
  std::vector<absl::string_view> names = ImpliedFeatures(processor, features);
  constexpr absl::string_view kDefault = "wavefrontsize32";
  if (llvm >= Version{20} && !Contains(names, kDefault) && !Contains(names, "wavefrontsize64")) {
    names.insert(absl::c_lower_bound(names, kDefault), kDefault);
  }
  return absl::StrJoin(names, " ");
}

void ReadAmdgpu(const ElfImage& image, const Clues& clues, PartialLlvm& llvm) {
  const SubtargetTable processors =
      ReadSubtargetTable(image, TableKind::kProcessors, clues[kGfxKey]);
  const SubtargetTable features =
      ReadSubtargetTable(image, TableKind::kFeatures, clues[kGfxFeatureKey]);
  if (!processors.empty() || (clues[kAmdgpuBackEnd].empty() && features.empty())) {
    llvm.gfx.emplace();
  }
  for (const SubtargetRow& processor : processors) {
    if (!absl::StartsWith(processor.key, "gfx")) continue;
    const std::string& name = llvm.gfx->emplace_back(processor.key);
    if (!features.empty()) {
      llvm.gfx_features[name] = GfxFeaturesOf(processor, features, llvm.version);
    }
  }
  llvm.gfx_features_unread = features.empty();
  // LLVM first rejected the xnack feature in favour of the flag, and later removed it.
  const bool rejects_feature = !clues[kModuleFlagError].empty();
  if (features.empty() && !rejects_feature) return;
  const bool has_feature =
      absl::c_any_of(features, [](const SubtargetRow& row) { return row.key == "xnack"; });
  llvm.amd_module_flags = rejects_feature || !has_feature;
  llvm.amd_subarch = *llvm.amd_module_flags || !clues[kSubarchWarning].empty();
}

}  // namespace

absl::StatusOr<PartialLlvm> ReadEmbeddedLlvm(const ElfImage& image) {
  const Clues clues = FindClues(image);
  PartialLlvm llvm;
  if (absl::Status status = ReadVersion(image, clues, llvm); !status.ok()) return status;
  ReadNvptx(image, clues, llvm);
  ReadAmdgpu(image, clues, llvm);
  if (!llvm.version && !llvm.HasGpuTables()) return absl::NotFoundError("holds no LLVM");
  // A commit is the better name: it is the same in the wheels for every Python.
  if (llvm.revision.empty()) llvm.build = Digest(image.identity);
  return llvm;
}

}  // namespace isaprobe::internal
