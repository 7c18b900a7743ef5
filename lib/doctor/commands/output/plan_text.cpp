#include "lib/doctor/commands/output/plan_text.h"

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/support/paths.h"
#include "lib/doctor/commands/output/quiet_notes.h"

namespace isaprobe::internal {
namespace {

std::string ToolText(absl::string_view name, const Tool& tool) {
  return absl::StrCat(name, " ", tool.version.ToString(), ", ",
                      tool.path.empty() ? "not installed" : tool.path);
}

void NvidiaRows(const Plan& plan, const NvidiaPlan& nvidia, Page& page) {
  page.Row("target",
           absl::StrCat(plan.llvm.cpu, ", PTX ", nvidia.ptx_isa.ToString(),
                        nvidia.arch == plan.llvm.cpu ? "" : ", assembled for " + nvidia.arch));
  const InlinePtx& most = nvidia.inline_ptx;
  if (most.target != plan.llvm.cpu || (page.verbose() && most.ptx_isa != nvidia.ptx_isa)) {
    page.Row("inline PTX", absl::StrCat(most.target, ", PTX ", most.ptx_isa.ToString()));
  }
  page.Row("assembler", nvidia.assembler
                            ? ToolText(AssemblerKind(nvidia.route).name, *nvidia.assembler)
                            : "the driver's JIT");
  if (!plan.bitcode.empty()) page.Row("bitcode", plan.bitcode[0]);
}

void AmdRows(const Plan& plan, const AmdPlan& amd, Page& page) {
  page.Row(
      "target",
      absl::StrCat(amd.target_id, ", code object v", amd.code_object_version, ", wave",
                   amd.wavefront_size,
                   amd.lds_bytes > 0 ? absl::StrCat(", ", amd.lds_bytes / 1024, " KiB LDS") : ""));
  if (plan.bitcode.empty()) return;
  page.Row("bitcode", absl::StrCat(DirName(plan.bitcode[0]), " (", plan.bitcode.size(), " files)"));
  if (page.verbose()) {
    page.Row("", absl::StrJoin(plan.bitcode, " ", [](std::string* out, const std::string& file) {
               *out += BaseName(file);
             }));
  }
}

// LLVM's AMD features would fill a screen, so only the short names lead.
std::string FeaturesText(const Plan& plan, bool verbose) {
  if (plan.nvidia || verbose) return absl::StrJoin(plan.features, " ");
  std::vector<std::string> shown;
  for (const char* name : {"mfma", "wmma", "xf32", "fp8-fnuz", "fp8-ocp", "fp4"}) {
    if (plan.HasFeature(name)) shown.emplace_back(name);
  }
  shown.push_back(absl::StrCat("(--verbose lists all ", plan.features.size(), ")"));
  return absl::StrJoin(shown, " ");
}

std::string Figure(std::optional<int> limit) { return limit ? absl::StrCat(*limit) : "?"; }

std::string Kib(std::optional<int> bytes) {
  return bytes ? absl::StrCat(*bytes / 1024.0, " KiB") : "? KiB";
}

void LimitRows(const Limits& limits, Page& page) {
  if (!limits.shared_bytes_per_block) {
    page.Row("limits", "unknown for this GPU");
    return;
  }
  page.Row("each block", absl::StrCat(Figure(limits.max_threads_per_block), " threads, ",
                                      Kib(limits.shared_bytes_per_block), " shared (",
                                      Kib(limits.static_shared_bytes), " static), ",
                                      Figure(limits.registers_per_thread), " registers a thread",
                                      limits.max_blocks_per_cluster > 0
                                          ? ", clusters of " + Figure(limits.max_blocks_per_cluster)
                                          : ""));
  page.Row(
      "each SM",
      absl::StrCat(Figure(limits.max_warps_per_sm), " warps, ", Figure(limits.max_blocks_per_sm),
                   " blocks, ", Kib(limits.shared_bytes_per_sm), " shared, ",
                   Figure(limits.registers_per_sm), " registers",
                   limits.tensor_memory_columns > 0
                       ? ", " + Figure(limits.tensor_memory_columns) + " TMEM columns"
                       : ""));
}

}  // namespace

void AnswerRows(const absl::StatusOr<Plan>& answer, Page& page) {
  if (!answer.ok()) {
    page.NoteRows("no plan", RefusalOf(answer.status()), Ink::kBad);
    return;
  }
  const Plan& plan = *answer;
  if (plan.nvidia) NvidiaRows(plan, *plan.nvidia, page);
  if (plan.amd) AmdRows(plan, *plan.amd, page);
  if (plan.linker) page.Row("linker", ToolText(plan.nvidia ? "nvlink" : "ld.lld", *plan.linker));
  page.Row("llvm",
           absl::StrCat(plan.llvm_version.ToString(), ": ", plan.llvm.triple, " ", plan.llvm.cpu,
                        plan.llvm.features.empty() ? "" : " ", plan.llvm.features));
  if (!plan.module_flags.empty()) {
    page.Row("IR flags", absl::StrJoin(plan.module_flags, " ", absl::PairFormatter("=")));
  }
  if (!plan.features.empty()) page.Row("features", FeaturesText(plan, page.verbose()));
  LimitRows(plan.limits, page);
  page.Row("limited by",
           plan.limited_by.empty() ? "no one part" : absl::StrJoin(plan.limited_by, ", "));
  if (page.verbose()) page.Row("fingerprint", plan.fingerprint);
  for (const Note& note : page.verbose() ? plan.notes : QuietNotes(plan.notes)) {
    page.NoteRows("note", note, Ink::kWarn);
  }
}

}  // namespace isaprobe::internal
