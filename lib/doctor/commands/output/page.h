// Aligned, wrapped terminal text. Everything written through it is made printable.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_OUTPUT_PAGE_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_OUTPUT_PAGE_H_

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "isaprobe/plan.h"

namespace isaprobe::internal {

enum class Ink { kPlain, kBold, kGood, kWarn, kBad };

// "1 node", "2 nodes"
std::string Counted(std::size_t count, absl::string_view noun);

class Page {
 public:
  Page(bool color, bool verbose) : color_(color), verbose_(verbose) {}

  // After a blank line, unless it is the first.
  void Heading(absl::string_view text, Ink ink = Ink::kBold);
  // `label` in a column of its own, and `text` wrapped beside it. A word is
  // never broken, so that paths can be copied.
  void Row(absl::string_view label, absl::string_view text, Ink ink = Ink::kPlain);
  // The same with no wrapping, so that a command in it can be pasted whole.
  void UnwrappedRow(absl::string_view label, absl::string_view text);
  void FixRow(absl::string_view remedy) { UnwrappedRow("  fix", remedy); }
  // A note's message, then its remedy.
  void NoteRows(absl::string_view label, const Note& note, Ink ink);

  struct Cell {
    std::string text;
    Ink ink = Ink::kPlain;
  };
  // In columns, after a blank line unless it is the first.
  void Table(const std::vector<std::vector<Cell>>& rows);

  bool verbose() const { return verbose_; }
  std::string Take() { return std::move(text_); }

 private:
  void Paint(absl::string_view text, Ink ink);
  void Wrap(absl::string_view text, std::size_t column, std::size_t indent, Ink ink);

  bool color_;
  bool verbose_;
  std::string text_;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_OUTPUT_PAGE_H_
