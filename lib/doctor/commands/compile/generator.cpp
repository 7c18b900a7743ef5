#include "lib/doctor/commands/compile/generator.h"

#include <csignal>
#include <cstddef>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "isaprobe/subprocess.h"
#include "lib/core/llvm/subtargets.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"
#include "lib/core/render/plan_json.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/json.h"
#include "lib/core/support/json_reader.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/building.h"
#include "lib/core/system/files.h"
#include "lib/core/system/process.h"
#include "lib/core/vendors/helper_protocol.h"
#include "lib/doctor/commands/compile/llc_generator.h"

namespace isaprobe::internal {
namespace {

// Another build of the same version may differ, unless it is of the same commit. A recorded
// release stands for all of its major.
bool IsLinked(const LlvmFacts& llvm) {
  const LlvmFacts linked = LinkedLlvm();
  if (llvm.source == Source::kRecorded) return llvm.version.major == linked.version.major;
  return llvm.version == linked.version && llvm.revision == linked.revision && llvm.build.empty();
}

// Null unless it crashed. A signal from outside, such as SIGKILL, is not the module's fault.
const char* CrashSignalOf(const ToolResult& result) {
  constexpr std::pair<int, const char*> kSignals[] = {{SIGSEGV, "SIGSEGV"}, {SIGBUS, "SIGBUS"},
                                                      {SIGILL, "SIGILL"},   {SIGFPE, "SIGFPE"},
                                                      {SIGABRT, "SIGABRT"}, {SIGTRAP, "SIGTRAP"}};
  for (const auto& [number, name] : kSignals) {
    if (result.ending == Ending::kSignalled && result.code == number) return name;
  }
  return nullptr;
}

absl::StatusOr<Binary> WithHelper(const std::string& helper, const Plan& plan, absl::string_view ir,
                                  const std::vector<std::string>& bitcode,
                                  const BuildOptions& options) {
  const Json job = {{"plan", JsonOf(plan)}, {"options", JsonOf(options)}, {"bitcode", bitcode}};
  ToolResult result = RunTool(
      {{helper, "generate", job.Dump()}, std::string(ir), options.timeout, kMaxBinaryBytes});
  const int status = result.ending == Ending::kNonZeroExit ? result.code : 0;
  const bool has_read = absl::StrContains(result.err, kHelperHasRead);
  result.err = absl::StrReplaceAll(result.err, {{kHelperHasRead, ""}});
  // A host that ignores SIGCHLD leaves only the output to judge by.
  if (status == kHelperRefused || absl::StartsWith(result.out, "{")) {
    const JsonReader why = JsonReader::Parse(result.out);
    return Refusal(ValueNamed<Code>(why.Text("code"), kCodeNames).value_or(Code::kToolFailed),
                   why.Text("message"), Remedy::Decode(why.Text("remedy")));
  }
  if (result.ending == Ending::kAbsent || status == kHelperCannotRun) {
    return Refusal(Code::kToolMissing, result.status.message(),
                   "Install isa-probe with its code generators (ISAPROBE_BUILD_VERIFY)");
  }
  if (status == kHelperOutOfMemory) {
    return Refusal(Code::kToolFailed, "LLVM ran out of memory",
                   "Raise the limit, or split the module");
  }
  if (const char* signal = CrashSignalOf(result)) {
    return has_read ? Refusal(Code::kUnsupportedOperation,
                              absl::StrCat("LLVM crashed on this module, with ", signal),
                              "Find the cause with llvm-reduce, and lower it another way")
                    : Refusal(Code::kBadModule,
                              absl::StrCat("LLVM crashed while reading this module, with ", signal),
                              "Check its nvvm.annotations, or if it is bitcode, that it is whole");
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
  return is_llc_ ? GenerateWithLlc(program_, plan, ir, files, options)
                 : WithHelper(program_, plan, ir, files, options);
}

}  // namespace isaprobe::internal
