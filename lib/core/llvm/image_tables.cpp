#include "lib/core/llvm/image_tables.h"

#include <algorithm>
#include <bitset>
#include <cstddef>
#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "llvm/Support/Endian.h"

namespace isaprobe::internal {
namespace {

namespace endian = llvm::support::endian;

constexpr std::size_t kWord = 8;
// A bit set has 3 words in LLVM 14, and has grown since.
constexpr std::size_t kFewestSetWords = 3;
constexpr std::size_t kMostSetWords = 16;
constexpr std::size_t kMostFeatures = 64 * kMostSetWords;
// Every GPU table has more rows than this, and chance makes no such run.
constexpr std::size_t kFewestRows = 12;
constexpr std::size_t kMostCandidates = 64;

// The shapes of SubtargetFeatureKV and SubtargetSubTypeKV in llvm/MC/MCSubtargetInfo.h.
struct RowLayout {
  TableKind kind;
  // From LLVM 23 a row holds its key's distance from itself; before, a pointer to it.
  bool relative;
  std::size_t bit_offset;  // For features only.
  std::size_t sets_offset;
  std::size_t trailing_bytes;
};
constexpr RowLayout kRowLayouts[] = {
    {TableKind::kFeatures, true, 4, 8, 0},
    {TableKind::kProcessors, true, 0, 8, 0},
    {TableKind::kFeatures, false, 16, 24, 0},
    {TableKind::kProcessors, false, 0, 8, 8},
};

bool IsKeyCharacter(char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.'; }

// One guess at how a section holds a table.
class TableGuess {
 public:
  TableGuess(const ElfImage& image, const ImageSection& section, const RowLayout& layout,
             std::size_t set_words)
      : image_(image),
        section_(section),
        layout_(layout),
        set_bytes_(kWord * set_words),
        row_bytes_(layout.sets_offset + layout.trailing_bytes +
                   set_bytes_ * (layout.kind == TableKind::kProcessors ? 2 : 1)) {}

  // The sorted run of rows around the one at `offset`.
  SubtargetTable Around(std::size_t offset) const {
    std::optional<SubtargetRow> row = RowAt(offset);
    for (std::size_t count = 0; row && count < kMostFeatures; ++count) {
      const std::optional<SubtargetRow> before = RowAt(offset - row_bytes_);
      if (!before || before->key >= row->key) break;
      row = before;
      offset -= row_bytes_;
    }
    SubtargetTable table;
    while (row && table.size() < kMostFeatures && (table.empty() || table.back().key < row->key)) {
      table.push_back(*row);
      offset += row_bytes_;
      row = RowAt(offset);
    }
    return table;
  }

 private:
  std::optional<SubtargetRow> RowAt(std::size_t offset) const {
    constexpr std::size_t kLongestKey = 128;
    const absl::string_view bytes = absl::ClippedSubstr(section_.bytes, offset, row_bytes_);
    if (bytes.size() != row_bytes_) return std::nullopt;
    const absl::string_view text =
        image_
            .ConstantsAt(layout_.relative
                             ? section_.address + offset + endian::read16le(bytes.data())
                             : endian::read64le(bytes.data()))
            .substr(0, kLongestKey);
    SubtargetRow row;
    row.key = text.substr(0, text.find('\0'));
    if (row.key.size() < 2 || row.key == text || !absl::c_all_of(row.key, IsKeyCharacter)) {
      return std::nullopt;
    }
    row.implies = bytes.substr(layout_.sets_offset, set_bytes_);
    if (layout_.kind == TableKind::kProcessors) {
      row.tunes = bytes.substr(layout_.sets_offset + set_bytes_, set_bytes_);
    } else {
      row.bit = endian::read32le(bytes.data() + layout_.bit_offset);
      if (row.bit >= 8 * set_bytes_) return std::nullopt;
    }
    return row;
  }

  const ElfImage& image_;
  const ImageSection& section_;
  const RowLayout& layout_;
  std::size_t set_bytes_;
  std::size_t row_bytes_;
};

// The offsets in `section` of what may be rows with the key at `address`.
std::vector<std::size_t> RowsWithKey(const ImageSection& section, const RowLayout& layout,
                                     std::uint64_t address) {
  constexpr std::uint64_t kFarthestKey = 0xFFFF;
  std::size_t offset = 0;
  std::size_t end = section.bytes.size();
  if (layout.relative) {
    if (address - section.address >= end) return {};
    end = address - section.address;
    offset = (end - std::min(end, kFarthestKey)) / kWord * kWord;
  }
  std::vector<std::size_t> offsets;
  for (; offset + kWord <= end && offsets.size() < kMostCandidates; offset += kWord) {
    const char* row = section.bytes.data() + offset;
    if (layout.relative ? endian::read16le(row) == end - offset
                        : endian::read64le(row) == address) {
      offsets.push_back(offset);
    }
  }
  return offsets;
}

// Features are numbered from 0, and only the odd nameless one has no row. A
// table read in part leaves wide gaps.
bool HasEveryBit(const SubtargetTable& features) {
  constexpr std::size_t kMostNameless = 4;
  std::bitset<kMostFeatures> bits;
  for (const SubtargetRow& row : features) {
    if (row.bit < features.size() + kMostNameless) bits.set(row.bit);
  }
  return bits.count() == features.size();
}

// Other sorted lists of processors exist, whose rows hold pointers where these have bit sets.
bool HasOnlyBitSets(const ElfImage& image, const SubtargetTable& processors) {
  return !absl::c_all_of(processors, [&](const SubtargetRow& row) {
    for (std::size_t at = 0; at < row.tunes.size(); at += kWord) {
      if (!image.ConstantsAt(endian::read64le(row.tunes.data() + at)).empty()) return true;
    }
    return false;
  });
}

// A multiple of the true width also gives a sorted run, but a shorter one.
void KeepLongest(const ElfImage& image, const ImageSection& section, const RowLayout& layout,
                 std::size_t offset, SubtargetTable& best) {
  for (std::size_t words = kFewestSetWords; words <= kMostSetWords; ++words) {
    SubtargetTable table = TableGuess(image, section, layout, words).Around(offset);
    if (table.size() >= kFewestRows && table.size() > best.size() &&
        (layout.kind == TableKind::kFeatures ? HasEveryBit(table) : HasOnlyBitSets(image, table))) {
      best = std::move(table);
    }
  }
}

void AddBits(absl::string_view set, std::bitset<kMostFeatures>& bits) {
  for (std::size_t at = 0; at < set.size(); at += kWord) {
    if (const std::uint64_t word = endian::read64le(set.data() + at)) {
      bits |= std::bitset<kMostFeatures>(word) << 8 * at;
    }
  }
}

}  // namespace

SubtargetTable ReadSubtargetTable(const ElfImage& image, TableKind kind,
                                  const std::vector<std::uint64_t>& key_addresses) {
  SubtargetTable best;
  for (const RowLayout& layout : kRowLayouts) {
    if (layout.kind != kind || !best.empty()) continue;
    for (const ImageSection& section :
         layout.relative ? image.constants : std::vector{image.relocated}) {
      for (const std::uint64_t address : key_addresses) {
        for (const std::size_t offset : RowsWithKey(section, layout, address)) {
          KeepLongest(image, section, layout, offset, best);
        }
      }
    }
  }
  return best;
}

std::vector<absl::string_view> ImpliedFeatures(const SubtargetRow& processor,
                                               const SubtargetTable& features) {
  std::bitset<kMostFeatures> wanted;
  std::bitset<kMostFeatures> followed;
  AddBits(processor.implies, wanted);
  AddBits(processor.tunes, wanted);
  for (bool grew = true; grew;) {
    grew = false;
    for (const SubtargetRow& feature : features) {
      if (!wanted[feature.bit] || followed[feature.bit]) continue;
      followed.set(feature.bit);
      AddBits(feature.implies, wanted);
      grew = true;
    }
  }
  std::vector<absl::string_view> names;
  for (const SubtargetRow& feature : features) {
    if (wanted[feature.bit]) names.push_back(feature.key);
  }
  return names;
}

}  // namespace isaprobe::internal
