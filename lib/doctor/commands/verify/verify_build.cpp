#include "lib/doctor/commands/verify/verify_build.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "isaprobe/doctor.h"
#include "isaprobe/subprocess.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/remedy.h"
#include "lib/core/session/session.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/unicode.h"
#include "lib/doctor/commands/verify/verify_framework.h"
#include "lib/doctor/judge/evaluate/source_builds.h"
#include "lib/doctor/read/machines/machines.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/builders.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/picked_tool.h"
#include "lib/doctor/read/records/source_build.h"
#include "lib/doctor/read/toolchains/recipe.h"
#include "lib/doctor/read/toolchains/source_builds.h"
#include "lib/doctor/read/toolchains/workbench.h"

namespace isaprobe::internal {
namespace {

using Result = doctor::VerifyStep::Result;

// Exit status 3 means that there is no GPU to run on.
constexpr char kProgram[] = R"(
  #ifdef __HIP__
  #include <hip/hip_runtime.h>
  #define GPU(name) hip##name
  #else
  #define CCCL_IGNORE_DEPRECATED_CPP_DIALECT
  #define CCCL_IGNORE_DEPRECATED_COMPILER
  #if __has_include(<cuda/std/version>)
  #include <cuda/std/version>
  #endif
  #define GPU(name) cuda##name
  #endif
  #include <cmath>
  #include <cstdio>
  #include <string>
  __global__ void Root(float* x) { *x = sqrtf(*x); }
  int main() {
    float value = 1764, *there = nullptr;
    auto error = GPU(Malloc)(&there, sizeof value);
    if (error != GPU(Success)) return std::fputs(GPU(GetErrorString)(error), stderr), 3;
    error = GPU(Memcpy)(there, &value, sizeof value, GPU(MemcpyHostToDevice));
    Root<<<1, 1>>>(there);
    if (error == GPU(Success)) error = GPU(GetLastError)();
    if (error == GPU(Success)) error = GPU(Memcpy)(&value, there, sizeof value, GPU(MemcpyDeviceToHost));
    if (error != GPU(Success)) return std::fputs(GPU(GetErrorString)(error), stderr), 1;
    if (value != 42) return std::fprintf(stderr, "the kernel gave %g, not 42", value), 1;
  }
)";

// It goes through setuptools, as pip does. torch/extension.h would take minutes to compile.
constexpr char kExtension[] = R"python(
import glob, subprocess, torch
passed("import", f"torch {torch.__version__}")
need("setuptools")
open("kernel.cu", "w").write("""
  #include <ATen/core/Tensor.h>
  #include <c10/cuda/CUDAStream.h>
  #include <torch/library.h>
__global__ void Twice(float* x) { x[threadIdx.x] *= 2; }
void Launch(at::Tensor x) {
  Twice<<<1, x.numel(), 0, c10::cuda::getCurrentCUDAStream()>>>(x.data_ptr<float>());
}
TORCH_LIBRARY(isaprobe, library) { library.def("twice", Launch); }
""")
open("setup.py", "w").write("""
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
setup(name="trial", ext_modules=[CUDAExtension("trial", ["kernel.cu"])], cmdclass={"build_ext": BuildExtension})
""")
if not os.environ.get("TORCH_CUDA_ARCH_LIST" if sm else "PYTORCH_ROCM_ARCH"):
    os.environ.update({"TORCH_CUDA_ARCH_LIST": f"{sm // 10}.{sm % 10}"} if sm else {"PYTORCH_ROCM_ARCH": gpu})
built = subprocess.run([sys.executable, "setup.py", "build_ext", "--inplace"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
if built.returncode:
    lines = [line.strip() for line in built.stdout.splitlines()]
    telling = [line for line in lines if any(word in line for word in ("error:", "Error:", "fatal", "cannot find"))]
    sys.exit("\n".join((telling or lines[-3:])[:3]))
torch.ops.load_library(*glob.glob("trial*.so"))
passed("compile", "an extension was built and loaded")
if run:
    values = torch.full([4], 21.0, device=torch_device(torch))
    with torch.cuda.device(values.device):
        torch.ops.isaprobe.twice(values)
    ran(values.tolist(), [42.0] * 4)
)python";

doctor::VerifyStep RunStep(Workbench& bench, const std::string& program) {
  const ToolResult ran = bench.Run({program}, {});
  if (ran.ending == Ending::kSuccess) return {"run", Result::kPassed, "the result is right"};
  const bool has_failed =
      ran.ending != Ending::kNonZeroExit ? ran.ending == Ending::kSignalled : ran.code != 3;
  return {"run", has_failed ? Result::kFailed : Result::kCouldNotRun,
          ran.err.empty() ? std::string(ran.status.message()) : Printable(ran.err)};
}

std::vector<doctor::VerifyStep> BuildProgram(Session& session, const Recipe& recipe, const Gpu& gpu,
                                             bool run) {
  const PickedTool& compiler = recipe.build.compiler;
  if (recipe.compile.empty()) {
    return {{"build", Result::kFailed,
             Printable(absl::StrCat("there is no ", compiler.kind,
                                    compiler.path.empty() ? "" : " at ", compiler.path))}};
  }
  Workbench bench(session.search(), std::max(session.options().timeout, absl::Minutes(2)));
  const std::string source = bench.Write(kProgram, recipe.build.is_hip ? ".hip" : ".cu");
  const std::string program = source + ".out";
  const std::optional<BuildError> error = ErrorOf(
      bench.Run(recipe.compile,
                recipe.build.is_hip
                    ? std::vector<std::string>{"--offload-arch=" + gpu.Name(), "--hip-link", source,
                                               "-o", program}
                    : std::vector<std::string>{"-arch=" + gpu.Name(), source, "-o", program}));
  if (error) {
    return {{"build",
             error->kind == BuildError::Kind::kNoAnswer ? Result::kCouldNotRun : Result::kFailed,
             Printable(error->line)}};
  }
  const doctor::VerifyStep not_asked{
      "run", Result::kNotAsked,
      Remedy(Use{Control::kRun}, " runs the kernel and checks its result")
          .WordedFor(session.audience())};
  return {{"build", Result::kPassed, Printable(compiler.path) + " compiled and linked a program"},
          run ? RunStep(bench, program) : not_asked};
}

}  // namespace

absl::StatusOr<doctor::Verifications> VerifyBuild(Session& session, const doctor::Query& query,
                                                  const doctor::VerifyOptions& options) {
  if (!options.framework.empty() || session.from_snapshot()) {
    return Refusal(Code::kBadOption, "a build is tried with the tools and the torch that are here",
                   {"Leave out ", Use{options.framework.empty() ? Control::kSnapshot
                                                                : Control::kVerifyFramework}});
  }
  ISAPROBE_ASSIGN_OR_RETURN(const std::vector<Machine> machines, MachinesOf(session, query, {}));
  if (machines[0].gpus.empty()) return session.VisibleGpus().status();
  Installation installation(session, session.search());
  const absl::Status no_plan = absl::FailedPreconditionError("a build from source has no plan");
  doctor::Verifications verifications;
  std::set<std::pair<Gpu, std::optional<Version>>> seen;
  const BuildsJudge judge(machines);
  for (const Machine& machine : machines) {
    for (const Gpu& gpu : machine.gpus) {
      if (!seen.emplace(gpu, machine.RuntimeOf(gpu)).second) continue;
      const Framework* torch = TorchFor(gpu.vendor(), machine.environment->frameworks);
      const Builder& builder = *UsualBuilders(gpu.vendor(), session.search(), torch)[0];
      const Recipe recipe = RecipeOf(builder, gpu.vendor(), installation, session.search(), torch);
      verifications.each.push_back({{gpu.Name(), no_plan},
                                    BuildProgram(session, recipe, gpu, options.run),
                                    recipe.build.compiler.kind});
      // A driver that is only named cannot be tried.
      const SourceBuild build = ReadSourceBuild(builder, gpu.vendor(), installation,
                                                session.search(), machine.environment->frameworks);
      for (const Finding& failure : judge.On(machine, build, gpu).failures) {
        if (failure.code != Code::kDriverTooOld && failure.code != Code::kRuntimeTooOld) continue;
        verifications.each.back().steps.push_back({"load", Result::kFailed, failure.message});
      }
      if (torch == nullptr) continue;
      verifications.each.push_back(
          {{gpu.Name(), no_plan}, TryInPython(session, kExtension, gpu, options.run), torch->name});
    }
  }
  return verifications;
}

}  // namespace isaprobe::internal
