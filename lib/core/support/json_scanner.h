// Finds where a JSON object ends, and how deep it nests, without parsing it.

#ifndef ISAPROBE_LIB_CORE_SUPPORT_JSON_SCANNER_H_
#define ISAPROBE_LIB_CORE_SUPPORT_JSON_SCANNER_H_

#include <cstddef>

#include "absl/strings/string_view.h"

namespace isaprobe::internal {

inline constexpr std::size_t kMaxJsonBytes = std::size_t{4} << 20;
inline constexpr int kMaxJsonDepth = 32;
// LLVM's parser takes 4 KB for each object, however small.
inline constexpr std::size_t kMaxJsonObjects = 65536;

class JsonScanner {
 public:
  // Takes the next piece of text, the first of which starts with '{'. Returns
  // how much of it belongs to the object.
  std::size_t Scan(absl::string_view text) {
    for (std::size_t i = 0; i < text.size(); ++i) {
      const char c = text[i];
      if (in_string_) {
        in_string_ = escaped_ || c != '"';
        escaped_ = !escaped_ && c == '\\';
      } else if (c == '"') {
        in_string_ = true;
      } else if (c == '{' || c == '[') {
        if (c == '{') ++objects_;
        if (++depth_ > kMaxJsonDepth) return i;
      } else if ((c == '}' || c == ']') && --depth_ == 0) {
        return i + 1;
      }
    }
    return text.size();
  }

  bool open() const { return depth_ > 0; }
  bool too_deep() const { return depth_ > kMaxJsonDepth; }
  std::size_t objects() const { return objects_; }

 private:
  std::size_t objects_ = 0;
  int depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SUPPORT_JSON_SCANNER_H_
