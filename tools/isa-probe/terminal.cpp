#include "tools/isa-probe/terminal.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace isaprobe::cli {
namespace {

// A launcher may have made the descriptor non-blocking.
bool Write(int descriptor, absl::string_view text) {
  while (!text.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor, text.data(), text.size()));
    if (count < 0 && errno != EAGAIN) return false;
    pollfd writable = {descriptor, POLLOUT, 0};
    if (count < 0) poll(&writable, 1, -1);
    if (count > 0) text.remove_prefix(count);
  }
  return true;
}

}  // namespace

doctor::TextStyle Terminal::Style(int descriptor) const {
  const absl::string_view no_color = absl::NullSafeStringView(std::getenv("NO_COLOR"));
  const absl::string_view terminal = absl::NullSafeStringView(std::getenv("TERM"));
  return {isatty(descriptor) == 1 && no_color.empty() && terminal != "dumb", verbose_};
}

void Terminal::Log(const Note& note) const { Hint(doctor::LogText(note, Style(STDERR_FILENO))); }

void Terminal::Warn(const std::vector<Note>& warnings) const {
  Hint(doctor::LogText(warnings, {false, verbose_}));
}

void Terminal::Hint(absl::string_view text) const {
  if (!json_) Write(STDERR_FILENO, text);
}

void Terminal::ShowError(const Note& error) const {
  if (json_ && Write(STDOUT_FILENO, doctor::ErrorJson(error))) return;
  Write(STDERR_FILENO, doctor::LogText(error, Style(STDERR_FILENO)));
}

int Terminal::Fail(const absl::Status& status) const {
  ShowError(RefusalOf(status));
  return doctor::ExitStatus(status);
}

void Terminal::Print(absl::string_view text) {
  if (Write(STDOUT_FILENO, text)) return;
  throw UsageError{{"cannot-write", absl::StrCat("standard output: ", std::strerror(errno)), ""}};
}

ProgressBar::~ProgressBar() {
  if (drawn_) std::fputs("\r\033[K", stderr);
}

void ProgressBar::Show(std::size_t done, std::size_t total) {
  constexpr std::size_t kWidth = 30;
  if (absl::Now() < next_) return;
  next_ = absl::Now() + absl::Milliseconds(100);
  if (isatty(STDERR_FILENO) != 1) return;
  drawn_ = true;
  if (total == 0) {
    std::fprintf(stderr, "\r%zu %s", done, unit_);
    return;
  }
  std::string bar(kWidth * done / total, '#');
  bar.resize(kWidth, '.');
  std::fprintf(stderr, "\r[%s] %zu of %zu %s", bar.c_str(), done, total, unit_);
}

std::string ReadInput(const std::string& path, std::size_t limit, const char* code) {
  static bool input_taken = false;
  if (path == "-" && std::exchange(input_taken, true)) {
    throw UsageError{
        {code, "standard input can be read only once", "Give the other input as a file"}};
  }
  // O_NONBLOCK keeps a FIFO with no writer from hanging the open; <(...) has one.
  const int descriptor =
      path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_NONBLOCK);
  const absl::Cleanup close_file = [descriptor] { close(descriptor); };
  if (descriptor >= 0 && path != "-") fcntl(descriptor, F_SETFL, 0);
  std::string bytes;
  // Untouched pages cost nothing, while growing would hold two copies at once.
  bytes.reserve(std::min(limit, std::size_t{16} << 20) + 65536);
  for (ssize_t count = descriptor < 0 ? -1 : 1; count != 0 && bytes.size() <= limit;) {
    char piece[16384];
    if (count > 0) count = TEMP_FAILURE_RETRY(read(descriptor, piece, sizeof piece));
    if (count < 0) {
      throw UsageError{
          {code, absl::StrCat(path, ": ", std::strerror(errno)), "Name a readable file"}};
    }
    bytes.append(piece, count);
  }
  return bytes;
}

}  // namespace isaprobe::cli
