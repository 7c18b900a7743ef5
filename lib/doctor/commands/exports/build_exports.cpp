#include "lib/doctor/commands/exports/build_exports.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "isaprobe/doctor.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/remedy.h"
#include "lib/core/nvidia/probe/install.h"
#include "lib/core/session/session.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/system/search.h"
#include "lib/doctor/advise/installers.h"
#include "lib/doctor/commands/common/toolchain_choice.h"
#include "lib/doctor/judge/evaluate/source_builds.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/machines/machines.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/builders.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/source_build.h"
#include "lib/doctor/read/toolchains/recipe.h"
#include "lib/doctor/read/toolchains/source_builds.h"

namespace isaprobe::internal {

absl::StatusOr<doctor::Exports> ExportBuildVariables(Session& session, const doctor::Query& query) {
  ISAPROBE_ASSIGN_OR_RETURN(const std::vector<Machine> machines, MachinesOf(session, query, {}));
  ToolchainChooser chooser(session, machines);
  const std::vector<Vendor> vendors = VendorsToBuildFor(session, machines);
  if (vendors.size() > 1) {
    return Refusal(Code::kBadGpu, "one build cannot be for both NVIDIA's and AMD's GPUs",
                   {"Name those of one vendor with ", Use{Control::kGpu}});
  }
  ToolchainChoice choice = chooser.Choose(vendors[0]);
  Verdict& verdict = choice.verdict;
  if (verdict.HasNoObjection()) {
    return doctor::Exports{std::move(choice.variables),
                           Worded(verdict.warnings, session.audience())};
  }
  const bool fails = !verdict.failures.empty();
  // What rules out the toolkit for a GPU comes after what is wrong with it on any.
  Finding why = fails ? verdict.failures.back() : verdict.unknowns[0];
  if (fails) why.message = "no set of the tools here works. With the nearest, " + why.message;
  SpeakInstaller(*machines[0].environment, why.remedy);
  return RefusalAs(fails ? absl::StatusCode::kFailedPrecondition : absl::StatusCode::kUnavailable,
                   why);
}

std::optional<Finding> ObjectionToCudaHome(Session& session, const std::string& root,
                                           const std::vector<Gpu>& gpus) {
  absl::StatusOr<Machine> machine = ThisMachine(session);
  if (!machine.ok() || session.from_snapshot()) return std::nullopt;
  machine->gpus = gpus;
  const std::vector<Framework>& frameworks = machine->environment->frameworks;
  Installation installation(session, session.search());
  // Numba and CuPy take a folder with no nvcc, and that harms no build where none would work.
  if (!CudaInstall(root).HasNvcc() && TorchFor(Vendor::kNvidia, frameworks) == nullptr &&
      RecipeOf(kTorchBuilder, Vendor::kNvidia, installation, session.search(), nullptr)
          .compile.empty()) {
    return std::nullopt;
  }
  Search search = session.search().With("CUDA_HOME", root).With("TORCH_CUDA_ARCH_LIST", "");
  const bool has_torch = TorchFor(Vendor::kNvidia, frameworks) != nullptr;
  constexpr Builder kFromCudaHome = {kPlainBuilder.name, Builder::Finds::kAsTorch};
  const SourceBuild build = ReadSourceBuild(has_torch ? kTorchBuilder : kFromCudaHome,
                                            Vendor::kNvidia, installation, search, frameworks);
  const std::vector<Machine> machines = {*machine};
  const BuildsJudge judge(machines);
  Verdict verdict = judge.Anywhere(*machine, build);
  for (const Gpu& gpu : gpus) {
    if (gpu.sm() != nullptr) verdict.Add(judge.On(*machine, build, gpu));
  }
  return verdict.failures.empty() ? std::nullopt : std::optional(verdict.failures[0]);
}

}  // namespace isaprobe::internal
