// LLVM's linker, which makes a code object of an AMDGPU object file.

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "isaprobe/build.h"
#include "lib/core/amd/probe/tool_output.h"
#include "lib/core/model/amd_gpus.h"
#include "lib/core/model/code_object.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/support/elf.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/building.h"
#include "lib/core/system/input_folder.h"
#include "lib/core/system/mapped_file.h"
#include "lib/core/system/programs.h"
#include "lib/core/system/provider.h"

namespace isaprobe::internal {
namespace {

// Starting lld costs more than all the rest of an AMD plan.
bool IdentifyLldFile(Program& lld) {
  constexpr std::size_t kMaxScanBytes = std::size_t{1} << 20;
  const std::string constants = ReadElfSection(lld.path, ".rodata", kMaxScanBytes);
  for (std::size_t at = constants.find("LLD "); at != std::string::npos;
       at = constants.find("LLD ", at + 1)) {
    const std::optional<Version> version =
        LeadingVersion(absl::string_view(constants).substr(at + 4, 16));
    if (!version || version->patch < 0) continue;
    lld.version = *version;
    return true;
  }
  return false;
}

bool IdentifyLldBanner(absl::string_view text, Program& lld) {
  const std::optional<Version> version = ParseLldVersion(text);
  if (version) lld.version = *version;
  return version.has_value();
}

constexpr Identification kIdentifyLld = {IdentifyLldFile, IdentifyLldBanner};

// lld links any AMDGPU object, and only the runtime would notice a wrong one.
absl::Status CheckObjectFits(const Plan& plan, absl::string_view bytes) {
  const auto refuse = [](const auto&... what) {
    return Refusal(
        Code::kBuildFailed, absl::StrCat("the object is ", what...),
        "Have LLVM emit an object file with the plan's triple, cpu, features and module flags");
  };
  const std::optional<ElfHeader> header = ReadWholeElf(bytes);
  if (!header) return refuse("not a whole ELF file");
  const std::optional<CodeObject> object = CodeObjectOf(*header);
  if (!object) return refuse("not for an AMD GPU");
  ISAPROBE_ASSIGN_OR_RETURN(const GfxTarget planned, ParseGfxTarget(plan.amd->target_id));
  const bool unlisted = object->target.processor.empty();
  if (unlisted ? FindAmdGpu(planned.processor) != nullptr : !LoadsOn(object->target, planned)) {
    return refuse("for ", unlisted ? "an unknown processor" : object->target.Name(),
                  ", but the plan is for ", planned.Name());
  }
  // Version 5 moved the implicit arguments, which the plan's bitcode reads.
  const int version = plan.amd->code_object_version;
  const bool bitcode_differs = object->version < 5 && version >= 5 && !plan.bitcode.empty() &&
                               !absl::StrContains(SectionIn(bytes, ".comment"), kOwnVersionMark);
  if (object->version > version || bitcode_differs) {
    return refuse("of code object version ", object->version, ", but the plan is for ", version);
  }
  return absl::OkStatus();
}

class LldTool final : public Provider {
 public:
  constexpr LldTool() : Provider(kLld) {}

  void Ask(const std::vector<Program*>& tools, const LlvmFacts& /*llvm*/,
           absl::Duration timeout) const override {
    IdentifyPrograms(kIdentifyLld, tools, timeout);
  }

  absl::StatusOr<Binary> Build(const Plan& plan, const Inputs& inputs,
                               const BuildOptions& options) const override {
    ISAPROBE_RETURN_IF_ERROR(CheckLinker(kIdentifyLld, plan, options));
    // A kernel is linked in less time than it takes to start threads.
    std::vector<std::string> argv = {plan.linker->path, "--threads=1", "-o", "-"};
    if (options.relocatable) {
      argv.emplace_back("-r");
    } else {
      // The code generator has made undefined functions hidden, and lld never lets those pass.
      argv.insert(argv.end(), {"-shared", options.binds_variables ? "-zundefs" : "--no-undefined"});
    }
    InputFolder folder;
    for (const absl::string_view object : inputs) {
      ISAPROBE_RETURN_IF_ERROR(CheckObjectFits(plan, object));
      ISAPROBE_ASSIGN_OR_RETURN(argv.emplace_back(), inputs.size() == 1
                                                         ? absl::StatusOr<std::string>("/dev/stdin")
                                                         : folder.Add(object, ".o"));
    }
    argv.insert(argv.end(), options.extra_args.begin(), options.extra_args.end());
    return MakeElf(std::move(argv), inputs.size() == 1 ? inputs.front() : "", options);
  }
};

constexpr LldTool kLldTool;

}  // namespace

const Provider& LldProvider() { return kLldTool; }

}  // namespace isaprobe::internal
