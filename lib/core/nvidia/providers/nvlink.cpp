// NVIDIA's linker of relocatable cubins.

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "isaprobe/build.h"
#include "lib/core/model/code_object.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/nvidia/probe/tool_output.h"
#include "lib/core/nvidia/providers/toolkit.h"
#include "lib/core/support/elf.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/building.h"
#include "lib/core/system/input_folder.h"
#include "lib/core/system/programs.h"
#include "lib/core/system/provider.h"
#include "lib/core/system/run_tools.h"

namespace isaprobe::internal {
namespace {

constexpr Identification kIdentifyNvlink = {
    [](Program& program) { return IdentifyRecordedFile("nvlink", program); },
    [](absl::string_view text, Program& program) {
      return IdentifyCudaBanner(text, "nvlink", "link", program);
    }};

class NvlinkTool final : public Provider {
 public:
  constexpr NvlinkTool() : Provider(kNvlink) {}

  void Ask(const std::vector<Program*>& tools, const LlvmFacts& /*llvm*/,
           absl::Duration timeout) const override {
    IdentifyPrograms(kIdentifyNvlink, tools, timeout);
    std::vector<Program*> unrecorded;
    std::vector<ToolCall> calls;
    for (Program* nvlink : tools) {
      if (!nvlink->Usable() || RecordedCuda(Release(nvlink->version)).ok()) continue;
      unrecorded.push_back(nvlink);
      calls.push_back(Question({nvlink->path, "--help"}, timeout));
    }
    const std::vector<ToolResult> results = RunTools(calls);
    for (std::size_t i = 0; i < results.size(); ++i) {
      unrecorded[i]->targets = ParsePtxasTargets(results[i].out, "--arch");
      if (!Finished(results[i])) RecordNoAnswer(*unrecorded[i], results[i], "its targets");
    }
  }

  absl::StatusOr<Binary> Build(const Plan& plan, const Inputs& inputs,
                               const BuildOptions& options) const override {
    ISAPROBE_RETURN_IF_ERROR(CheckLinker(kIdentifyNvlink, plan, options));
    std::vector<std::string> argv = {plan.linker->path, "-arch", plan.nvidia->arch, "-o",
                                     "/dev/stdout"};
    if (options.relocatable) argv.emplace_back("-r");
    InputFolder folder;
    const std::size_t first = argv.size();
    for (const absl::string_view cubin : inputs) {
      // nvlink passes over a file that it does not recognise, and says nothing.
      const std::optional<ElfHeader> header = ReadWholeElf(cubin);
      if (!header || header->machine != kCudaMachine || !header->relocatable) {
        return Refusal(
            Code::kBuildFailed,
            absl::StrCat("input ", argv.size() - first + 1, " is not a whole, relocatable cubin"),
            "Give its PTX, or build it as relocatable");
      }
      ISAPROBE_ASSIGN_OR_RETURN(argv.emplace_back(), folder.Add(cubin, ".cubin"));
    }
    return MakeElf(std::move(argv), "", options);
  }
};

constexpr NvlinkTool kNvlinkTool;

}  // namespace

const Provider& NvlinkProvider() { return kNvlinkTool; }

}  // namespace isaprobe::internal
