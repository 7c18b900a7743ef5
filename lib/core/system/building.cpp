#include "lib/core/system/building.h"

#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/remedy.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/elf.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/core/system/run_tools.h"

namespace isaprobe::internal {

absl::Status ToolChanged(const Tool& tool, absl::string_view how) {
  return Refusal(Code::kToolChanged,
                 absl::StrCat(Printable(tool.path), " has changed since the plan was made: ", how),
                 {"Take the snapshot again, or ", Use{Control::kProbeAgain}});
}

absl::Status CheckSameSize(const Tool& tool) {
  const FileInfo info = Stat(tool.path);
  if (!info.Exists()) return ToolChanged(tool, ErrorText(info.error));
  if (info.size == tool.file_size) return absl::OkStatus();
  return ToolChanged(tool, absl::StrCat("it has ", info.size, " bytes, not ", tool.file_size));
}

// Builds of one release often share a size, and a wrapper script hides any change.
absl::Status CheckUnchanged(const Identification& how, const Tool& tool, absl::Duration timeout) {
  ISAPROBE_RETURN_IF_ERROR(CheckSameSize(tool));
  Program now;
  now.path = tool.path;
  IdentifyPrograms(how, {&now}, timeout);
  if (!now.Usable()) {
    return Refusal(Code::kToolFailed, now.problem, "Repair the tool, or plan again");
  }
  if (now.version == tool.version && now.build == tool.build) return absl::OkStatus();
  return ToolChanged(tool, absl::StrCat("it is ", now.version.ToString(),
                                        ", not the planned build of ", tool.version.ToString()));
}

absl::StatusOr<ToolResult> FilterThrough(std::vector<std::string> argv, absl::string_view input,
                                         const BuildOptions& options) {
  ToolResult result =
      RunTool({std::move(argv), std::string(input), options.timeout, kMaxBinaryBytes});
  if (result.ending == Ending::kNonZeroExit && Finished(result)) {
    return Refusal(Code::kBuildFailed, result.status.message(), "");
  }
  if (result.ending == Ending::kAbsent) return Refusal(Code::kToolMissing, result.status.message());
  if (!result.status.ok()) return Refusal(Code::kToolFailed, result.status.message(), "");
  return result;
}

absl::StatusOr<Binary> MakeElf(std::vector<std::string> argv, absl::string_view input,
                               const BuildOptions& options) {
  const std::string tool = argv[0];
  ISAPROBE_ASSIGN_OR_RETURN(ToolResult result, FilterThrough(std::move(argv), input, options));
  // The only judge left when the host has taken the exit status.
  if (!IsElf(result.out)) {
    return Refusal(Code::kBuildFailed,
                   absl::StrCat(Printable(tool),
                                " wrote no ELF file: ", Printable(result.err.substr(0, 4000))),
                   "");
  }
  if (!ReadWholeElf(result.out)) {
    return Refusal(
        Code::kToolFailed,
        absl::StrCat(Printable(tool), " stopped after ", result.out.size(), " bytes of its output"),
        "It may have been killed, as for lack of memory; build again");
  }
  return Binary{std::move(result.out), std::move(result.err), ""};
}

absl::Status CheckLinker(const Identification& how, const Plan& plan, const BuildOptions& options) {
  if (!plan.linker) {
    for (const Note& why : plan.notes) {
      if (why.code == NameOf(Code::kNoLinker)) {
        return Refusal(Code::kNoLinker, why.message, why.remedy);
      }
    }
    return Refusal(Code::kNoLinker, "the plan has no linker");
  }
  return CheckUnchanged(how, *plan.linker, options.timeout);
}

std::vector<std::string> CompanionFolders(const Plan& plan, const BuildOptions& options) {
  std::vector<std::string> folders;
  for (const std::optional<Tool>& tool :
       {plan.nvidia ? plan.nvidia->assembler : std::nullopt, plan.linker}) {
    if (!tool || tool->path.empty()) continue;
    AddOnce(folders, DirName(tool->path));
    AddOnce(folders, DirName(RealPath(tool->path)));
  }
  for (const std::string& folder : options.tool_folders) AddOnce(folders, AbsolutePath(folder));
  return folders;
}

std::string Companion(const char* name, const Plan& plan, const BuildOptions& options) {
  for (const std::string& folder : CompanionFolders(plan, options)) {
    if (Stat(JoinPath(folder, name)).executable) return JoinPath(folder, name);
  }
  return name;
}

}  // namespace isaprobe::internal
