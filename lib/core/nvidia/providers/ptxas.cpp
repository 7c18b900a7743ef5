// NVIDIA's assembler, as a program.

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "isaprobe/build.h"
#include "isaprobe/prober.h"
#include "isaprobe/subprocess.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/origin.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/nvidia/probe/tool_output.h"
#include "lib/core/nvidia/providers/toolkit.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/building.h"
#include "lib/core/system/explicit_choice.h"
#include "lib/core/system/image_scope.h"
#include "lib/core/system/programs.h"
#include "lib/core/system/provider.h"
#include "lib/core/system/run_tools.h"
#include "lib/core/system/search.h"

namespace isaprobe::internal {
namespace {

constexpr Version kListsTargets = {13, 1};

constexpr Identification kIdentifyPtxas = {
    [](Program& program) { return IdentifyRecordedFile("ptxas", program); },
    [](absl::string_view text, Program& program) {
      return IdentifyCudaBanner(text, "ptxas", "assembler", program);
    }};

void TakeRecordedFacts(Assembler& assembler) {
  for (const RecordedCudaBuild& build : RecordedCudaBuilds()) {
    // One that cannot be asked has the lists that all builds of its release share.
    const bool is_alike =
        IsInImage() ? Release(build.version) == Release(assembler.version)
                    : build.version == assembler.version && assembler.build == build.build;
    if (!is_alike) continue;
    Assembler recorded = AssemblerOf(build);
    assembler.ptx = std::move(recorded.ptx);
    assembler.targets = std::move(recorded.targets);
    assembler.source = Source::kRecorded;
  }
}

// One way to learn a list from ptxas. `read` fills the list in if it can.
struct Inquiry {
  Version since;
  std::vector<std::string> args;
  const char* subject;
  bool (*known)(const Assembler& assembler);
  void (*read)(const std::string& output, Assembler& assembler);
  bool answers_by_failing = false;
};

bool KnowsPtx(const Assembler& assembler) { return !assembler.ptx.empty(); }
bool KnowsTargets(const Assembler& assembler) { return !assembler.targets.empty(); }

// Puts each inquiry to each assembler that it can still tell something, all at once.
void Inquire(const std::vector<Inquiry>& inquiries, bool last_chance,
             const std::vector<Assembler*>& assemblers, absl::Duration timeout) {
  std::vector<ToolCall> calls;
  std::vector<std::pair<Assembler*, const Inquiry*>> asked;
  for (Assembler* assembler : assemblers) {
    for (const Inquiry& inquiry : inquiries) {
      if (!assembler->Usable() || inquiry.known(*assembler) || assembler->version < inquiry.since) {
        continue;
      }
      calls.push_back(Question(inquiry.args, timeout));
      calls.back().argv.insert(calls.back().argv.begin(), assembler->path);
      asked.emplace_back(assembler, &inquiry);
    }
  }
  const std::vector<ToolResult> results = RunTools(calls);
  for (std::size_t i = 0; i < asked.size(); ++i) {
    const auto [assembler, inquiry] = asked[i];
    const ToolResult& result = results[i];
    if (inquiry->answers_by_failing ? Finished(result) : result.status.ok()) {
      inquiry->read(result.out + result.err, *assembler);
    }
    if (!inquiry->known(*assembler) && (last_chance || !Finished(result))) {
      RecordNoAnswer(*assembler, result, inquiry->subject);
    }
  }
}

void IdentifyAssemblers(const std::vector<Assembler*>& assemblers, absl::Duration timeout) {
  IdentifyPrograms(kIdentifyPtxas, assemblers, timeout);
  for (Assembler* assembler : assemblers) {
    if (assembler->Usable()) TakeRecordedFacts(*assembler);
  }
}

// Asks each for the lists that it still lacks.
void AskForLists(const std::vector<Assembler*>& assemblers, absl::Duration timeout) {
  // The list options cost a fifth of what the older ways do.
  Inquire({{{13, 0},
            {"--list-version"},
            "its PTX versions",
            KnowsPtx,
            [](const std::string& text, Assembler& a) { a.ptx = ParsePtxVersions(text); }},
           {kListsTargets,
            {"--list-arch"},
            "its targets",
            KnowsTargets,
            [](const std::string& text, Assembler& a) { a.targets = ParsePtxasArchs(text); }}},
          /*last_chance=*/false, assemblers, timeout);
  const auto read_newest = [](const std::string& text, Assembler& assembler) {
    if (const std::optional<Version> newest = ParseNewestPtx(text)) {
      assembler.ptx = PtxVersionsUpTo(*newest);
    }
  };
  Inquire({{{},
            {"--help"},
            "its targets",
            KnowsTargets,
            [](const std::string& text, Assembler& a) { a.targets = ParsePtxasTargets(text); }},
           {{},
            {"--input-as-string", kTooNewPtx},
            "its PTX versions",
            KnowsPtx,
            read_newest,
            /*answers_by_failing=*/true}},
          /*last_chance=*/true, assemblers, timeout);
}

class PtxasTool final : public Provider {
 public:
  constexpr PtxasTool() : Provider(kPtxas) {}

