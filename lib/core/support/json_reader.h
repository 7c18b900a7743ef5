// Typed, bounded reading of JSON that someone else wrote.

#ifndef ISAPROBE_LIB_CORE_SUPPORT_JSON_READER_H_
#define ISAPROBE_LIB_CORE_SUPPORT_JSON_READER_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "isaprobe/version.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/json.h"
#include "lib/core/support/json_scanner.h"

namespace llvm::json {
class Object;
class Value;
}  // namespace llvm::json

namespace isaprobe::internal {

// A JSON object. A missing or null field reads as its default. A field of the
// wrong kind does too, and the first such is kept as the document's problem(),
// so a reader checks once, at the end.
class JsonReader {
 public:
  static JsonReader Parse(absl::string_view bytes, std::size_t limit = kMaxJsonBytes);

  // Empty if all is well.
  const std::string& problem() const;
  void Reject(absl::string_view key, absl::string_view why) const;
  // For input where a misspelt key must not pass unnoticed.
  void RejectKeysOtherThan(absl::string_view words) const;

  bool Has(const char* key) const { return Field(key) != nullptr; }
  std::string Text(absl::string_view key, absl::string_view otherwise = "") const;
  // A name from a fixed set, whatever its case or surrounding space.
  std::string Keyword(const char* key, absl::string_view otherwise = "") const;
  bool Flag(const char* key, bool otherwise = false) const;
  std::int64_t Number(const char* key, std::int64_t otherwise, std::int64_t min,
                      std::int64_t max) const;
  std::optional<Version> VersionIn(const char* key) const;
  Version RequiredVersion(const char* key) const;
  std::vector<std::string> Texts(const char* key) const;
  std::vector<int> Numbers(const char* key) const;
  std::vector<std::string> Keys() const;  // Sorted.
  std::map<std::string, std::string> TextMap(const char* key) const;
  // The field as it is, to be written again. An object's members come sorted.
  Json Copy(const char* key) const;
  JsonReader Object(const char* key) const;
  std::vector<JsonReader> Objects(const char* key) const;

  template <typename Enum, std::size_t N>
  Enum Choice(const char* key, const char* const (&names)[N], Enum otherwise) const {
    if (!Has(key)) return otherwise;
    const std::optional<Enum> value = ValueNamed<Enum>(Keyword(key), names);
    if (!value) Reject(key, absl::StrCat("must be one of ", absl::StrJoin(names, names + N, ", ")));
    return value.value_or(otherwise);
  }

  // The value at a path from the root, such as "llvm.cpu" or "bitcode.0": a string as itself,
  // anything else as JSON. Nothing if it is missing or null.
  std::optional<std::string> Lookup(absl::string_view path) const;

 private:
  struct Document;
  JsonReader(std::shared_ptr<Document> document, const llvm::json::Object* node, std::string path);
  const llvm::json::Value* Field(absl::string_view key) const;
  // What `get` makes of the field, which is nothing if it is not of that kind.
  template <typename Get>
  auto Typed(absl::string_view key, const char* kind, Get get) const;

  std::shared_ptr<Document> document_;
  const llvm::json::Object* node_;  // Null for a missing object.
  std::string path_;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SUPPORT_JSON_READER_H_
