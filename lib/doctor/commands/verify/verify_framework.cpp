#include "lib/doctor/commands/verify/verify_framework.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "isaprobe/doctor.h"
#include "isaprobe/subprocess.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/session/session.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/programs.h"
#include "lib/doctor/commands/common/query.h"
#include "lib/doctor/commands/verify/trials.h"
#include "lib/doctor/read/records/known_frameworks.h"

namespace isaprobe::internal {
namespace {

// Standard input has the trial, then the environment, each ended by a NUL. The trial runs as a
// file, since Triton reads its kernel's source, and in a folder that takes its caches with it.
constexpr char kLauncher[] = R"(
import os, subprocess, sys, tempfile
trial, *variables, _ = sys.stdin.buffer.read().split(b"\0")
env = dict(os.fsdecode(variable).split("=", 1) for variable in variables)
with tempfile.TemporaryDirectory() as folder:
    with open(folder + "/trial.py", "wb") as file:
        file.write(trial)
    env.update(dict.fromkeys(["TRITON_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH"], folder))
    env.update(JAX_TRACEBACK_FILTERING="off", PYTHONWARNINGS="ignore")
    status = subprocess.call([sys.executable, "-B", "trial.py", *sys.argv[1:]], env=env, cwd=folder)
sys.exit(status if status >= 0 else f"Python was killed by signal {-status}")
)";

// What every trial may use. It calls passed() after each step. Exit status 3 means that the next
// step could not be run.
constexpr char kTrialPrelude[] = R"(
import importlib, os, sys
gpu, run = sys.argv[1], sys.argv[2] == "run"
sm = int(gpu[3:]) if gpu.startswith("sm_") else 0
def passed(step, detail):
    print(f"\nisa-probe {step} {detail}", flush=True)
def cannot(why):
    print(why, file=sys.stderr)
    sys.exit(3)
def need(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        cannot(f"a run needs {name}")
def torch_device(torch):
    for index in range(torch.cuda.device_count()):
        has = torch.cuda.get_device_properties(index)
        if has.major * 10 + has.minor == sm if sm else getattr(has, "gcnArchName", "").startswith(gpu):
            return f"cuda:{index}"
    cannot(f"PyTorch sees no {gpu}")
def ran(result, expected):
    if result != expected:
        sys.exit(f"the kernel gave {result}, not {expected}")
    passed("run", "the result is right")
)";

// The end of a traceback says what went wrong, but a tool's own complaint may come before it.
std::string LastWords(const ToolResult& result) {
  constexpr std::size_t kLines = 6;
  std::vector<std::string> lines;
  for (const std::string& line : SplitOn(result.err, "\r\n")) {
    if (line[0] != ' ' && !absl::StartsWith(line, "Traceback")) {
      AddOnce(lines, line.substr(0, 400));
    }
  }
  if (lines.size() > kLines) lines.erase(lines.begin(), lines.end() - kLines);
  return lines.empty() || result.ending != Ending::kNonZeroExit
             ? std::string(result.status.message())
             : Printable(absl::StrJoin(lines, "\n"));
}

std::string TrialInput(Session& session, const char* trial) {
  std::map<std::string, std::string> variables = session.search().environment();
  std::vector<std::string> path;
  for (const std::string& folder : session.options().site_packages) {
    if (session.options().python.empty()) path.push_back(folder);
  }
  if (!path.empty()) variables["PYTHONPATH"] = absl::StrJoin(path, ":");
  std::string input = absl::StrCat(kTrialPrelude, trial) + '\0';
  for (const auto& [name, value] : variables) input += absl::StrCat(name, "=", value) + '\0';
  return input;
}

}  // namespace

std::vector<doctor::VerifyStep> TryInPython(Session& session, const char* trial, const Gpu& gpu,
                                            bool run) {
  using Result = doctor::VerifyStep::Result;
  const std::string name =
      gpu.sm() != nullptr ? gpu.sm()->With(SmSuffix::kBase).Name() : gpu.gfx()->processor;
  const ToolResult result =
      RunTool({{session.Python().interpreter, "-I", "-c", kLauncher, name, run ? "run" : "compile"},
               TrialInput(session, trial),
               std::max(session.options().timeout, absl::Minutes(5))});
  std::vector<doctor::VerifyStep> steps;
  bool stopped = false;
  for (const char* step : {"import", "compile", "run"}) {
    const std::optional<std::string> detail =
        FirstGroup(result.out, absl::StrCat("(?m)^isa-probe ", step, " (.*)").c_str());
    if (detail) {
      steps.push_back({step, Result::kPassed, Printable(*detail)});
    } else if (steps.size() == 2 && !run) {
      steps.push_back({step, Result::kNotAsked,
                       Remedy(Use{Control::kRun}, " runs the kernel and checks its result")
                           .WordedFor(session.audience())});
    } else if (std::exchange(stopped, true)) {
      steps.push_back({step, Result::kCouldNotRun, "it needs the step before"});
    } else {
      const bool failed = result.ending == Ending::kUnknown ||
                          (result.ending == Ending::kNonZeroExit && result.code != 3);
      steps.push_back({step, failed ? Result::kFailed : Result::kCouldNotRun, LastWords(result)});
    }
  }
  return steps;
}

absl::StatusOr<doctor::Verifications> VerifyFramework(Session& session, const doctor::Query& query,
                                                      const doctor::VerifyOptions& options) {
  ISAPROBE_ASSIGN_OR_RETURN(const KnownFramework* known, FrameworkNamed(options.framework));
  const char* trial = TrialOf(known->name);
  if (trial == nullptr) {
    return Refusal(Code::kBadOption, absl::StrCat(known->name, " cannot be tried from here"),
                   "In Julia, run CUDA.versioninfo() or AMDGPU.versioninfo()");
  }
  if (session.from_snapshot()) {
    return Refusal(Code::kBadOption, "a snapshot's frameworks cannot be run",
                   {"Leave out ", Use{Control::kSnapshot}});
  }
  ISAPROBE_ASSIGN_OR_RETURN(const std::vector<Gpu> gpus, ChosenGpus(session, query));
  if (session.Python().interpreter.empty()) {
    return Refusal(Code::kToolMissing, "no Python interpreter was found",
                   {"Name one with ", Use{Control::kPython}});
  }
  doctor::Verifications verifications;
  for (const Gpu& gpu : gpus) {
    verifications.each.push_back(
        {{gpu.Name(), absl::FailedPreconditionError("the framework makes its own plan")},
         TryInPython(session, trial, gpu, options.run),
         known->name});
  }
  return verifications;
}

}  // namespace isaprobe::internal
