#include "lib/core/support/json_reader.h"

#include <cmath>
#include <functional>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "lib/core/support/json_scanner.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/JSON.h"

namespace isaprobe::internal {

namespace {

using llvm::json::Value;

absl::string_view View(llvm::StringRef text) { return {text.data(), text.size()}; }

// LLVM's parser puts an escaped surrogate pair in the wrong plane if its plane is an even one,
// as that of EncodeBytes() is. Written as UTF-8, the character passes through unchanged.
std::string WithoutEscapedPairs(llvm::StringRef json) {
  std::string plain;
  for (std::size_t at = json.find('\\'); at != llvm::StringRef::npos; at = json.find('\\')) {
    plain += json.take_front(at);
    json = json.drop_front(at);
    llvm::UTF16 pair[2] = {};
    std::string character;
    const bool is_pair =
        json.size() >= 12 && json.starts_with("\\u") && json.substr(6, 2) == "\\u" &&
        !json.substr(2, 4).getAsInteger(16, pair[0]) && (pair[0] & 0xFC00U) == 0xD800 &&
        !json.substr(8, 4).getAsInteger(16, pair[1]) &&
        llvm::convertUTF16ToUTF8String(pair, character);
    plain += is_pair ? llvm::StringRef(character) : json.take_front(2);
    json = json.substr(is_pair ? 12 : 2);
  }
  return plain += json;
}

Json CopyOf(const Value& value) {
  if (const llvm::json::Array* list = value.getAsArray()) return Json::ListOf(*list, CopyOf);
  if (const llvm::json::Object* object = value.getAsObject()) {
    std::map<std::string, Json> members;
    for (const auto& member : *object) {
      members[DecodeBytes(View(member.first))] = CopyOf(member.second);
    }
    return members;
  }
  if (const std::optional<llvm::StringRef> text = value.getAsString()) {
    return DecodeBytes(View(*text));
  }
  return value.getAsInteger() ? Json(value.getAsInteger()) : Json(value.getAsBoolean());
}

}  // namespace

struct JsonReader::Document {
  Value root = nullptr;
  std::string problem;
};

JsonReader::JsonReader(std::shared_ptr<Document> document, const llvm::json::Object* node,
                       std::string path)
    : document_(std::move(document)), node_(node), path_(std::move(path)) {}

JsonReader JsonReader::Parse(absl::string_view bytes, std::size_t limit) {
  const auto document = std::make_shared<Document>();
  const auto fail = [&](const auto&... why) {
    document->problem = absl::StrCat(why...);
    return JsonReader(document, nullptr, "");
  };
  if (bytes.size() > limit) {
    return fail("it is larger than the limit of ", limit, " bytes");
  }
  const std::string utf8 = ToUtf8(bytes);
  const absl::string_view text = absl::StripAsciiWhitespace(utf8);
  if (text.empty()) return fail("it is empty");
  if (text[0] != '{') return fail("it is not a JSON object");
  JsonScanner scanner;
  const std::size_t length = scanner.Scan(text);
  if (scanner.too_deep()) {
    return fail("it nests deeper than the limit of ", kMaxJsonDepth, " levels");
  }
  if (scanner.open()) return fail("it is cut short");
  if (length < text.size()) return fail("more text follows its JSON object");
  if (scanner.objects() > kMaxJsonObjects) {
    return fail("it has more than the limit of ", kMaxJsonObjects, " objects");
  }
  llvm::Expected<Value> root = llvm::json::parse(WithoutEscapedPairs({text.data(), text.size()}));
  if (!root) return fail("it is not valid JSON: ", llvm::toString(root.takeError()));
  document->root = std::move(*root);
  return {document, document->root.getAsObject(), ""};
}

const std::string& JsonReader::problem() const { return document_->problem; }

void JsonReader::Reject(absl::string_view key, absl::string_view why) const {
  if (document_->problem.empty()) {
    document_->problem = absl::StrCat(Quoted(absl::StrCat(path_, key)), " ", why);
  }
}

void JsonReader::RejectKeysOtherThan(absl::string_view words) const {
  const std::vector<std::string> known = SplitList(words);
  for (const std::string& key : Without(Keys(), known)) {
    Reject(key, absl::StrCat("is not one of ", absl::StrJoin(known, ", ")));
  }
}

const Value* JsonReader::Field(absl::string_view key) const {
  const Value* field = node_ != nullptr ? node_->get({key.data(), key.size()}) : nullptr;
  return field != nullptr && field->kind() != Value::Null ? field : nullptr;
}

template <typename Get>
auto JsonReader::Typed(absl::string_view key, const char* kind, Get get) const {
  const Value* field = Field(key);
  const auto value = field != nullptr ? get(*field) : decltype(get(*field)){};
  if (field != nullptr && !value) Reject(key, absl::StrCat("must be ", kind));
  return value;
}

std::string JsonReader::Text(absl::string_view key, absl::string_view otherwise) const {
  const std::optional<llvm::StringRef> text =
      Typed(key, "a string", std::mem_fn(&Value::getAsString));
  return text ? DecodeBytes(View(*text)) : std::string(otherwise);
}

std::string JsonReader::Keyword(const char* key, absl::string_view otherwise) const {
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace(Text(key, otherwise)));
}

