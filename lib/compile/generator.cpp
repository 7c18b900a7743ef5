#include "lib/compile/generator.h"

#include <cstddef>

#include "absl/strings/match.h"
#include "isaprobe/subprocess.h"
#include "lib/compile/llc_generator.h"
#include "lib/llvm/subtargets.h"
#include "lib/model/codes.h"
#include "lib/model/finding.h"
#include "lib/model/inventory.h"
#include "lib/render/plan_json.h"
#include "lib/support/containers.h"
#include "lib/support/json.h"
#include "lib/support/json_reader.h"
#include "lib/support/paths.h"
#include "lib/support/status_macros.h"
#include "lib/support/unicode.h"
#include "lib/system/building.h"
#include "lib/system/files.h"
#include "lib/system/process.h"

namespace isaprobe::internal {
namespace {

// Another build of the same version may differ, unless it is of the same commit. A recorded
// release stands for all of its major.
bool IsLinked(const LlvmFacts& llvm) {
  const LlvmFacts linked = LinkedLlvm();
  if (llvm.source == Source::kRecorded) return llvm.version.major == linked.version.major;
  return llvm.version == linked.version && llvm.revision == linked.revision && llvm.build.empty();
}

absl::StatusOr<Binary> WithHelper(const std::string& helper, const Plan& plan, absl::string_view ir,
                                  const std::vector<std::string>& bitcode,
                                  const BuildOptions& options) {
  constexpr int kCannotRun = 3;
  constexpr int kRefused = 4;
  const Json job = {{"plan", JsonOf(plan)}, {"options", JsonOf(options)}, {"bitcode", bitcode}};
  ToolResult result = RunTool(
      {{helper, "generate", job.Dump()}, std::string(ir), options.timeout, kMaxBinaryBytes});
  const int status = result.ending == Ending::kNonZeroExit ? result.code : 0;
  // A host that ignores SIGCHLD leaves only the output to judge by.
  if (status == kRefused || absl::StartsWith(result.out, "{")) {
    const JsonReader why = JsonReader::Parse(result.out);
    return Refusal(ValueNamed<Code>(why.Text("code"), kCodeNames).value_or(Code::kToolFailed),
                   why.Text("message"), Remedy::Decode(why.Text("remedy")));
  }
  if (result.ending == Ending::kAbsent || status == kCannotRun) {
    return Refusal(Code::kToolMissing, result.status.message(),
                   "Install isa-probe with its code generators (ISAPROBE_BUILD_VERIFY)");
  }
  if (!result.status.ok()) return Refusal(Code::kToolFailed, result.status.message());
  if (result.out.empty()) {
    return Refusal(Code::kToolFailed, Printable(helper) + " wrote nothing: " + Quoted(result.err));
  }
  return Binary{std::move(result.out), std::move(result.err), ""};
}

}  // namespace

std::string HelperProgram(const std::string& chosen) {
  if (!chosen.empty()) return AbsolutePath(chosen);
  constexpr char kHelper[] = "libexec/isa-probe/isa-probe-verify";
  const std::string prefix = DirName(DirName(OwnFile()));
  // A library may lie one level deeper, in a folder for its architecture.
  const std::string higher = JoinPath(DirName(prefix), kHelper);
  return !Stat(JoinPath(prefix, kHelper)).Exists() && Stat(higher).Exists()
             ? higher
             : JoinPath(prefix, kHelper);
}

absl::StatusOr<CodeGenerator> CodeGenerator::For(Session& session, const std::string& helper) {
  const LlvmFacts& llvm = session.inventory().llvm;
  if (!llvm.llc.empty() && !session.options().llc.empty()) {
    return CodeGenerator(llvm.llc, /*is_llc=*/true);
  }
  if (IsLinked(llvm)) return CodeGenerator(HelperProgram(helper), /*is_llc=*/false);
  return Refusal(Code::kToolMissing, llvm.Label() + " is not at hand",
                 {"Name its llc with ", Use{Control::kLlc}, ", or plan for our own with ",
                  Use{Control::kOwnLlvm}});
}

absl::StatusOr<Binary> CodeGenerator::Generate(const Plan& plan, absl::string_view ir,
                                               const std::vector<std::string>& bitcode,
                                               const BuildOptions& options) const {
  std::vector<std::string> files;
  for (const std::string& file : bitcode) files.push_back(AbsolutePath(file));
  return (is_llc_ ? GenerateWithLlc : WithHelper)(program_, plan, ir, files, options);
}

}  // namespace isaprobe::internal
