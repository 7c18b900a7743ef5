#include "lib/doctor/read/binaries/nvidia.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "isaprobe/version.h"
#include "lib/core/model/nvidia_code.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/support/bytes.h"
#include "lib/core/support/status_macros.h"
#include "lib/doctor/read/binaries/reading.h"
#include "lib/doctor/read/records/image.h"

namespace isaprobe::internal {
namespace {

// NVIDIA documents none of these layouts. The tests compare them with cuobjdump and the driver.
constexpr std::size_t kFatbinHeaderBytes = 16;
constexpr std::size_t kLeastEntryBytes = 48;
constexpr std::uint64_t kArchFlag = 0x100000;
constexpr std::uint64_t kFamilyFlag = 0x200000;
constexpr std::uint64_t kLz4Flag = 0x2000;
constexpr std::uint64_t kZstdFlag = 0x8000;
enum EntryField : std::size_t {
  kEntryKind = 0,
  kEntryHeaderSize = 4,
  kEntryPayloadSize = 8,
  kEntryCompressedSize = 16,
  kEntryMinor = 24,
  kEntryMajor = 26,
  kEntrySm = 28,
  kEntryFlags = 40,
  kEntryRawSize = 56,
};

}  // namespace

absl::StatusOr<std::string> FatbinReader::StartOf(absl::string_view entry,
                                                  absl::string_view payload,
                                                  std::size_t limit) const {
  const auto flags = FieldAt<std::uint64_t>(entry, kEntryFlags);
  if ((flags & (kLz4Flag | kZstdFlag)) == 0) return std::string(payload.substr(0, limit));
  return decompress_((flags & kLz4Flag) != 0 ? Compression::kLz4 : Compression::kZstd,
                     payload.substr(0, FieldAt<std::uint32_t>(entry, kEntryCompressedSize)),
                     std::min<std::uint64_t>(limit, FieldAt<std::uint64_t>(entry, kEntryRawSize)));
}

absl::StatusOr<Version> FatbinReader::ReleaseOf(absl::string_view entry,
                                                absl::string_view payload) {
  if ((FieldAt<std::uint64_t>(entry, kEntryFlags) & (kLz4Flag | kZstdFlag)) == 0) {
    return CudaReleaseOf(payload);
  }
  const bool old_abi = FieldAt<std::uint16_t>(entry, kEntryMinor) < 8;
  const std::tuple key(FieldAt<std::uint32_t>(entry, kEntrySm), old_abi);
  if (const auto known = releases_.find(key); known != releases_.end()) return known->second;
  ISAPROBE_ASSIGN_OR_RETURN(const std::string start, StartOf(entry, payload, kCubinStartBytes));
  // Without the cubin, the entry's format tells this much: CUDA 12 used the new one only from
  // sm_100.
  if (start.empty()) return Version{!old_abi && std::get<0>(key) < 100 ? 13 : 0};
  return releases_[key] = CudaReleaseOf(start);
}

bool FatbinReader::IsStub(absl::string_view entry, absl::string_view payload) const {
  constexpr std::size_t kLargestStub = 4096;
  if (std::max<std::uint64_t>(payload.size(), FieldAt<std::uint64_t>(entry, kEntryRawSize)) >
      kLargestStub) {
    return false;
  }
  const std::string cubin = StartOf(entry, payload, kLargestStub).value_or("");
  return absl::StrContains(cubin, ".symtab") && !absl::StrContains(cubin, ".text.");
}

absl::StatusOr<Container> FatbinReader::Take(absl::string_view& bytes) {
  const auto size = FieldAt<std::uint64_t>(bytes, kFatbinStart.size());
  if (!Holds(bytes, kFatbinHeaderBytes, size)) {
    return Damaged("a fatbin is cut short: it claims ", size, " bytes, and ", bytes.size(),
                   " are left");
  }
  Container container;
  for (absl::string_view rest = bytes.substr(kFatbinHeaderBytes, size); !rest.empty();) {
    const auto header_size = FieldAt<std::uint32_t>(rest, kEntryHeaderSize);
    const auto payload_size = FieldAt<std::uint64_t>(rest, kEntryPayloadSize);
    if (header_size < kLeastEntryBytes || !Holds(rest, header_size, payload_size)) {
      return Damaged("a fatbin's entry has sizes that do not fit in it");
    }
    const absl::string_view entry = rest.substr(0, header_size);
    const absl::string_view payload = rest.substr(header_size, payload_size);
    rest.remove_prefix(header_size + payload_size);

    const auto kind = FieldAt<std::uint16_t>(entry, kEntryKind);
    // Other kinds hold an index or debugging data.
    if (kind != 1 && kind != 2 && kind != 8) continue;
    const auto number = FieldAt<std::uint32_t>(entry, kEntrySm);
    if (number < 10 || number > 999) return Damaged("a fatbin's entry is for sm_", number);
    const auto flags = FieldAt<std::uint64_t>(entry, kEntryFlags);
    Image& image = container.emplace_back();
    image.sm.number = static_cast<int>(number);
    if ((flags & kFamilyFlag) != 0) image.sm.suffix = SmSuffix::kFamily;
    if ((flags & kArchFlag) != 0) image.sm.suffix = SmSuffix::kArch;
    image.needs_zstd = (flags & kZstdFlag) != 0;
    if (kind == 2) {
      ISAPROBE_ASSIGN_OR_RETURN(const Version release, ReleaseOf(entry, payload));
      image.version = {release.major};
      image.is_stub = IsStub(entry, payload);
    } else if (kind == 1) {
      image.kind = Image::Kind::kPtx;
      image.version = {FieldAt<std::uint16_t>(entry, kEntryMajor),
                       FieldAt<std::uint16_t>(entry, kEntryMinor)};
    } else {
      image.kind = Image::Kind::kLto;
    }
  }
  bytes.remove_prefix(kFatbinHeaderBytes + size);
  return container;
}

absl::StatusOr<Image> ReadCubin(absl::string_view elf) {
  const std::optional<SmTarget> target = TargetOfCubin(elf);
  if (!target) return Damaged("the cubin is cut short or damaged");
  return Image{Image::Kind::kCubin, *target, {}, {CudaReleaseOf(elf).major}};
}

absl::StatusOr<Image> ReadPtx(absl::string_view text) {
  const std::optional<PtxHeader> header = ReadPtxHeader(text);
  if (!header) return Damaged("the PTX does not start with a .version and a .target");
  return Image{Image::Kind::kPtx, header->target, {}, header->version};
}

bool EndsInsideKernel(absl::string_view text) {
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    const absl::string_view end = c == '"'                     ? "\""
                                  : c != '/'                   ? ""
                                  : text.substr(at, 2) == "//" ? "\n"
                                  : text.substr(at, 2) == "/*" ? "*/"
                                                               : "";
    if (!end.empty()) at = std::min(text.size(), text.find(end, at + 1));
    depth += static_cast<int>(c == '{' || c == '(') - static_cast<int>(c == '}' || c == ')');
  }
  return depth > 0;
}

}  // namespace isaprobe::internal