  absl::Status TakeOptions(Surroundings& here, Inventory& inventory) const override {
    const Options& options = here.options();
    std::vector<Assembler>& assemblers = inventory.assemblers;
    const auto is_ptxas = [](const Assembler& assembler) { return assembler.Is(kPtxas); };
    if (options.cuda_release) {
      ISAPROBE_ASSIGN_OR_RETURN(Assembler recorded, RecordedCuda(*options.cuda_release));
      assemblers.insert(assemblers.begin(), std::move(recorded));
      Pin("", Origin::Kind::kCudaOption, /*from_snapshot=*/false, is_ptxas, assemblers);
    } else if (const std::optional<Place> named = ExplicitChoice(
                   options.ptxas, Origin::Kind::kPtxasOption, "ISA_PROBE_PTXAS", here.search())) {
      Pin(LocateProgram(named->path, here.search()), named->origin, here.from_snapshot(), is_ptxas,
          assemblers);
    }
    return absl::OkStatus();
  }

  void Ask(const std::vector<Program*>& tools, const LlvmFacts& /*llvm*/,
           absl::Duration timeout) const override {
    IdentifyAssemblers(tools, timeout);
    AskForLists(tools, timeout);
  }

  // The recorded builds of a release all have the same lists.
  void Glance(const std::vector<Program*>& tools, const LlvmFacts& /*llvm*/,
              absl::Duration timeout) const override {
    IdentifyAssemblers(tools, timeout);
    for (Assembler* assembler : tools) {
      if (!assembler->Usable() || KnowsPtx(*assembler)) continue;
      absl::StatusOr<Assembler> release = RecordedCuda(Release(assembler->version));
      if (!release.ok()) continue;
      assembler->ptx = std::move(release->ptx);
      assembler->targets = std::move(release->targets);
      assembler->presumed = true;
    }
    AskForLists(tools, timeout);
  }

  void Confirm(const std::vector<Program*>& tools, absl::Duration timeout) const override {
    // One that cannot list its targets checks every -arch before it reads its input, so one call
    // tests both lists.
    std::vector<ToolCall> calls;
    for (const Assembler* assembler : tools) {
      if (assembler->version >= kListsTargets) continue;
      calls.push_back(Question({assembler->path, "--input-as-string", kTooNewPtx}, timeout));
      for (const SmTarget& target : assembler->targets) {
        calls.back().argv.push_back("-arch=" + target.Name());
      }
    }
    const std::vector<ToolResult> results = RunTools(calls);
    auto next = results.begin();
    for (Assembler* assembler : tools) {
      assembler->presumed = false;
      if (assembler->version < kListsTargets) {
        const ToolResult& result = *next++;
        if (!Finished(result)) {
          RecordNoAnswer(*assembler, result, "its PTX versions");
        } else if (ParseNewestPtx(result.out + result.err) == assembler->ptx.back()) {
          continue;
        }
      }
      assembler->ptx.clear();
      assembler->targets.clear();
    }
    AskForLists(tools, timeout);
  }

  absl::StatusOr<Binary> Build(const Plan& plan, const Inputs& inputs,
                               const BuildOptions& options) const override {
    const Tool& tool = *plan.nvidia->assembler;
    if (tool.path.empty()) {
      return Refusal(Code::kNotInstalled,
                     absl::StrCat("ptxas ", tool.version.ToString(),
                                  " is a recorded release, not an installed one"),
                     {"Install it, and plan without ", Use{Control::kCudaRelease}});
    }
    ISAPROBE_RETURN_IF_ERROR(CheckUnchanged(kIdentifyPtxas, tool, options.timeout));
    // Given "-", ptxas would copy its input to a temporary file.
    std::vector<std::string> argv = {tool.path,    "-arch", plan.nvidia->arch,
                                     "/dev/stdin", "-o",    "/dev/stdout"};
    if (options.relocatable) argv.emplace_back("--compile-only");
    for (std::string& flag : PtxasFlags(options)) argv.push_back(std::move(flag));
    return MakeElf(std::move(argv), inputs.front(), options);
  }
};

constexpr PtxasTool kPtxasTool;

}  // namespace

const Provider& PtxasProvider() { return kPtxasTool; }

}  // namespace isaprobe::internal
