#include "lib/doctor/commands/exports/mlir_flags.h"

#include <iterator>
#include <optional>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "isaprobe/doctor.h"
#include "isaprobe/plan.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/remedy.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/unicode.h"
#include "lib/doctor/commands/common/query.h"
#include "lib/doctor/read/records/toolkit.h"

namespace isaprobe::internal {
namespace {

// MLIR's option parser splits at spaces, and a list again at commas. Each takes off one wrapping.
std::string MlirValue(const std::string& text, bool in_list) {
  if (text.find_first_of(" \t\n,'\"{}") == std::string::npos) return text;
  const char* quote = absl::StrContains(text, '"') ? "'" : "\"";
  const std::string quoted = absl::StrCat(quote, text, quote);
  return in_list ? absl::StrCat("{", quoted, "}") : quoted;
}

// MLIR's own options for what an LLVM with module flags no longer takes as features.
std::vector<std::string> MlirTargetOptions(const Plan& plan) {
  std::vector<std::string> options;
  if (!SettingFlags(plan).empty()) options.push_back("arch=" + plan.amd->target_id);
  if (plan.amd->wavefront_size == 32 ||
      (!options.empty() && plan.amd->wavefront_sizes.size() > 1)) {
    options.push_back(absl::StrCat("wavesize=", plan.amd->wavefront_size));
  }
  return options;
}

std::string AttachPass(const Plan& plan, const LlvmFacts& llvm) {
  std::vector<std::string> options = {"triple=" + plan.llvm.triple, "chip=" + plan.llvm.cpu};
  if (!plan.llvm.features.empty()) options.push_back("features=" + plan.llvm.features);
  if (plan.amd) {
    options.push_back(absl::StrCat("abi=", 100 * plan.amd->code_object_version));
    if (llvm.amd_module_flags) {
      absl::c_move(MlirTargetOptions(plan), std::back_inserter(options));
    } else {
      options.push_back(absl::StrCat("wave64=", plan.amd->wavefront_size == 64 ? "true" : "false"));
    }
  }
  if (plan.amd && plan.math.fast != plan.math.finite_only) {
    options.emplace_back(plan.math.fast ? "unsafe-math=true" : "finite-only=true");
  } else if (plan.math.fast) {
    options.emplace_back("fast=true");
  }
  if (plan.math.flush_denormals) options.emplace_back(plan.amd ? "daz=true" : "ftz=true");
  if (plan.amd && !plan.math.precise_sqrt) options.emplace_back("correct-sqrt=false");
  for (const std::string& file : plan.bitcode) {
    // MLIR defines the controls itself.
    if (!absl::StartsWith(BaseName(file), "oclc_")) {
      options.push_back("l=" + MlirValue(file, /*in_list=*/true));
    }
  }
  return absl::StrCat(plan.amd ? "--rocdl" : "--nvvm",
                      "-attach-target=", absl::StrJoin(options, " "));
}

// MLIR assembles for the chip that it emits, with <toolkit>/bin/ptxas. If that is not what the
// plan does, it is left to write PTX.
std::string NvidiaBinaryOptions(const Plan& plan, const Inventory& inventory,
                                std::vector<Finding>& warnings) {
  const NvidiaPlan& nvidia = *plan.nvidia;
  const std::string ptxas = nvidia.route == Route::kCubin ? nvidia.assembler->path : "";
  const std::optional<Toolkit> toolkit = ToolkitOf(inventory, ptxas);
  if (toolkit && nvidia.arch == plan.llvm.cpu) {
    return "format=bin toolkit=" + MlirValue(toolkit->root, /*in_list=*/false);
  }
  if (nvidia.route != Route::kJit) {
    SayOnce(warnings, {Code::kExportIncomplete,
                       absl::StrCat(nvidia.arch != plan.llvm.cpu
                                        ? absl::StrCat("MLIR would assemble for ", plan.llvm.cpu,
                                                       ", not ", nvidia.arch)
                                        : "MLIR can run only a toolkit's bin/ptxas",
                                    ", so the flags have it write PTX"),
                       absl::StrCat("Assemble that with ",
                                    ptxas.empty() ? "the plan's assembler" : Printable(ptxas),
                                    " -arch ", nvidia.arch)});
  }
  return "format=isa";
}

// MLIR wants one root with amdgcn/bitcode and llvm/bin/ld.lld.
std::string AmdBinaryOptions(const Plan& plan, std::vector<Finding>& warnings) {
  const std::string bitcode = plan.bitcode.empty() ? "" : DirName(plan.bitcode[0]);
  const std::string linker = plan.linker ? plan.linker->path : "";
  absl::string_view root = linker;
  const bool has_linker = absl::ConsumeSuffix(&root, "/lib/llvm/bin/ld.lld") ||
                          absl::ConsumeSuffix(&root, "/llvm/bin/ld.lld");
  if (has_linker && (bitcode.empty() || bitcode == JoinPath(root, "amdgcn/bitcode"))) {
    return "format=bin toolkit=" + MlirValue(std::string(root), /*in_list=*/false);
  }
  SayOnce(warnings,
          {Code::kExportIncomplete,
           "MLIR takes its linker and bitcode from $ROCM_PATH, and no one root has the plan's",
           {"Make one with ", Use{Control::kOverlay}, ", and set ROCM_PATH to it"}});
  return "format=bin";
}

// MLIR 22 swaps the minor and the stepping in this constant, but keeps one that the module has.
std::string IsaVersionGlobal(const Plan& plan) {
  const Version isa = GfxVersion(plan.llvm.cpu).value_or(Version{});
  if (plan.bitcode.empty() || isa.minor == isa.patch) return "";
  const auto control = absl::c_find_if(
      plan.amd->controls, [](const AmdControl& each) { return each.name == kIsaVersionSymbol; });
  return absl::StrCat("llvm.mlir.global linkonce_odr hidden constant @", control->name, "(",
                      control->value, " : i32) {addr_space = 4 : i32} : i32");
}

}  // namespace

void SetMlirFlags(const Plan& plan, const Inventory& inventory, doctor::Flags::Line& line,
                  std::vector<Finding>& warnings) {
  line.words = {
      AttachPass(plan, inventory.llvm),
      "--gpu-module-to-binary=" + (plan.amd ? AmdBinaryOptions(plan, warnings)
                                            : NvidiaBinaryOptions(plan, inventory, warnings))};
  if (!plan.amd) return;
  line.prologue = IsaVersionGlobal(plan);
  if (!line.prologue.empty()) {
    SayOnce(warnings,
            {Code::kExportIncomplete,
             absl::StrCat("MLIR 22 gives ", kIsaVersionSymbol, " a wrong value for ", plan.llvm.cpu,
                          ", with which a device library call can compile to nothing"),
             "Start each gpu.module with: " + line.prologue});
  }
  if (inventory.llvm.amd_module_flags && !MlirTargetOptions(plan).empty()) {
    SayOnce(
        warnings,
        {Code::kExportIncomplete,
         "if this MLIR predates the options arch and wavesize, drop them, give wave64=false for "
         "32 lanes, and have the module carry the plan's module_flags"});
  }
}

}  // namespace isaprobe::internal
