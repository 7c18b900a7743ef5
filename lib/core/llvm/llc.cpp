#include "lib/core/llvm/llc.h"

#include <cstddef>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/subprocess.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/programs.h"
#include "lib/core/system/run_tools.h"

namespace isaprobe::internal {
namespace {

constexpr int kOldestLlvm = 14;

absl::Status LlcFailed(absl::string_view cause) {
  return Refusal(
      Code::kToolFailed, cause,
      {"Point ", Use{Control::kLlc}, " at a working llc, or name a recorded release with ",
       Use{Control::kLlvmRelease}});
}

// A kernel that asks for both settings by module flag, which older LLVMs ignore.
constexpr char kFlaggedKernel[] = R"(
define amdgpu_kernel void @k() { ret void }
!llvm.module.flags = !{!0, !1}
!0 = !{i32 1, !"amdgpu.xnack", i32 1}
!1 = !{i32 1, !"amdgpu.sramecc", i32 1}
)";

ToolCall CompileFlaggedKernel(const std::string& llc, const std::string& triple,
                              const std::string& processor, absl::Duration timeout) {
  ToolCall call = Question({llc, "-mtriple=" + triple, "-mcpu=" + processor}, timeout);
  call.input = kFlaggedKernel;
  return call;
}

// llc cannot list a processor's features. For one that no recorded release has,
// its target ID at least shows which settings it takes.
absl::Status AskAboutNewProcessors(LlvmFacts& facts, absl::Duration timeout) {
  const std::vector<std::string> processors = Without(facts.gfx, RecordedGfxProcessors());
  std::vector<ToolCall> calls;
  for (const std::string& processor : processors) {
    const bool subarch = facts.amd_subarch && GfxVersion(processor);
    calls.push_back(CompileFlaggedKernel(
        facts.llc, subarch ? SubarchTriple(processor) : kAmdgpuTriple, processor, timeout));
    if (!facts.amd_module_flags) calls.back().argv.emplace_back("-mattr=+xnack,+sramecc");
  }
  const std::vector<ToolResult> results = RunTools(calls);
  for (std::size_t i = 0; i < processors.size(); ++i) {
    if (!Finished(results[i])) {
      return LlcFailed(results[i].status.message());
    }
    std::string& features = facts.gfx_features[processors[i]] = processors[i];
    for (const char* setting : {"sramecc", "xnack"}) {
      if (absl::StrContains(results[i].out, absl::StrCat(":", setting, "+"))) {
        absl::StrAppend(&features, " ", setting, "-support");
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<LlvmFacts> AskLlc(const std::string& llc, absl::Duration timeout) {
  const std::vector<ToolResult> results =
      RunTools({Question({llc, "--version"}, timeout),
                Question({llc, absl::StrCat("-mtriple=", kNvptxTriple), "-mcpu=help"}, timeout),
                Question({llc, absl::StrCat("-mtriple=", kAmdgpuTriple), "-mcpu=help"}, timeout),
                CompileFlaggedKernel(llc, kAmdgpuTriple, "gfx90a", timeout)});
  const std::optional<Version> version = ParseLlcVersion(results[0].out + results[0].err);
  if (!results[0].status.ok() || !version) {
    return LlcFailed(NoAnswer(llc, results[0], "its version"));
  }
  if (version->major < kOldestLlvm) {
    return Refusal(Code::kBadOption, absl::StrCat(Printable(llc), " is LLVM ", version->ToString()),
                   absl::StrCat("Use LLVM ", kOldestLlvm, " or newer"));
  }
  LlvmFacts facts;
  facts.version = *version;
  facts.llc = llc;
  for (const ToolResult* help : {&results[1], &results[2]}) {
    // A missing back end is a plain failure, and leaves its lists empty.
    if (!Finished(*help)) return LlcFailed(help->status.message());
    ParseLlcHelp(help->out + help->err, facts);
  }
  const ToolResult& kernel = results[3];
  if (!Finished(kernel)) return LlcFailed(kernel.status.message());
  // LLVM means to turn its warning about the plain triple into an error.
  const bool wants_subarch = absl::StrContains(kernel.err, "subarch");
  facts.amd_module_flags =
      absl::StrContains(kernel.out, ":xnack+") || (wants_subarch && kernel.out.empty());
  facts.amd_subarch = facts.amd_module_flags || wants_subarch;
  ISAPROBE_RETURN_IF_ERROR(AskAboutNewProcessors(facts, timeout));
  return facts;
}

absl::Status TrialReadWithLlc(const std::string& llc, const std::string& file,
                              absl::Duration timeout) {
  // Stopping at the first pass saves compiling the whole library.
  const ToolResult result = RunTool(Question(
      {llc, "-O0", "-stop-after=pre-isel-intrinsic-lowering", "-o", "/dev/null", file}, timeout));
  if (Finished(result) && absl::StrContains(result.err, "error:")) {
    return absl::DataLossError(Quoted(result.err));
  }
  return result.status;
}

std::optional<Version> ParseLlcVersion(absl::string_view text) {
  return FirstVersion(text, R"(LLVM version (\d{1,3}\.\d{1,2}\.\d{1,3})(?:\D|$))");
}

void ParseLlcHelp(absl::string_view text, LlvmFacts& facts) {
  for (const std::string& line : SplitOn(text, "\r\n")) {
    const std::vector<std::string> words = SplitOn(line, " \t");
    if (words.size() < 3 || words[1] != "-") continue;
    const std::string& name = words[0];
    if (const std::optional<Version> ptx = ParsePtxFeature(name)) AddOnce(facts.ptx, *ptx);
    if (words[2] != "Select") continue;
    if (GfxVersion(name)) AddOnce(facts.gfx, name);
    const std::optional<SmTarget> target =
        absl::StartsWith(name, "sm_") ? ParseSmTarget(name) : std::nullopt;
    if (target) AddOnce(facts.sm, *target);
  }
  absl::c_sort(facts.sm);
  absl::c_sort(facts.ptx);
}

}  // namespace isaprobe::internal
