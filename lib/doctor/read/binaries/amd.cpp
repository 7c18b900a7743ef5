#include "lib/doctor/read/binaries/amd.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "lib/core/model/code_object.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/support/bytes.h"
#include "lib/core/support/elf.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/unicode.h"
#include "lib/doctor/read/binaries/reading.h"
#include "lib/doctor/read/records/image.h"

namespace isaprobe::internal {
namespace {

// The layouts are those of Clang's "Offload Bundler" manual. LLVM has a reader only from release
// 21, and it inflates whole bundles.

// Enough for the table, and for the header of the first code object.
constexpr std::size_t kBundleStartBytes = std::size_t{64} << 10;
constexpr std::uint64_t kMostEntries = 256;

// "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+", or before code object version 4 with one dash less.
absl::StatusOr<std::optional<Image>> ImageNamed(absl::string_view id) {
  if (absl::StrContains(id, "-spirv64")) return Image{Image::Kind::kSpirv, {}, {"amdgcnspirv"}};
  if (!absl::StrContains(id, "-amdgcn-") && !absl::StrContains(id, "-amdgpu")) return std::nullopt;
  const std::size_t at = id.find("-gfx");
  const absl::StatusOr<GfxTarget> target =
      ParseGfxTarget(at == absl::string_view::npos ? "" : id.substr(at + 1));
  if (at != absl::string_view::npos && !target.ok()) {
    return Damaged("a bundle names the target ", Quoted(id));
  }
  return Image{Image::Kind::kHsaco, {}, target.value_or(GfxTarget{})};
}

// `start` may be only a part of the bundle, which has at most `room` bytes. Sets `size` to its end.
absl::StatusOr<Container> ReadTable(absl::string_view start, std::uint64_t room, int compression,
                                    std::uint64_t& size) {
  constexpr std::size_t kNumber = sizeof(std::uint64_t);
  if (!absl::StartsWith(start, kBundleStart) || start.size() < kBundleStart.size() + kNumber) {
    return Damaged("a bundle has no whole header");
  }
  const auto count = FieldAt<std::uint64_t>(start, kBundleStart.size());
  if (count > kMostEntries) {
    return Damaged("a bundle claims ", count, " entries; the limit is ", kMostEntries);
  }
  std::size_t at = kBundleStart.size() + kNumber;
  size = at;
  Container container;
  // One compilation made all entries, so the last that is at hand stands for the rest.
  absl::string_view code;
  for (std::uint64_t i = 0; i < count; ++i) {
    const auto offset = FieldAt<std::uint64_t>(start, at);
    const auto length = FieldAt<std::uint64_t>(start, at + kNumber);
    const auto id_length = FieldAt<std::uint64_t>(start, at + 2 * kNumber);
    at += 3 * kNumber;
    if (!Holds(start, at, id_length)) {
      return Damaged("a bundle's table of ", count, " entries is cut short");
    }
    if (length > 0 && (offset > room || length > room - offset)) {
      return Damaged("a bundle is cut short: an entry ends past its ", room, " bytes");
    }
    ISAPROBE_ASSIGN_OR_RETURN(std::optional<Image> image, ImageNamed(start.substr(at, id_length)));
    at += id_length;
    size = std::max<std::uint64_t>({size, at, offset <= room ? offset + length : 0});
    if (!image || length == 0) continue;
    if (image->kind == Image::Kind::kHsaco) {
      if (Holds(start, offset, 64)) code = start.substr(offset);
      if (IsElf(code)) {
        const Image header = ReadCodeObjectHeader(code);
        image->version = header.version;
        image->is_unlinked = header.is_unlinked;
      }
      if (absl::StartsWith(code, "BC")) image->kind = Image::Kind::kLto;
    }
    image->compression = compression;
    container.push_back(*image);
  }
  return container;
}

absl::StatusOr<Container> TakeCompressed(absl::string_view& bytes, Decompress decompress) {
  const auto version = FieldAt<std::uint16_t>(bytes, 4);
  const auto method = FieldAt<std::uint16_t>(bytes, 6);
  if (version < 1 || version > 3 || method > 1) {
    return Refusal(Code::kBadBinary,
                   absl::StrCat("a compressed bundle has version ", version, " and method ", method,
                                ", which we do not know"),
                   "Use a newer isa-probe");
  }
  const std::size_t header = version == 1 ? 20 : version == 2 ? 24 : 32;
  // Version 1 does not tell its size, so it ends where the next one starts.
  std::uint64_t total =
      version == 2 ? FieldAt<std::uint32_t>(bytes, 8) : FieldAt<std::uint64_t>(bytes, 8);
  if (version == 1) total = std::min(bytes.size(), bytes.find(bytes.substr(0, 8), header));
  const std::uint64_t raw = version == 3 ? FieldAt<std::uint64_t>(bytes, 16)
                                         : FieldAt<std::uint32_t>(bytes, version == 1 ? 8 : 12);
  if (total < header || total > bytes.size()) {
    return Damaged("a compressed bundle is cut short: it claims ", total, " bytes, and ",
                   bytes.size(), " are left");
  }
  ISAPROBE_ASSIGN_OR_RETURN(const std::string start,
                            decompress(method == 0 ? Compression::kZlib : Compression::kZstd,
                                       bytes.substr(header, total - header), kBundleStartBytes));
  bytes.remove_prefix(total);
  std::uint64_t size = 0;
  return ReadTable(start, raw, version, size);
}

}  // namespace

bool StartsAsBundle(absl::string_view bytes) {
  // Text may start with the short magic too, but has no NUL.
  return absl::StartsWith(bytes, kBundleStart) ||
         (absl::StartsWith(bytes, kCompressedBundleStart) && FieldAt<std::uint8_t>(bytes, 5) == 0);
}

absl::StatusOr<Container> TakeBundle(absl::string_view& bytes, Decompress decompress) {
  if (absl::StartsWith(bytes, kCompressedBundleStart)) return TakeCompressed(bytes, decompress);
  std::uint64_t size = 0;
  ISAPROBE_ASSIGN_OR_RETURN(Container container,
                            ReadTable(bytes, bytes.size(), /*compression=*/0, size));
  bytes.remove_prefix(size);
  return container;
}

Image ReadCodeObjectHeader(absl::string_view elf) {
  const CodeObject object = *CodeObjectOf(
      {kAmdgpuMachine, FieldAt<std::uint8_t>(elf, 8), FieldAt<std::uint32_t>(elf, 48)});
  constexpr std::uint16_t kRelocatable = 1;  // ET_REL
  Image image{Image::Kind::kHsaco, {}, object.target, {object.version}};
  image.is_unlinked = FieldAt<std::uint16_t>(elf, 16) == kRelocatable;
  return image;
}

}  // namespace isaprobe::internal
