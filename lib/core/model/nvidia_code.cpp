#include "lib/core/model/nvidia_code.h"

#include <cstdint>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "lib/core/support/bytes.h"
#include "lib/core/support/elf.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"

namespace isaprobe::internal {
namespace {

// NVIDIA does not document a cubin's layout. The tests compare this with cuobjdump and the driver.
bool HasOldAbi(absl::string_view cubin) { return FieldAt<std::uint8_t>(cubin, 8) < 8; }

// `.nv.compat` is a list of attributes, as `.nv.info` is.
bool IsMarkedArchSpecific(absl::string_view compat) {
  constexpr std::uint8_t kSizedFormat = 4;
  constexpr std::uint8_t kAcceleratorTarget = 9;
  for (std::size_t at = 0; Holds(compat, at, 4);) {
    const auto value = FieldAt<std::uint16_t>(compat, at + 2);
    if (FieldAt<std::uint8_t>(compat, at + 1) == kAcceleratorTarget) return (value & 0xFFU) == 1;
    at += 4 + (FieldAt<std::uint8_t>(compat, at) == kSizedFormat ? value : 0);
  }
  return false;
}

// Removes the next word, and the comments before it.
absl::string_view TakePtxWord(absl::string_view& text) {
  while (true) {
    text = absl::StripLeadingAsciiWhitespace(text);
    const bool line = absl::StartsWith(text, "//");
    if (!line && !absl::StartsWith(text, "/*")) break;
    const std::size_t end = text.find(line ? "\n" : "*/", 2);
    text = end == absl::string_view::npos ? "" : text.substr(end + (line ? 1 : 2));
  }
  const absl::string_view word = text.substr(0, text.substr(0, 32).find_first_of(" \t\r\n,/"));
  text.remove_prefix(word.size());
  return word;
}

}  // namespace

bool StartsAsPtx(absl::string_view text) {
  text = WithoutBom(text);
  if (TakePtxWord(text) != ".version") return false;
  TakePtxWord(text);
  const absl::string_view next = TakePtxWord(text);
  return next.empty() || absl::StartsWith(".target", next);
}

std::optional<PtxHeader> ReadPtxHeader(absl::string_view text) {
  text = WithoutBom(text);
  if (TakePtxWord(text) != ".version") return std::nullopt;
  const absl::string_view version_text = TakePtxWord(text);
  if (TakePtxWord(text) != ".target") return std::nullopt;
  const absl::string_view target_text = TakePtxWord(text);
  const std::optional<Version> version = LeadingVersion(version_text);
  const std::optional<SmTarget> target = ParseSmTarget(target_text);
  if (!version || !target) return std::nullopt;
  return PtxHeader{*version, *target, version_text, target_text};
}

int SmNumberOf(absl::string_view cubin) {
  return FieldAt<std::uint8_t>(cubin, HasOldAbi(cubin) ? 48 : 49);
}

Version CudaReleaseOf(absl::string_view start) {
  if (!IsElf(start)) return {};
  // In the old ABI, e_version is 124 for CUDA 12.4.
  if (HasOldAbi(start)) {
    return {FieldAt<std::uint8_t>(start, 20) / 10, FieldAt<std::uint8_t>(start, 20) % 10};
  }
  constexpr absl::string_view kBanner = "Cuda compilation tools, release ";
  const std::size_t at = start.substr(0, kCubinStartBytes).find(kBanner);
  const std::optional<Version> named = at == absl::string_view::npos
                                           ? std::nullopt
                                           : LeadingVersion(start.substr(at + kBanner.size(), 8));
  // CUDA 12 used the new ABI only from sm_100.
  return named.value_or(Version{SmNumberOf(start) < 100 ? 13 : 0});
}

std::optional<SmTarget> TargetOfCubin(absl::string_view cubin) {
  const std::optional<ElfHeader> header = ReadWholeElf(cubin);
  if (!header || SmNumberOf(cubin) < 10) return std::nullopt;
  const SmTarget plain{SmNumberOf(cubin)};
  const std::uint32_t arch_flag = HasOldAbi(cubin)                  ? 0x800
                                  : CudaReleaseOf(cubin).major < 13 ? 0x8
                                                                    : 0;
  if ((header->flags & arch_flag) != 0 || IsMarkedArchSpecific(SectionIn(cubin, ".nv.compat"))) {
    return plain.With(SmSuffix::kArch);
  }
  // Only the recorded command line tells of a family target.
  const SmTarget family = plain.With(SmSuffix::kFamily);
  return absl::StrContains(SectionIn(cubin, ".note.nv.tkinfo"), family.Name()) ? family : plain;
}

}  // namespace isaprobe::internal
