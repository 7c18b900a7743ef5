#include "lib/doctor/read/python/source.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"

namespace isaprobe::internal {
namespace {

using Runs = Statement::Runs;

constexpr absl::string_view kLoaderCalls[] = {"CDLL",          "PyDLL",  "LoadLibrary",
                                              "load_library",  "dlopen", "load_nvidia_dynamic_lib",
                                              "setdlopenflags"};

bool IsInName(char c) { return absl::ascii_isalnum(c) || c == '_'; }

bool Has(absl::string_view text, absl::string_view part) {
  return std::search(text.begin(), text.end(),
                     std::boyer_moore_horspool_searcher(part.begin(), part.end())) != text.end();
}

bool HasAny(absl::string_view text, std::initializer_list<absl::string_view> parts) {
  return absl::c_any_of(parts,
                        [&](absl::string_view part) { return absl::StrContains(text, part); });
}

absl::string_view FirstWord(absl::string_view code) {
  return code.substr(0, absl::c_find_if_not(code, IsInName) - code.begin());
}

// Cuts a file into simple statements, each on one line, without comments or long strings.
class Splitter {
 public:
  explicit Splitter(absl::string_view text) : text_(text) {}

  struct Piece {
    std::size_t indent = 0;
    std::string code;
    bool opens_block = false;
    std::vector<absl::string_view> strings;
  };

  bool Next(Piece& piece) {
    piece.code.clear();
    piece.strings.clear();
    piece.opens_block = false;
    int depth = 0;
    while (at_ < text_.size()) {
      if (is_line_start_) SkipIndent();
      if (at_ >= text_.size()) break;
      if (piece.code.empty()) piece.indent = indent_;
      const char c = text_[at_++];
      if (c == '#') {
        at_ = std::min(text_.size(), text_.find('\n', at_));
      } else if (c == '"' || c == '\'') {
        TakeString(c, &piece);
      } else if (c == '\\') {
        at_ = std::min(text_.size() - 1, text_.find('\n', at_)) + 1;
      } else if (depth == 0 && (c == '\n' || c == ';' || (c == ':' && IsHeader(piece.code)))) {
        is_line_start_ = c == '\n';
        piece.opens_block = c == ':';
        // What follows a colon on its own line is inside the block.
        if (piece.opens_block) ++indent_;
        if (!piece.code.empty()) return true;
      } else if (!absl::ascii_isspace(c)) {
        depth += static_cast<int>(c == '(' || c == '[' || c == '{');
        depth -= static_cast<int>(depth > 0 && (c == ')' || c == ']' || c == '}'));
        piece.code += c;
      } else if (!piece.code.empty() && piece.code.back() != ' ') {
        piece.code += ' ';
      }
    }
    return !piece.code.empty();
  }

  // Passes over the rest of the block whose header has this indent.
  void SkipBlock(std::size_t indent) {
    for (int depth = 0; at_ < text_.size();) {
      if (is_line_start_) {
        SkipIndent();
        if (indent_ <= indent && at_ < text_.size() && !absl::StrContains("\r\n#", text_[at_])) {
          return;
        }
        continue;
      }
      const char c = text_[at_++];
      if (c >= 'a' && c <= 'z') continue;
      if (c == '#') at_ = std::min(text_.size(), text_.find('\n', at_));
      if (c == '\\') at_ = std::min(text_.size() - 1, text_.find('\n', at_)) + 1;
      if (c == '"' || c == '\'') TakeString(c, nullptr);
      depth += static_cast<int>(c == '(' || c == '[' || c == '{');
      depth -= static_cast<int>(depth > 0 && (c == ')' || c == ']' || c == '}'));
      is_line_start_ = c == '\n' && depth == 0;
    }
  }

 private:
  static bool IsHeader(absl::string_view code) {
    constexpr absl::string_view kKeywords[] = {"if",      "elif",  "else",  "try",  "except",
                                               "finally", "for",   "while", "with", "def",
                                               "class",   "async", "match", "case"};
    return Contains(kKeywords, FirstWord(code));
  }

  void SkipIndent() {
    std::size_t end = at_;
    while (end < text_.size() && (text_[end] == ' ' || text_[end] == '\t')) ++end;
    indent_ = end - at_;
    at_ = end;
    is_line_start_ = false;
  }

  void TakeString(char quote, Piece* piece) {
    const std::string triple(3, quote);
    const bool is_long = text_.substr(at_ - 1, 3) == triple;
    const std::size_t start = at_ + (is_long ? 2 : 0);
    std::size_t end = start;
    while (end < text_.size() && (is_long ? text_[end] != quote || text_.substr(end, 3) != triple
                                          : text_[end] != quote && text_[end] != '\n')) {
      end += text_[end] == '\\' ? 2 : 1;
    }
    at_ = std::min(text_.size(), end + (is_long ? 3 : 1));
    if (piece == nullptr) return;
    if (!is_long) piece->strings.push_back(text_.substr(start, end - start));
    piece->code += is_long ? "''" : absl::StrCat("\"", piece->strings.size() - 1, "\"");
  }

