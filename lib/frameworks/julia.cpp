// What can be seen of Julia's GPU packages: the tools and bitcode among a depot's artifacts.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/amd/probe/device_libs.h"
#include "lib/frameworks/reading.h"
#include "lib/frameworks/rules.h"
#include "lib/model/codes.h"
#include "lib/model/framework.h"
#include "lib/model/gpu.h"
#include "lib/model/inventory.h"
#include "lib/model/recorded.h"
#include "lib/model/remedy.h"
#include "lib/model/sm_target.h"
#include "lib/model/tool_kind.h"
#include "lib/support/containers.h"
#include "lib/support/paths.h"
#include "lib/support/unicode.h"
#include "lib/support/versions.h"
#include "lib/system/files.h"
#include "lib/system/search.h"
#include "lib/verdicts/judgement.h"

namespace isaprobe::internal {
namespace {

void NoteOlderBitcode(const Inventory& inventory, const DeviceLibs& theirs, Framework& julia) {
  for (const DeviceLibs& ours : inventory.device_libs) {
    if (!ours.Usable() || ours.producer.major <= theirs.producer.major) continue;
    julia.notes.push_back({Code::kMixedInstalls,
                           Printable(absl::StrCat(
                               "Julia's artifact ", theirs.path, " has device libraries from LLVM ",
                               theirs.producer.major, ", older than those from LLVM ",
                               ours.producer.major, " in ", ours.path)),
                           "If kernels fail to link or load in Julia, update AMDGPU.jl or "
                           "Reactant, or use a ROCm of the artifact's age"});
    return;
  }
}

void ReadJulia(Environment& environment, std::vector<Framework>& found) {
  std::vector<Place> depots = environment.search().Folders("JULIA_DEPOT_PATH");
  for (const Place& home : environment.search().Folders("HOME")) {
    depots.push_back({JoinPath(home.path, ".julia"), home.origin});
  }
  Framework julia{"julia", "julia", "artifacts", ""};
  for (const Place& depot : DistinctFolders(depots, environment.search())) {
    const std::string artifacts = JoinPath(depot.path, "artifacts");
    for (const char* pattern : {"*/bin/ptxas", "*/lib/cuda/bin/ptxas"}) {
      for (const std::string& path : Glob(artifacts, pattern)) {
        julia.tools.push_back(AskTool(environment, kPtxas, path));
      }
    }
    for (const char* pattern :
         {"*/amdgcn/bitcode", "*/lib/amdgcn/bitcode", "*/lib/rocm/amdgcn/bitcode"}) {
      for (const std::string& path : Glob(artifacts, pattern)) {
        DeviceLibs libs;
        libs.path = path;
        ExamineDeviceLibs(libs);
        if (!libs.Usable() || libs.files.empty()) continue;
        julia.tools.push_back({"device-libs", path, libs.producer});
        NoteOlderBitcode(environment.session().inventory(), libs, julia);
      }
    }
    if (julia.folder.empty() && !julia.tools.empty()) julia.folder = artifacts;
  }
  if (!julia.tools.empty()) found.push_back(std::move(julia));
}

// A depot holds the artifacts of all its projects, so only a fault of every one is certain.
void JudgeJulia(Judgement& judgement) {
  std::optional<Verdict> failed;
  for (const PickedTool& tool : judgement.framework().tools) {
    if (judgement.gpu().sm() == nullptr || tool.kind != kPtxas.name) continue;
    Framework alone = judgement.framework();
    alone.tools = {tool};
    Judgement trial(judgement.inventory(), alone, judgement.gpu());
    if (trial.CheckAssembler(kPtxas, judgement.gpu().sm()->With(SmSuffix::kBase))) {
      judgement.verdict().tool = tool;
      failed.reset();
      break;
    }
    failed = std::move(trial.verdict());
  }
  if (failed) {
    judgement.verdict() = *std::move(failed);
  } else {
    judgement.CannotJudge("are shared by every project, and which ones a project uses is not read",
                          Remedy());
  }
}

Remedy OtherJulia(const Inventory& inventory, const Framework& /*julia*/, const Gpu& gpu) {
  const std::vector<Assembler> releases = RecordedCudaReleases();
  for (auto release = releases.rbegin(); release != releases.rend() && gpu.sm() != nullptr;
       ++release) {
    if (Contains(release->targets, gpu.sm()->With(SmSuffix::kBase)) &&
        Release(release->version) <= inventory.driver.cuda.value_or(release->version)) {
      return absl::StrCat("In Julia, choose a ", release->version.major,
                          ".x runtime: CUDA.set_runtime_version!(v\"",
                          Release(release->version).ToString(),
                          "\"). A pip wheel does nothing there");
    }
  }
  return "In Julia, update CUDA.jl";
}

}  // namespace

extern const Rules kJuliaRules = {
    "julia",
    /*other_names=*/"",
    /*packages=*/"",
    /*variables=*/"",
    /*signs=*/"julia|.jl|on cuda 13+",
    ReadJulia,
    JudgeJulia,
    OtherJulia,
    nullptr,
    /*may_be_unused=*/true,
    /*compiles=*/true,
};

}  // namespace isaprobe::internal
