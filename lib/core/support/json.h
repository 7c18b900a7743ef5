// JSON to be written. LLVM's own values would not keep the order of an object's members.

#ifndef ISAPROBE_LIB_CORE_SUPPORT_JSON_H_
#define ISAPROBE_LIB_CORE_SUPPORT_JSON_H_

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "isaprobe/version.h"

namespace isaprobe::internal {

class Json {
 public:
  struct Member;

  // NOLINTBEGIN(google-explicit-constructor): these make literals possible.
  Json() = default;  // null
  Json(bool value) : kind_(Kind::kFlag), number_(value ? 1 : 0) {}
  template <typename Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  Json(Integer value) : kind_(Kind::kNumber), number_(static_cast<std::int64_t>(value)) {}
  Json(std::string text) : kind_(Kind::kText), text_(std::move(text)) {}
  Json(const char* text) : Json(std::string(text)) {}
  Json(Version version) : Json(version.ToString()) {}
  Json(std::initializer_list<Member> members);
  template <typename T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}
  template <typename T>
  Json(const std::vector<T>& items) : kind_(Kind::kList), items_(items.begin(), items.end()) {}
  template <typename T>
  Json(const std::map<std::string, T>& members) : kind_(Kind::kObject) {
    for (const auto& [key, value] : members) Add(key, value);
  }
  // NOLINTEND(google-explicit-constructor)

  static Json Object() { return std::map<std::string, Json>(); }
  // A list of what `make` gives for each of `items`.
  template <typename Items, typename Make>
  static Json ListOf(const Items& items, Make make) {
    std::vector<Json> list;
    for (const auto& item : items) list.emplace_back(make(item));
    Json json;
    json.kind_ = Kind::kList;
    json.items_ = std::move(list);
    return json;
  }
  static Json TextOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

  // These append to an object, which must not have the keys yet.
  Json& Add(std::string key, Json value);
  Json& AddAll(Json object);

  // The object without its members that are null, false or empty.
  Json Sparse() const;

  // ASCII only, on one line unless `pretty`. Strings pass through EncodeBytes().
  std::string Dump(bool pretty = false) const;

 private:
  enum class Kind { kNull, kFlag, kNumber, kText, kList, kObject };

  template <typename Stream>
  void WriteTo(Stream& stream) const;

  Kind kind_ = Kind::kNull;
  std::int64_t number_ = 0;
  std::string text_;
  std::vector<Json> items_;
  std::vector<std::string> keys_;  // For an object, one for each item.
};

struct Json::Member {
  std::string key;
  Json value;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SUPPORT_JSON_H_
