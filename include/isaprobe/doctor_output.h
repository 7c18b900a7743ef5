// The values of isaprobe/doctor.h, as the isa-probe program prints them.
// Text is for people and may change. docs/json.md describes the JSON.

#ifndef ISAPROBE_DOCTOR_OUTPUT_H_
#define ISAPROBE_DOCTOR_OUTPUT_H_

#include <string>

#include "absl/status/status.h"
#include "isaprobe/doctor.h"

namespace isaprobe::doctor {

struct TextStyle {
  bool color = false;
  bool verbose = false;
};

// Whole lines, safe for a terminal whatever the paths and tools' output hold.
std::string ToText(const Plans& plans, TextStyle style = {});
std::string ToText(const Report& report, TextStyle style = {});
std::string ToText(const Diagnosis& diagnosis, TextStyle style = {});
std::string ToText(const Checks& checks, TextStyle style = {});
std::string ToText(const Choices& choices, TextStyle style = {});
std::string ToText(const Verifications& verifications, TextStyle style = {});
std::string ToText(const Compilation& compilation, TextStyle style = {});
std::string ToText(const TargetDiff& diff, TextStyle style = {});
std::string ToText(const SnapshotDiff& diff, TextStyle style = {});
std::string ToText(const Fleet& fleet, TextStyle style = {});
std::string ToText(const Pins& pins, TextStyle style = {});
std::string ToText(const Overlay& overlay, TextStyle style = {});
// At most 30 lines for a bug tracker, with no folders and none of `private_words`, such as the
// names of the user and the host.
std::string ToMarkdown(const Report& report, const std::vector<std::string>& private_words = {});

// An error or a warning, for standard error. It is not wrapped, so that logs can be searched.
std::string LogText(const Note& note, TextStyle style = {});

// The same for each of many. Unless `style` is verbose, advisories share one line.
std::string LogText(const std::vector<Note>& warnings, TextStyle style = {});

// For a shell to evaluate. Whatever a value holds, it stays text.
enum class Shell { kPosix, kFish };
std::string ToShell(const Exports& exports, Shell shell = Shell::kPosix);
std::string ToShell(const Flags& flags);  // A line of quoted words for each GPU.

std::string ToJson(const Plans& plans);
std::string ToJson(const Diagnosis& diagnosis);
std::string ToJson(const Report& report);
std::string ToJson(const Checks& checks);
std::string ToJson(const Choices& choices);
std::string ToJson(const Exports& exports);
std::string ToJson(const Flags& flags);
std::string ToJson(const Verifications& verifications);
std::string ToJson(const Compilation& compilation);
std::string ToJson(const TargetDiff& diff);
std::string ToJson(const SnapshotDiff& diff);
std::string ToJson(const Fleet& fleet);
std::string ToJson(const Pins& pins);
std::string ToJson(const Overlay& overlay);
// For an error that stopped a whole command.
std::string ErrorJson(const Note& error);

// The program's exit status, which is also the C API's: 0, 1, 2 or 3.
int ExitStatus(const absl::Status& status);
int ExitStatus(const Plans& plans);
int ExitStatus(const Checks& checks);
int ExitStatus(const Choices& choices);
int ExitStatus(const Verifications& verifications);
int ExitStatus(const Pins& pins);
int ExitStatus(const Overlay& overlay);

}  // namespace isaprobe::doctor

#endif  // ISAPROBE_DOCTOR_OUTPUT_H_