  const absl::string_view text_;
  std::size_t at_ = 0;
  std::size_t indent_ = 0;
  bool is_line_start_ = true;
};

// Whether the block after this condition never runs in an import on Linux.
bool NeverHolds(const Splitter::Piece& header) {
  if (HasAny(header.code, {"not ", "!=", " or "})) return false;
  return absl::StrContains(header.code, "TYPE_CHECKING") ||
         absl::c_any_of(header.strings, [](absl::string_view text) {
           return MatchesAny(text, "__main__ win win32 nt Windows darwin Darwin");
         });
}

void AddImports(absl::string_view code, Runs runs, std::vector<Statement>& sink) {
  const auto names_in = [](absl::string_view list) {
    std::vector<std::string> names;
    for (const std::string& item : SplitOn(list, ",()")) {
      if (const std::vector<std::string> words = SplitOn(item, " "); !words.empty()) {
        names.push_back(words[0]);
      }
    }
    return names;
  };
  if (absl::ConsumePrefix(&code, "import")) {
    for (std::string& name : names_in(code)) {
      sink.push_back({Statement::Kind::kImport, runs, std::move(name)});
    }
    return;
  }
  const absl::string_view module = absl::StripAsciiWhitespace(Between(code, "from", " import"));
  sink.push_back({Statement::Kind::kImport, runs, std::string(module),
                  names_in(Between(code, " import", ""))});
}

void AddWords(absl::string_view text, std::set<std::string>& words) {
  for (std::size_t at = 0; at < text.size();) {
    const absl::string_view word = FirstWord(text.substr(at));
    if (!word.empty()) words.insert(LibraryWord(word));
    at += word.size() + 1;
  }
}

void AddCalls(const Splitter::Piece& piece, Runs runs, std::vector<Statement>& sink) {
  const absl::string_view code = piece.code;
  for (std::size_t open = code.find('('); open != absl::string_view::npos;
       open = code.find('(', open + 1)) {
    std::size_t start = open;
    while (start > 0 && (IsInName(code[start - 1]) || code[start - 1] == '.')) --start;
    if (start == open) continue;
    Statement call{Statement::Kind::kCall, runs, std::string(code.substr(start, open - start))};
    const absl::string_view rest = code.substr(open + 1, 12);
    const absl::string_view argument = rest.substr(0, rest.find_first_of(",)"));
    if (argument.size() > 2 && argument.front() == '"' && argument.back() == '"') {
      if (const std::optional<int> index = ParseNumber(argument.substr(1, argument.size() - 2))) {
        call.more.emplace_back(piece.strings[*index]);
      }
    }
    constexpr std::size_t kMostStrings = 4;
    for (const absl::string_view string : piece.strings) {
      if (piece.strings.size() <= kMostStrings) AddWords(string, call.words);
    }
    if (absl::EndsWith(call.name, "import_module") && !call.more.empty()) {
      call = {Statement::Kind::kImport, runs, call.more[0]};
    }
    sink.push_back(std::move(call));
  }
}

}  // namespace

bool IsLoaderCall(absl::string_view function) {
  return Contains(kLoaderCalls, function.substr(function.rfind('.') + 1));
}

std::string LibraryWord(absl::string_view name) {
  name = absl::StripPrefix(name.substr(0, name.find_first_of(".-")), "lib");
  return std::string(name.substr(0, name.find_last_not_of("0123456789") + 1));
}

PythonSource ScanPython(absl::string_view text) {
  PythonSource source;
  const bool loads =
      absl::c_any_of(kLoaderCalls, [&](absl::string_view call) { return Has(text, call); });
  if (loads) {
    source.loads_globally = absl::StrContains(text, "RTLD_GLOBAL");
    source.loads_lazily = absl::StrContains(text, "RTLD_LAZY");
    source.builds_paths = HasAny(text, {"__file__", "__path__", "importlib", "pathfinder",
                                        "sys.path", "sysconfig", "site.", "path.join", "Path("});
    source.lists_folders = HasAny(text, {"glob(", "listdir(", "iterdir(", "os.walk("});
  }
  struct Block {
    std::size_t indent;
    Runs runs;
    std::vector<Statement>* sink;
    std::string class_name;
  };
  std::vector<Block> blocks = {{0, Runs::kAlways, &source.top_level, ""}};
  Splitter splitter(WithoutBom(text));
  for (Splitter::Piece piece; splitter.Next(piece);) {
    while (blocks.size() > 1 && piece.indent <= blocks.back().indent) blocks.pop_back();
    Block block = blocks.back();
    const absl::string_view code = absl::StripPrefix(piece.code, "async ");
    const absl::string_view keyword = FirstWord(code);
    if (keyword == "import" || keyword == "from") {
      AddImports(code, block.runs, *block.sink);
    } else if (keyword != "def" && keyword != "class") {
      AddCalls(piece, block.runs, *block.sink);
    }
    for (const absl::string_view string : piece.strings) {
      if (loads) AddWords(string, source.words);
    }
    if (!piece.opens_block) continue;
    block.indent = piece.indent;
    const std::string name(FirstWord(absl::ClippedSubstr(code, keyword.size() + 1)));
    if (keyword == "def") {
      block.runs = Runs::kAlways;
      block.sink =
          loads ? &source.functions[name == "__init__" ? block.class_name : name] : nullptr;
    } else if (keyword == "class") {
      block.class_name = name;
    } else if ((keyword == "if" || keyword == "elif") && NeverHolds(piece)) {
      block.sink = nullptr;
    } else if (keyword != "with" && keyword != "finally" && keyword != "for") {
      block.runs = std::min(block.runs, keyword == "except" ? Runs::kOnError : Runs::kMaybe);
    }
    if (block.sink == nullptr) {
      splitter.SkipBlock(block.indent);
    } else {
      blocks.push_back(std::move(block));
    }
  }
  return source;
}

}  // namespace isaprobe::internal
