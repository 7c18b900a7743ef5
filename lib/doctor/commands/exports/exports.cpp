#include "lib/doctor/commands/exports/exports.h"

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "isaprobe/doctor.h"
#include "isaprobe/plan.h"
#include "isaprobe/prober.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/nvidia/negotiate/features.h"
#include "lib/core/nvidia/negotiate/remedy.h"
#include "lib/core/nvidia/probe/xla_flags.h"
#include "lib/core/session/session.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/search.h"
#include "lib/doctor/commands/common/query.h"
#include "lib/doctor/commands/exports/build_exports.h"
#include "lib/doctor/commands/exports/framework_exports.h"
#include "lib/doctor/judge/evaluate/plans.h"
#include "lib/doctor/read/records/toolkit.h"
#include "lib/doctor/read/records/triton_releases.h"

namespace isaprobe::internal {
namespace {

struct Exports {
  std::vector<std::pair<std::string, std::string>> variables;
  std::vector<Finding> warnings;

  void Warn(Code code, absl::string_view message, Remedy remedy = {}) {
    SayOnce(warnings, {code, Printable(message), std::move(remedy)});
  }
  doctor::Exports WordedFor(Audience audience) const {
    return {variables, Worded(warnings, audience)};
  }
};

void AddList(const char* name, const std::vector<std::string>& items, const char* separator,
             Exports& exports) {
  if (!items.empty()) exports.variables.emplace_back(name, absl::StrJoin(items, separator));
}

struct Arch {
  SmTarget target;
  bool ptx_only;
};

void AddNvidiaArchs(const std::vector<Arch>& archs, Exports& exports) {
  std::vector<std::string> torch;
  std::vector<std::string> cmake;
  std::vector<std::string> bazel;
  for (Arch arch : archs) {
    AddOnce(cmake, absl::StrCat(absl::StripPrefix(arch.target.Name(), "sm_"),
                                arch.ptx_only ? "-virtual" : ""));
    if (arch.target.suffix == SmSuffix::kFamily) {
      const SmTarget base = arch.target.With(SmSuffix::kBase);
      exports.Warn(
          Code::kExportIncomplete,
          absl::StrCat(
              "PyTorch and Bazel take no family target, so their lists have ", base.Name(), " for ",
              arch.target.Name(), " and lose ",
              absl::StrJoin(
                  MainFeatures(Without(NvidiaFeatures(arch.target), NvidiaFeatures(base))), ", "),
              "; CUDAARCHS keeps it, which needs CMake 3.31.8 or 4.0.2"),
          "To have those everywhere, name each GPU of the family");
      arch.target = base;
    }
    const std::string name(absl::StripPrefix(arch.target.Name(), "sm_"));
    const std::string major = absl::StrCat(arch.target.Generation());
    AddOnce(torch,
            absl::StrCat(major, ".", absl::StripPrefix(name, major), arch.ptx_only ? "+PTX" : ""));

    AddOnce(bazel, (arch.ptx_only ? "compute_" : "sm_") + name);
  }
  AddList("TORCH_CUDA_ARCH_LIST", torch, ";", exports);
  AddList("CUDAARCHS", cmake, ";", exports);
  AddList("HERMETIC_CUDA_COMPUTE_CAPABILITIES", bazel, ",", exports);
}

void AddAmdArchs(const std::vector<Gpu>& gpus, Exports& exports) {
  std::vector<std::string> processors;
  std::vector<std::string> families;
  for (const Gpu& gpu : gpus) {
    const GfxTarget* gfx = gpu.gfx();
    if (gfx == nullptr) continue;
    AddOnce(processors, gfx->processor);
    AddOnce(families, TheRockFamily(gfx->processor));
  }
  AddList("PYTORCH_ROCM_ARCH", processors, ";", exports);
  AddList("NVTE_ROCM_ARCH", processors, ";", exports);
  AddList("TF_ROCM_AMDGPU_TARGETS", processors, ",", exports);
  AddList("THEROCK_AMDGPU_FAMILIES", families, ";", exports);
}

void AddXlaFlags(const std::string& data_dir, Search& search, Exports& exports) {
  std::vector<std::string> flags;
  for (const XlaFlag& flag : SplitXlaFlags(search.Variable("XLA_FLAGS").value_or(""))) {
    // XLA reads such a value as a file name, and stops at such a word.
    if (!absl::StartsWith(flag.text, "-")) {
      exports.Warn(
          Code::kExportIncomplete,
          absl::StrCat("XLA_FLAGS is left as it is, since ", Quoted(flag.text), " is no flag; add ",
                       FormatXlaFlag(kXlaDataDirFlag, data_dir), " yourself"));
      return;
    }
    if (flag.name != kXlaDataDirFlag) flags.push_back(flag.text);
  }
  flags.push_back(FormatXlaFlag(kXlaDataDirFlag, data_dir));
  AddList("XLA_FLAGS", flags, " ", exports);
}

// Points XLA and CUDA builds at the folder that holds `ptxas`.
void AddToolkit(const Tool& ptxas, const std::vector<Gpu>& gpus, Session& session,
                Exports& exports) {
  const std::optional<Toolkit> toolkit = ToolkitOf(session.inventory(), ptxas.path);
  if (!toolkit) {
    exports.Warn(Code::kExportIncomplete, absl::StrCat("XLA cannot be pointed at ", ptxas.path,
                                                       ", since it looks only for bin/ptxas"));
    return;
  }
  const std::string& root = toolkit->root;
  AddXlaFlags(root, session.search(), exports);
  // JAX overrides the flag with its own guess, unless this is set.
  exports.variables.emplace_back("CUDA_ROOT", root);
  if (!toolkit->has_libdevice) {
    exports.Warn(Code::kExportIncomplete,
                 root + " has no nvvm/libdevice, so XLA must find one elsewhere",
                 {"If it cannot: ", InstallPtxas(ptxas.version), ", and start from a new shell"});
    return;
  }
  if (const std::optional<Finding> objection = ObjectionToCudaHome(session, root, gpus)) {
    exports.Warn(Code::kExportConflict,
                 absl::StrCat("CUDA_HOME is left as it is, since with ", root, " there ",
                              objection->message),
                 "For a build from source, use isa-probe env --build");
  } else {
    exports.variables.emplace_back("CUDA_HOME", root);
  }
}

void AddHermeticRelease(Version ptxas, Exports& exports) {
  if (const std::optional<std::string> release = HermeticRelease(ptxas)) {
    exports.variables.emplace_back("HERMETIC_CUDA_VERSION", *release);
  } else {
    exports.Warn(Code::kExportIncomplete,
                 absl::StrCat("HERMETIC_CUDA_VERSION is not set: no release that Bazel's CUDA "
                              "rules are known to fetch has ptxas ",
                              ptxas.ToString()));
  }
}

struct SmPlan {
  SmTarget gpu;
  const Plan* plan;
};

void AddCudaTools(const std::vector<SmPlan>& plans, Session& session, Exports& exports) {
  std::map<int, std::string> ptxas_by_sm;
  const Plan* first = nullptr;
  for (const auto& [gpu, plan] : plans) {
    const NvidiaPlan& nvidia = *plan->nvidia;
    if (nvidia.route != Route::kCubin || !nvidia.assembler) continue;
    if (first == nullptr) AddHermeticRelease(nvidia.assembler->version, exports);
    if (first == nullptr) first = plan;
    if (!nvidia.assembler->path.empty()) ptxas_by_sm[gpu.number] = nvidia.assembler->path;
  }
  for (auto& variable : TritonVariablesFor(ptxas_by_sm)) {
    exports.variables.push_back(std::move(variable));
  }
  // XLA and CUDA builds take one toolkit, which is that of the oldest GPU.
  Tool ptxas;
  for (const auto& [gpu, plan] : plans) {
    const auto own = ptxas_by_sm.find(gpu.number);
    if (own == ptxas_by_sm.end()) continue;
    const std::string& oldest = ptxas_by_sm.begin()->second;
    if (own->second == oldest) {
      ptxas = *plan->nvidia->assembler;
    } else {
      exports.Warn(Code::kExportConflict,
                   absl::StrCat(plan->gpu, " needs another ptxas, ", own->second,
                                ". XLA takes one ptxas, and is pointed at ", oldest));
    }
  }
  const std::vector<std::string>& bitcode = (first != nullptr ? first : plans[0].plan)->bitcode;
  if (!bitcode.empty()) exports.variables.emplace_back("TRITON_LIBDEVICE_PATH", bitcode[0]);
  if (ptxas.path.empty()) {
    exports.Warn(Code::kExportIncomplete,
                 "the plan uses no ptxas, and no variable can tell XLA or Triton its PTX ISA");
  } else {
    std::vector<Gpu> gpus;
    for (const SmPlan& each : plans) gpus.emplace_back(each.gpu);
    AddToolkit(ptxas, gpus, session, exports);
  }
}

// A HIP_CLANG_PATH that is as good as the plan's stays, so that a second run changes nothing:
// what the first exported may lead the search to further installs.
std::string ClangFolder(const Tool& linker, Session& session) {
  std::string old = session.search().Variable("HIP_CLANG_PATH").value_or("");
  std::string folder;
  for (const Program& lld : session.inventory().llds) {
    const std::string home = lld.home.empty() ? DirName(lld.path) : lld.home;
    if (home == old && lld.Usable() && lld.version.major >= linker.version.major) return old;
    if (lld.path == linker.path) folder = home;
  }
  return folder;
}

void AddRocmTools(const Plan& plan, Session& session, Exports& exports) {
  const Inventory& inventory = session.inventory();
  const std::string bitcode = plan.bitcode.empty() ? "" : DirName(plan.bitcode[0]);
  // A bare folder of libraries is no ROCM_PATH, but must stay the loader's choice.
  const bool bare_runtime = inventory.rocm.libraries == RocmRuntime::Libraries::kInRoot;
  std::string root = bare_runtime ? "" : inventory.rocm.root;
  const bool loader_knows = root.empty() || root == "/usr" ||
                            inventory.rocm.libraries == RocmRuntime::Libraries::kNothing;
  std::string libraries = loader_knows ? "" : NameOf(inventory.rocm.libraries);
  for (const DeviceLibs& libs : inventory.device_libs) {
    if (!root.empty() || libs.path != bitcode) continue;
    root = libs.root;
    if (!bare_runtime && !libs.hip_libraries.empty()) libraries = libs.hip_libraries;
  }
  if (!root.empty()) exports.variables.emplace_back("ROCM_PATH", root);
  if (!bitcode.empty()) {
    exports.variables.emplace_back("HIP_DEVICE_LIB_PATH", BitcodeForClang(inventory, bitcode));
  }
  if (plan.linker) {
    exports.variables.emplace_back("HIP_CLANG_PATH", ClangFolder(*plan.linker, session));
  }
  if (auto warning = OldClangWarning(plan, inventory)) {
    SayOnce(exports.warnings, *std::move(warning));
  }
  if (!libraries.empty()) {
    const std::string folder = JoinPath(root, libraries);
    std::vector<std::string> folders =
        Without(SplitOn(session.search().Variable("LD_LIBRARY_PATH").value_or(""), ":"), {folder});
    folders.insert(folders.begin(), folder);
    AddList("LD_LIBRARY_PATH", folders, ":", exports);
  }
  if (absl::StrContains(root + bitcode, ':')) {
    exports.Warn(Code::kExportIncomplete, "a ROCm path holds a ':', at which tools split it");
  }
}

}  // namespace

absl::StatusOr<doctor::Exports> ExportArchitectures(Session& session, const doctor::Query& query) {
  ISAPROBE_ASSIGN_OR_RETURN(const std::vector<Gpu> gpus, ChosenGpus(session, query));
  Exports exports;
  std::vector<Arch> archs;
  for (const Gpu& gpu : gpus) {
    if (gpu.sm() != nullptr) archs.push_back({*gpu.sm(), false});
    if (gpu.sm() != nullptr ? !PtxFloor(*gpu.sm())
                            : !Contains(RecordedGfxProcessors(), gpu.gfx()->processor)) {
      exports.Warn(Code::kUnknownGpu,
                   absl::StrCat(SuggestGpu(gpu.Name()), "No recorded release knows ", gpu.Name()));
    }
  }
  AddNvidiaArchs(archs, exports);
  AddAmdArchs(gpus, exports);
  if (query.gpus.empty()) {
    for (const Finding& note : session.Devices().notes) SayOnce(exports.warnings, note);
  }
  return exports.WordedFor(session.audience());
}

absl::StatusOr<doctor::Exports> ExportVariables(Session& session, const doctor::Query& query) {
  // All or nothing: half an environment would be evaluated just the same.
  ISAPROBE_ASSIGN_OR_RETURN(const std::vector<GpuDecision> decisions, PlanEach(session, query));
  Exports exports;
  session.WithSurroundings();
  std::vector<SmPlan> nvidia;
  std::vector<Arch> archs;
  std::vector<Gpu> gpus;
  const Plan* amd = nullptr;
  for (const auto& [gpu, decision] : decisions) {
    const Plan& plan = *decision.plan;
    gpus.push_back(gpu);
    for (const Finding& note : WarningsOf(decision)) SayOnce(exports.warnings, note);
    if (gpu.sm() != nullptr) {
      nvidia.push_back({*gpu.sm(), &plan});
      archs.push_back({*decision.arch, plan.nvidia->route == Route::kJit});
    } else if (amd == nullptr) {
      amd = &plan;
    } else if (!plan.bitcode.empty() && DirName(plan.bitcode[0]) != DirName(amd->bitcode[0])) {
      exports.Warn(Code::kExportConflict, absl::StrCat(plan.gpu, " needs other device libraries, ",
                                                       DirName(plan.bitcode[0])));
    }
  }
  if (!nvidia.empty()) AddCudaTools(nvidia, session, exports);
  AddNvidiaArchs(archs, exports);
  if (amd != nullptr) AddRocmTools(*amd, session, exports);
  AddAmdArchs(gpus, exports);
  ISAPROBE_RETURN_IF_ERROR(FitToFrameworks(session, gpus, exports.variables, exports.warnings));
  return exports.WordedFor(session.audience());
}

}  // namespace isaprobe::internal
