// Other people's bytes, as text that is safe to show and to store.

#ifndef ISAPROBE_LIB_CORE_SUPPORT_UNICODE_H_
#define ISAPROBE_LIB_CORE_SUPPORT_UNICODE_H_

#include <string>

#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"

namespace isaprobe::internal {

// `text` with control characters and invalid UTF-8 written as \xNN, so that it
// is safe on a terminal. Newlines stay.
std::string Printable(absl::string_view text);

// A path need not be UTF-8, but a JSON string must. Each stray byte B travels as
// the private-use character U+10FF00 + B; valid text is unchanged.
std::string EncodeBytes(absl::string_view bytes);
std::string DecodeBytes(absl::string_view text);

// Someone else's text for use inside a message: printable, cut if long, and in
// single quotes.
std::string Quoted(absl::string_view text);

inline absl::string_view WithoutBom(absl::string_view text) {
  return absl::StripPrefix(text, "\xEF\xBB\xBF");
}

// Whether text that starts with an ASCII character or a BOM is UTF-16.
bool IsUtf16(absl::string_view bytes);

// From UTF-8 or UTF-16 of either byte order, without the BOM. UTF-16 that is
// not valid is left as it is.
std::string ToUtf8(absl::string_view bytes);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SUPPORT_UNICODE_H_
