#include "lib/core/support/json.h"

#include <cstddef>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "lib/core/support/unicode.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/JSON.h"

namespace isaprobe::internal {
namespace {

// LLVM writes UTF-8, which a terminal or a launcher may mangle.
std::string AsAscii(const std::string& json) {
  const auto is_plain = [](char c) { return static_cast<unsigned char>(c) < 0x7F; };
  if (absl::c_all_of(json, is_plain)) return json;
  llvm::SmallVector<llvm::UTF16, 0> units;
  llvm::convertUTF8ToUTF16String(json, units);
  std::string ascii;
  for (const llvm::UTF16 unit : units) {
    if (unit < 0x7F) {
      ascii.push_back(static_cast<char>(unit));
    } else {
      absl::StrAppend(&ascii, "\\u", absl::Hex(unit, absl::kZeroPad4));
    }
  }
  return ascii;
}

}  // namespace

Json::Json(std::initializer_list<Member> members) : kind_(Kind::kObject) {
  for (const Member& member : members) Add(member.key, member.value);
}

Json& Json::Add(std::string key, Json value) {
  keys_.push_back(std::move(key));
  items_.push_back(std::move(value));
  return *this;
}

Json& Json::AddAll(Json object) {
  for (std::size_t i = 0; i < object.keys_.size(); ++i) {
    Add(std::move(object.keys_[i]), std::move(object.items_[i]));
  }
  return *this;
}

Json Json::Sparse() const {
  Json kept = Object();
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    const Json& item = items_[i];
    if (item.kind_ == Kind::kNumber || item.number_ != 0 || !item.text_.empty() ||
        !item.items_.empty()) {
      kept.Add(keys_[i], item);
    }
  }
  return kept;
}

template <typename Stream>
void Json::WriteTo(Stream& stream) const {
  switch (kind_) {
    case Kind::kNull:
      return stream.value(nullptr);
    case Kind::kFlag:
      return stream.value(number_ != 0);
    case Kind::kNumber:
      return stream.value(number_);
    case Kind::kText:
      return stream.value(EncodeBytes(text_));
    case Kind::kList:
      return stream.array([&] {
        for (const Json& item : items_) item.WriteTo(stream);
      });
    case Kind::kObject:
      return stream.object([&] {
        for (std::size_t i = 0; i < keys_.size(); ++i) {
          stream.attributeBegin(EncodeBytes(keys_[i]));
          items_[i].WriteTo(stream);
          stream.attributeEnd();
        }
      });
  }
}

std::string Json::Dump(bool pretty) const {
  std::string text;
  llvm::raw_string_ostream out(text);
  llvm::json::OStream stream(out, pretty ? 2 : 0);
  WriteTo(stream);
  return AsAscii(text);
}

}  // namespace isaprobe::internal