bool JsonReader::Flag(const char* key, bool otherwise) const {
  return Typed(key, "true or false", std::mem_fn(&Value::getAsBoolean)).value_or(otherwise);
}

std::int64_t JsonReader::Number(const char* key, std::int64_t otherwise, std::int64_t min,
                                std::int64_t max) const {
  const std::optional<double> number = Typed(key, "a number", std::mem_fn(&Value::getAsNumber));
  if (!number) return otherwise;
  // Tools that rewrite JSON may turn 8 into 8.0.
  const double value = *number;
  if (value >= static_cast<double>(min) && value <= static_cast<double>(max) &&
      value == std::floor(value)) {
    return static_cast<std::int64_t>(value);
  }
  Reject(key, absl::StrCat("must be a whole number from ", min, " to ", max));
  return otherwise;
}

std::optional<Version> JsonReader::VersionIn(const char* key) const {
  if (!Has(key)) return std::nullopt;
  const std::optional<Version> version = ParseVersion(Text(key));
  if (version && version->major < 1000 && version->minor < 1000) return version;
  Reject(key, "must be a version such as \"12.8\"");
  return std::nullopt;
}

Version JsonReader::RequiredVersion(const char* key) const {
  if (!Has(key)) Reject(key, "is missing");
  return VersionIn(key).value_or(Version{});
}

std::vector<std::string> JsonReader::Texts(const char* key) const {
  std::vector<std::string> texts;
  const llvm::json::Array* list =
      Typed(key, "a list", [](const Value& v) { return v.getAsArray(); });
  if (list == nullptr) return texts;
  for (const Value& item : *list) {
    if (const std::optional<llvm::StringRef> text = item.getAsString()) {
      texts.push_back(DecodeBytes(View(*text)));
    } else {
      Reject(key, "must hold only strings");
    }
  }
  return texts;
}

std::vector<std::string> JsonReader::Keys() const {
  std::vector<std::string> keys;
  if (node_ == nullptr) return keys;
  for (const auto& [key, value] : *node_) keys.push_back(key.str());
  absl::c_sort(keys);
  return keys;
}

std::map<std::string, std::string> JsonReader::TextMap(const char* key) const {
  std::map<std::string, std::string> texts;
  const JsonReader object = Object(key);
  for (const std::string& name : object.Keys()) texts.emplace(DecodeBytes(name), object.Text(name));
  return texts;
}

std::vector<int> JsonReader::Numbers(const char* key) const {
  std::vector<int> numbers;
  const llvm::json::Array* list =
      Typed(key, "a list", [](const Value& v) { return v.getAsArray(); });
  if (list == nullptr) return numbers;
  for (const Value& item : *list) {
    const std::optional<std::int64_t> number = item.getAsInteger();
    if (!number || *number != static_cast<int>(*number)) {
      Reject(key, "must hold only whole numbers");
    }
    numbers.push_back(static_cast<int>(number.value_or(0)));
  }
  return numbers;
}

JsonReader JsonReader::Object(const char* key) const {
  return {document_, Typed(key, "an object", [](const Value& v) { return v.getAsObject(); }),
          absl::StrCat(path_, key, ".")};
}

std::vector<JsonReader> JsonReader::Objects(const char* key) const {
  constexpr std::size_t kMaxItems = 4096;
  std::vector<JsonReader> objects;
  const llvm::json::Array* list =
      Typed(key, "a list", [](const Value& v) { return v.getAsArray(); });
  if (list == nullptr) return objects;
  if (list->size() > kMaxItems ||
      !absl::c_all_of(*list, [](const Value& item) { return item.kind() == Value::Object; })) {
    Reject(key, absl::StrCat("must hold only objects, and at most ", kMaxItems));
    return objects;
  }
  for (const Value& item : *list) {
    objects.push_back(
        {document_, item.getAsObject(), absl::StrCat(path_, key, ".", objects.size(), ".")});
  }
  return objects;
}

Json JsonReader::Copy(const char* key) const {
  const Value* field = Field(key);
  return field != nullptr ? CopyOf(*field) : Json();
}

std::optional<std::string> JsonReader::Lookup(absl::string_view path) const {
  const Value* node = &document_->root;
  std::string step;
  for (const std::string& word : SplitOn(path, ".")) {
    // A key may hold dots itself, as "amdgpu.xnack" does.
    absl::StrAppend(&step, step.empty() ? "" : ".", word);
    const std::optional<int> index = ParseNumber(step);
    const llvm::json::Array* list = node->getAsArray();
    const llvm::json::Object* object = node->getAsObject();
    if (list != nullptr && index && static_cast<std::size_t>(*index) < list->size()) {
      node = &(*list)[*index];
    } else if (object != nullptr && object->get(step) != nullptr) {
      node = object->get(step);
    } else {
      continue;
    }
    step.clear();
  }
  if (!step.empty() || node->kind() == Value::Null) return std::nullopt;
  if (const std::optional<llvm::StringRef> text = node->getAsString()) {
    return DecodeBytes(View(*text));
  }
  std::string json;
  llvm::raw_string_ostream(json) << *node;
  return json;
}

}  // namespace isaprobe::internal
