#include "lib/core/system/run_tools.h"

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <list>
#include <set>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/subprocess.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/child.h"
#include "lib/core/system/faults.h"
#include "lib/core/system/files.h"
#include "lib/core/system/image_scope.h"

namespace isaprobe {
namespace internal {
namespace {

constexpr std::size_t kMaxSideBySide = 32;
constexpr std::size_t kMaxQuotedOutput = 4000;

thread_local const volatile int* stop_flag = nullptr;

// Returns "" if there is no such program.
std::string ResolveProgram(const std::vector<std::string>& argv) {
  if (argv.empty()) return "";
  if (absl::StrContains(argv[0], '/')) return argv[0];
  const char* path = std::getenv("PATH");
  for (const std::string& folder : AbsoluteEntries(path != nullptr ? path : "/usr/bin:/bin")) {
    std::string program = JoinPath(folder, argv[0]);
    if (Stat(program).executable) return program;
  }
  return "";
}

Ending EndingOfSpawnError(int error, const std::string& program) {
  if (error == EACCES || error == ENOEXEC || error == EISDIR) return Ending::kNotExecutable;
  // ENOENT also comes from a script or binary whose interpreter is missing.
  const bool missing = error == ENOENT || error == ENOTDIR || error == ELOOP;
  return missing && !Stat(program).Exists() ? Ending::kAbsent : Ending::kCannotSpawn;
}

absl::Status Describe(const ToolCall& call, const ToolResult& result) {
  const auto error = [&](absl::StatusCode code, const auto&... how) {
    const absl::string_view output =
        absl::StripAsciiWhitespace(result.err.empty() ? result.out : result.err);
    return absl::Status(code, Printable(absl::StrCat(
                                  call.argv.empty() ? "(no program)" : call.argv[0], " ", how...,
                                  output.empty() ? "" : ": ", output.substr(0, kMaxQuotedOutput))));
  };
  switch (result.ending) {
    case Ending::kSuccess:
    case Ending::kUnknown:
      break;
    case Ending::kAbsent:
      return error(absl::StatusCode::kNotFound, "does not exist");
    case Ending::kNotExecutable:
      return error(absl::StatusCode::kPermissionDenied, "is not executable (",
                   ErrorText(result.code), ")");
    case Ending::kCannotSpawn:
      return error(absl::StatusCode::kUnavailable, "could not be started (",
                   result.code == ENOENT ? "its interpreter is missing" : ErrorText(result.code),
                   ")");
    case Ending::kTimedOut:
      return error(absl::StatusCode::kDeadlineExceeded, "timed out after ",
                   absl::FormatDuration(call.timeout));
    case Ending::kSignalled:
      return error(absl::StatusCode::kAborted, "was killed by signal ", result.code);
    case Ending::kNonZeroExit:
      return error(absl::StatusCode::kInternal, "exited with status ", result.code);
    case Ending::kTooMuchOutput:
      return error(absl::StatusCode::kResourceExhausted, "wrote more than ", call.max_output_bytes,
                   " bytes");
  }
  return absl::OkStatus();
}

// Returns false if the call should wait for a running one to free resources.
bool StartOrDefer(const ToolCall& call, const std::map<std::string, std::string>* variables,
                  ToolResult& result, std::list<Child>& running) {
  const std::string program = ResolveProgram(call.argv);
  const bool has_nul = absl::c_any_of(
      call.argv, [](const std::string& arg) { return absl::StrContains(arg, '\0'); });
  Child& child = running.emplace_back(call, result);
  const int error = has_nul ? EINVAL : (IsAskedToStop() ? EINTR : child.Start(program, variables));
  if (error == 0) return true;
  child.Stop();
  running.pop_back();
  if ((error == EMFILE || error == ENFILE || error == EAGAIN) && !running.empty()) return false;
  result.ending = EndingOfSpawnError(error, program);
  result.code = error;
  return true;
}

void WaitForAny(const std::list<Child>& running) {
  std::vector<pollfd> descriptors;
  const Child::Clock::time_point now = Child::Clock::now();
  Child::Clock::time_point wake = now + std::chrono::milliseconds(stop_flag != nullptr ? 50 : 1000);
  for (const Child& child : running) wake = std::min(wake, child.Watch(descriptors));
  const std::chrono::milliseconds wait = std::chrono::ceil<std::chrono::milliseconds>(wake - now);
  // EINTR needs no handling: the caller looks at every child, then comes back.
  poll(descriptors.data(), descriptors.size(), std::max(0, static_cast<int>(wait.count())));
}

std::vector<ToolResult> RunAll(const ToolCall* calls, std::size_t count,
                               const std::map<std::string, std::string>* variables = nullptr) {
  const NoCancellation whole;
  std::vector<ToolResult> results(count);
  if (IsInImage()) {
    for (std::size_t i = 0; i < count; ++i) {
      results[i] = {Ending::kCannotSpawn, EPERM, "", "",
                    NotRunInImage(calls[i].argv.empty() ? "" : calls[i].argv[0])};
    }
    return results;
  }
  std::list<Child> running;
  const absl::Cleanup stop_all = [&] {
    for (Child& child : running) child.Stop();
  };
  for (std::size_t next = 0; next < count || !running.empty();) {
    while (next < count && running.size() < kMaxSideBySide &&
           StartOrDefer(calls[next], variables, results[next], running)) {
      ++next;
    }
    if (!running.empty()) WaitForAny(running);
    running.remove_if([](Child& child) {
      if (IsAskedToStop()) child.Kill();
      const bool done = child.Advance();
      if (done) child.Stop();
      return done;
    });
  }
  for (std::size_t i = 0; i < count; ++i) results[i].status = Describe(calls[i], results[i]);
  return results;
}

}  // namespace

std::vector<ToolResult> RunTools(const std::vector<ToolCall>& calls,
                                 const std::map<std::string, std::string>* variables) {
  return RunAll(calls.data(), calls.size(), variables);
}

bool IsAskedToStop() { return stop_flag != nullptr && *stop_flag != 0; }

void StopToolsWhen(const volatile int* flag) { stop_flag = flag; }

std::vector<std::string> AbsoluteEntries(absl::string_view list) {
  std::vector<std::string> entries;
  std::set<std::string> seen;
  for (const std::string& entry : SplitOn(list, ":")) {
    if (entry[0] == '/' && seen.insert(entry).second) entries.push_back(entry);
  }
  return entries;
}

}  // namespace internal

ToolResult RunTool(const ToolCall& call) { return std::move(internal::RunAll(&call, 1)[0]); }

}  // namespace isaprobe
