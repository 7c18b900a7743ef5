#include "lib/doctor/read/toolchains/workbench.h"

#include <cstddef>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "isaprobe/subprocess.h"
#include "lib/core/support/strings.h"
#include "lib/core/system/programs.h"
#include "lib/core/system/run_tools.h"
#include "lib/core/system/search.h"
#include "lib/doctor/read/records/source_build.h"

namespace isaprobe::internal {
namespace {

using Kind = BuildError::Kind;

// What gcc, clang, nvcc, ld and the toolkits' headers say. The first that matches counts, and its
// group is the error's `what`.
constexpr std::pair<Kind, const char*> kComplaints[] = {
    {Kind::kHostTooNew, R"(unsupported GNU version! gcc versions later than (\d{1,2}))"},
    {Kind::kHostUnfit, R"(host_config\.h:\d+:\d+: error: (?:#error )?-- ([^!]*![^!.]*))"},
    {Kind::kNoHost,
     R"((Failed to preprocess host compiler|No supported gcc|cannot execute 'cc1plus'))"},
    {Kind::kStandard, R"((is not defined for option 'std'|(?:option|value) '(?:-std=)?c\+\+\d\d))"},
    {Kind::kPartsDiffer,
     R"((toolkit headers are incompatible|Unsupported \.version|macro .__cudaLaunch))"},
    {Kind::kPartMissing,
     R"((cicc|ptxas|cudafe\+\+|fatbinary|libdevice\.10\.bc)\W+(?:not found|No such))"},
    {Kind::kGlibc,
     R"(exception specification is incompatible with that of previous function "(\w+))"},
    {Kind::kNoDeviceLibs, "(cannot find ROCm device library)"},
    {Kind::kBitcodeTooNew, R"(\(Producer: 'LLVM([\d.]+))"},
    {Kind::kNoCxxLibrary,
     R"(('c(?:math|stdlib|stddef|limits)' file not found|find standard C\+\+ header|-lstdc\+\+))"},
    {Kind::kHeaderMissing, R"(fatal error: '?([\w/.+-]+)(?:: No such file|' file not found))"},
    {Kind::kLibraryMissing, R"((?:cannot find|unable to find library) -l([\w+]+))"},
    {Kind::kDeviceLinker,
     R"((lld" doesn't exist|lld: error while loading|amdgcn-link command failed))"},
    {Kind::kCxxLibrary, R"((?m)^[^#\n]*/(c\+\+)/[^\n]*: error)"},
};

// nvcc's and clang's verbose lines repeat their whole command lines.
std::string Complaints(const ToolResult& result) {
  std::string text;
  for (const std::string& line : SplitOn(result.err, "\n")) {
    if (!absl::StartsWith(line, "#") && !absl::StartsWith(line, " \"") &&
        !MatchesAny(line, "failed?to?execute:* Warning:* ignoring*")) {
      absl::StrAppend(&text, line, "\n");
    }
  }
  return text;
}

}  // namespace

Workbench::Workbench(const Search& search, absl::Duration timeout)
    : variables_(search.environment()), timeout_(timeout) {
  // A compiler that is killed leaves its own scratch files behind.
  const absl::StatusOr<std::string> path = folder_.Path();
  fault_ = path.status();
  variables_["TMPDIR"] = path.value_or("");
}

std::string Workbench::Write(absl::string_view text, absl::string_view extension) {
  const absl::StatusOr<std::string> path = folder_.Add(text, extension);
  fault_.Update(path.status());
  return path.value_or("");
}

std::vector<ToolResult> Workbench::Run(const std::vector<Command>& commands) {
  std::vector<ToolCall> calls;
  for (const auto& [start, rest] : commands) {
    ToolCall& call = calls.emplace_back(ToolCall{start, "", timeout_});
    absl::c_copy(rest, std::back_inserter(call.argv));
  }
  if (fault_.ok()) return RunTools(calls, &variables_);
  return {calls.size(), ToolResult{Ending::kCannotSpawn, 0, "", "", fault_}};
}

ToolResult Workbench::Run(const std::vector<std::string>& start,
                          const std::vector<std::string>& rest) {
  return std::move(Run(std::vector<Command>{{start, rest}})[0]);
}

std::optional<BuildError> ErrorOf(const ToolResult& result) {
  const std::string text = Complaints(result);
  const std::optional<std::string> line = FirstGroup(
      text, R"((?im)^(.*(?:\berror\b|fatal|cannot find|not found|no such file|undefined).*))");
  // A host that ignores SIGCHLD leaves only the tool's words to go by.
  if (result.ending == Ending::kSuccess || (result.ending == Ending::kUnknown && !line)) {
    return std::nullopt;
  }
  constexpr std::size_t kLongestLine = 300;
  BuildError error{Kind::kOther, "",
                   line.value_or(std::string(result.status.message())).substr(0, kLongestLine)};
  if (result.ending == Ending::kTimedOut || result.ending == Ending::kSignalled ||
      result.ending == Ending::kCannotSpawn) {
    return BuildError{Kind::kNoAnswer, "",
                      std::string(result.status.message().substr(0, kLongestLine))};
  }
  for (const auto& [kind, pattern] : kComplaints) {
    if (const std::optional<std::string> what = FirstGroup(text, pattern)) {
      error.kind = kind;
      error.what = *what;
      break;
    }
  }
  return error;
}

}  // namespace isaprobe::internal
