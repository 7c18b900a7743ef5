#include "lib/doctor/commands/output/page.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "isaprobe/plan.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"

namespace isaprobe::internal {
namespace {

constexpr std::size_t kPageWidth = 80;
constexpr std::size_t kTextColumn = 14;

}  // namespace

std::string Counted(std::size_t count, absl::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

void Page::Heading(absl::string_view text, Ink ink) {
  if (!text_.empty()) text_ += '\n';
  Wrap(text, 0, 0, ink);
}

void Page::Row(absl::string_view label, absl::string_view text, Ink ink) {
  const std::string name = Printable(label);
  text_ += "  ";
  Paint(name, ink);
  const std::size_t used = 2 + name.size();
  const std::size_t padding = used < kTextColumn ? kTextColumn - used : 1;
  text_.append(padding, ' ');
  Wrap(text, used + padding, kTextColumn, Ink::kPlain);
}

void Page::Table(const std::vector<std::vector<Cell>>& rows) {
  std::vector<std::size_t> widths;
  for (const std::vector<Cell>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], Printable(row[i].text).size());
    }
  }
  if (!text_.empty()) text_ += '\n';
  for (const std::vector<Cell>& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      Paint(Printable(row[i].text), row[i].ink);
      if (i + 1 < row.size()) text_.append(widths[i] + 2 - Printable(row[i].text).size(), ' ');
    }
    text_ += '\n';
  }
}

void Page::NoteRows(absl::string_view label, const Note& note, Ink ink) {
  Row(label, note.message, ink);
  if (!note.remedy.empty()) FixRow(note.remedy);
}

void Page::UnwrappedRow(absl::string_view label, absl::string_view text) {
  const std::string start = absl::StrCat("  ", label);
  Paint(start, Ink::kGood);
  const std::string indent(kTextColumn, ' ');
  absl::StrAppend(&text_, indent.substr(start.size()),
                  absl::StrJoin(SplitOn(Printable(text), "\n"), "\n" + indent), "\n");
}

void Page::Paint(absl::string_view text, Ink ink) {
  constexpr const char* kCodes[] = {"", "\x1b[1m", "\x1b[32m", "\x1b[33m", "\x1b[1;31m"};
  const bool coloured = color_ && ink != Ink::kPlain;
  absl::StrAppend(&text_, coloured ? kCodes[static_cast<int>(ink)] : "", text,
                  coloured ? "\x1b[0m" : "");
}

void Page::Wrap(absl::string_view text, std::size_t column, std::size_t indent, Ink ink) {
  bool line_started = false;
  const auto new_line = [&] {
    absl::StrAppend(&text_, "\n", std::string(indent, ' '));
    column = indent;
    line_started = false;
  };
  for (const std::string& line : SplitOn(Printable(text), "\n")) {
    if (line_started) new_line();
    for (const absl::string_view word : absl::StrSplit(line, ' ')) {
      if (line_started && column + 1 + word.size() > kPageWidth) new_line();
      if (line_started) text_ += ' ';
      Paint(word, ink);
      column += word.size() + (line_started ? 1 : 0);
      line_started = true;
    }
  }
  text_ += '\n';
}

}  // namespace isaprobe::internal
