// Text for a shell to evaluate. Whatever a value holds, it stays text.

#ifndef ISAPROBE_LIB_CORE_SUPPORT_SHELL_H_
#define ISAPROBE_LIB_CORE_SUPPORT_SHELL_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace isaprobe::internal {

// Words for a POSIX shell, each quoted only if it must be.
std::string ShellWords(const std::vector<std::string>& words);

// One such word for showing on a terminal: the shell itself makes the bytes that are not printable.
std::string PrintableShellWord(absl::string_view text);

// One line each. `name` must be an identifier.
std::string PosixExport(absl::string_view name, absl::string_view value);
std::string FishExport(absl::string_view name, absl::string_view value);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SUPPORT_SHELL_H_
