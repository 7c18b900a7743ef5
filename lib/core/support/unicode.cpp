#include "lib/core/support/unicode.h"

#include <algorithm>
#include <cstddef>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/ConvertUTF.h"

namespace isaprobe::internal {
namespace {

// The length of the valid UTF-8 character that starts `text`, or 0.
std::size_t Utf8Length(absl::string_view text) {
  const auto* start = reinterpret_cast<const llvm::UTF8*>(text.data());
  if (text.empty() || llvm::isLegalUTF8Sequence(start, start + text.size()) == 0) return 0;
  return llvm::getNumBytesForUTF8(*start);
}

// Whether `text` starts with one of U+10FF80 to U+10FFFF.
bool IsByteCarrier(absl::string_view text) {
  return Utf8Length(text) == 4 && text[0] == '\xF4' && text[1] == '\x8F' &&
         (text[2] == '\xBE' || text[2] == '\xBF');
}

}  // namespace

std::string Printable(absl::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text[0]);
    std::size_t length = Utf8Length(text);
    const bool c0 = absl::ascii_iscntrl(lead) && lead != '\n';
    const bool c1 = length == 2 && lead == 0xC2 && static_cast<unsigned char>(text[1]) < 0xA0;
    if (length == 0 || c0 || c1) {
      absl::StrAppend(&result, "\\x", absl::Hex(lead, absl::kZeroPad2));
      length = 1;
    } else {
      result.append(text.data(), length);
    }
    text.remove_prefix(length);
  }
  return result;
}

std::string EncodeBytes(absl::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    // The carrier characters are themselves carried, so that decoding is exact.
    const std::size_t length = IsByteCarrier(bytes) ? 0 : Utf8Length(bytes);
    if (length == 0) {
      const auto byte = static_cast<unsigned char>(bytes[0]);
      text += {'\xF4', '\x8F', static_cast<char>(0xBCU | byte >> 6U),
               static_cast<char>(0x80U | (byte & 0x3FU))};
    }
    text.append(bytes.data(), length);
    bytes.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text;
}

std::string DecodeBytes(absl::string_view text) {
  if (text.find('\xF4') == absl::string_view::npos) return std::string(text);
  std::string bytes;
  while (!text.empty()) {
    const bool carried = IsByteCarrier(text);
    bytes.push_back(carried ? static_cast<char>((text[2] & 3) << 6 | (text[3] & 0x3F)) : text[0]);
    text.remove_prefix(carried ? 4 : 1);
  }
  return bytes;
}

std::string Quoted(absl::string_view text) {
  constexpr std::size_t kLimit = 200;
  return absl::StrCat("'", Printable(text.substr(0, kLimit)), text.size() > kLimit ? "...'" : "'");
}

bool IsUtf16(absl::string_view bytes) {
  return bytes.size() >= 2 &&
         (absl::StartsWith(bytes, "\xFF\xFE") || absl::StartsWith(bytes, "\xFE\xFF") ||
          (bytes[0] == 0) != (bytes[1] == 0));
}

std::string ToUtf8(absl::string_view bytes) {
  if (!IsUtf16(bytes)) return std::string(WithoutBom(bytes));
  // LLVM takes the byte order from a mark, and the text may have none of its own.
  const bool big_endian = bytes[0] == 0 || bytes[0] == '\xFE';
  std::string text;
  // A piece at a time, since LLVM sets aside several times the size of what it is given.
  for (absl::string_view rest = bytes.substr(0, bytes.size() / 2 * 2); !rest.empty();) {
    std::size_t size = std::min<std::size_t>(rest.size(), 65536);
    const bool splits_pair =
        (static_cast<unsigned char>(rest[size - (big_endian ? 2 : 1)]) & 0xFCU) == 0xD8;
    if (splits_pair && size < rest.size()) size += 2;
    const std::string marked =
        absl::StrCat(big_endian ? "\xFE\xFF" : "\xFF\xFE", rest.substr(0, size));
    std::string piece;
    if (!llvm::convertUTF16ToUTF8String(llvm::ArrayRef(marked.data(), marked.size()), piece)) {
      return std::string(bytes);
    }
    absl::StrAppend(&text, text.empty() ? WithoutBom(piece) : absl::string_view(piece));
    rest.remove_prefix(size);
  }
  return text;
}

}  // namespace isaprobe::internal
