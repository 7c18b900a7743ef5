#include "lib/core/system/programs.h"

#include <cerrno>
#include <cstddef>
#include <cstring>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/files.h"
#include "lib/core/system/run_tools.h"
#include "re2/re2.h"

namespace isaprobe::internal {
namespace {

constexpr std::size_t kMaxAnswerBytes = std::size_t{1} << 20;

// Why the file cannot be a program, or "".
std::string FileProblem(const std::string& path, const FileInfo& info) {
  if (info.executable) return "";
  const char* how = info.is_file ? " is not executable" : " is not a regular file";
  if (info.error == ENOENT) how = ReadLink(path) ? " is a dangling link" : " does not exist";
  return Printable(path) +
         (info.Exists() || info.error == ENOENT ? how : ": " + ErrorText(info.error));
}

}  // namespace

ToolCall Question(std::vector<std::string> argv, absl::Duration timeout) {
  ToolCall call;
  call.argv = std::move(argv);
  call.timeout = timeout;
  call.max_output_bytes = kMaxAnswerBytes;
  return call;
}

std::string NoAnswer(const std::string& path, const ToolResult& result,
                     absl::string_view expected) {
  if (!result.status.ok()) return std::string(result.status.message());
  const std::string output = result.out + result.err;
  return absl::StrCat(Printable(path), " did not tell ", expected, "; it printed ",
                      output.empty() ? "nothing" : Quoted(absl::StripAsciiWhitespace(output)));
}

void RecordNoAnswer(Candidate& candidate, const ToolResult& result, absl::string_view expected) {
  candidate.problem = NoAnswer(candidate.path, result, expected);
  // A wrapper may turn any passing failure into any exit status.
  candidate.may_pass = true;
  const bool lasting =
      result.ending == Ending::kNotExecutable || result.ending == Ending::kTooMuchOutput;
  candidate.interrupted = !Finished(result) && !lasting;
}

void IdentifyPrograms(const Identification& how, const std::vector<Program*>& programs,
                      absl::Duration timeout) {
  std::vector<ToolCall> calls;

  std::vector<std::pair<Program*, std::size_t>> waiting;
  for (Program* program : programs) {
    const FileInfo info = Stat(program->path);
    program->asked = true;
    program->file_size = info.size;
    program->problem = FileProblem(program->path, info);
    if (!program->problem.empty() || (info.size > 0 && how.from_file(*program))) continue;
    waiting.emplace_back(program, calls.size());
    calls.push_back(Question({program->path, "--version"}, timeout));
  }
  const std::vector<ToolResult> results = RunTools(calls);
  for (const auto& [program, index] : waiting) {
    const ToolResult& result = results[index];
    if (!result.status.ok() || !how.from_banner(result.out + result.err, *program)) {
      RecordNoAnswer(*program, result, "its version");
    }
  }
}

// The pattern is compiled on use: a static would have a lock that a fork could leave held.
std::optional<std::string> FirstGroup(absl::string_view text, const char* pattern) {
  std::string group;
  if (!RE2::PartialMatch({text.data(), text.size()}, RE2(pattern, RE2::Latin1), &group)) {
    return std::nullopt;
  }
  return group;
}

std::optional<Version> FirstVersion(absl::string_view text, const char* pattern) {
  return LeadingVersion(FirstGroup(text, pattern).value_or(""));
}

}  // namespace isaprobe::internal
