// The program's standard streams, and the input files that may be pipes.

#ifndef ISAPROBE_TOOLS_ISA_PROBE_TERMINAL_H_
#define ISAPROBE_TOOLS_ISA_PROBE_TERMINAL_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/time/clock.h"
#include "isaprobe/doctor_output.h"
#include "isaprobe/inspect.h"

namespace isaprobe::cli {

// A mistake in the command line or its input, with exit status 2. main() catches
// it, as it must catch CLI11's own errors.
struct UsageError {
  Note note;
};

class Terminal {
 public:
  Terminal(bool json, bool verbose) : json_(json), verbose_(verbose) {}

  bool json() const { return json_; }
  // Colour only on a terminal, and never with NO_COLOR.
  doctor::TextStyle Style(int descriptor = 1) const;

  // Prints `value` as text or as JSON.
  template <typename Value>
  void Show(const Value& value) const {
    Print(json_ ? doctor::ToJson(value) : doctor::ToText(value, Style()));
  }
  // These go to standard error, and only beside text, since JSON holds them itself.
  void Log(const Note& note) const;
  void Warn(const std::vector<Note>& warnings) const;
  void Hint(absl::string_view text) const;

  // An error that stops the command. The second returns its exit status.
  void ShowError(const Note& error) const;
  int Fail(const absl::Status& status) const;

  // To standard output in one write, so that a launcher keeps a line whole.
  static void Print(absl::string_view text);

 private:
  bool json_;
  bool verbose_;
};

// On standard error, if that is a terminal and the job takes long. It is erased with this object.
class ProgressBar {
 public:
  explicit ProgressBar(const char* unit) : unit_(unit) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void Show(std::size_t done, std::size_t total);  // `total` is 0 if it is not known.

 private:
  const char* unit_;
  absl::Time next_ = absl::Now() + absl::Milliseconds(500);
  bool drawn_ = false;
};

// A file, a pipe, or standard input for "-". It stops soon after `limit` bytes,
// which is enough for the library to refuse it. `code` is that of its error.
std::string ReadInput(const std::string& path, std::size_t limit, const char* code);

}  // namespace isaprobe::cli

#endif  // ISAPROBE_TOOLS_ISA_PROBE_TERMINAL_H_
