// CuPy: NVRTC compiles most of its kernels, and a few come compiled.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/binaries/usual.h"
#include "lib/frameworks/libraries.h"
#include "lib/frameworks/reading.h"
#include "lib/frameworks/rules.h"
#include "lib/frameworks/run_time_compilers.h"
#include "lib/model/framework.h"
#include "lib/model/gpu.h"
#include "lib/model/image.h"
#include "lib/model/inventory.h"
#include "lib/model/remedy.h"
#include "lib/model/tool_kind.h"
#include "lib/support/shell.h"
#include "lib/support/versions.h"
#include "lib/system/files.h"
#include "lib/system/programs.h"
#include "lib/system/python.h"
#include "lib/verdicts/judgement.h"

namespace isaprobe::internal {
namespace {

void ReadCupy(Environment& environment, std::vector<Framework>& found) {
  std::vector<std::string> names = {"cupy", "amd-cupy"};
  for (const Package& package : environment.packages()) {
    if (absl::StartsWith(package.name, "cupy-cuda") ||
        absl::StartsWith(package.name, "cupy-rocm")) {
      names.push_back(package.name);
    }
  }
  std::optional<Framework> cupy = FindFramework(environment, "cupy", names, "cupy", "_version.py");
  if (!cupy) return;
  const bool is_amd = absl::StrContains(cupy->package, "rocm") || cupy->package == "amd-cupy";
  cupy->vendor = is_amd ? Vendor::kAmd : Vendor::kNvidia;
  if (const std::optional<std::string> major = FirstGroup(cupy->package, R"(cuda(\d\d)x)")) {
    cupy->runtime = ParseVersion(*major);
  }
  if (!cupy->unread) {
    for (const std::string& library : Glob(cupy->folder, "cuda/cub.*.so")) {
      cupy->kernel_file = library;
      cupy->kernels = UsualContainer(SampleContainers(library).value_or(Containers()));
    }
    LibraryLoad load(environment, *cupy);
    if (cupy->runtime) {
      const int major = cupy->runtime->major;
      const std::string name =
          major == 11 ? "libnvrtc.so.11.2" : absl::StrCat("libnvrtc.so.", major);
      if (LeadingVersion(cupy->version) >= Version{14}) {
        AddCompilerLibrary(environment, load, kNvrtc, name, *cupy);
      } else {
        // These leave it to the loader.
        load.OpenByName(name, environment.Module("cupy_backends/cuda/_softlink.*.so"));
        if (const auto nvrtc = cupy->libraries.find(name); nvrtc != cupy->libraries.end()) {
          cupy->tools.push_back(AskTool(environment, kNvrtc, nvrtc->second));
        }
      }
    }
    load.Finish();
  }
  found.push_back(*std::move(cupy));
}

void JudgeCupy(Judgement& judgement) {
  const Framework& cupy = judgement.framework();
  if (!cupy.runtime || judgement.gpu().sm() == nullptr) {
    return judgement.CannotJudge("is not one of the wheels for CUDA, so its compiler is not known");
  }
  if (!judgement.CheckDriverFor(*cupy.runtime)) return;
  JudgeCompilerLibrary(judgement, kNvrtc);
  if (!cupy.kernels.empty() && judgement.verdict().failures.empty()) {
    judgement.CheckKernels(cupy.kernels);
  }
}

Remedy OtherCupy(const Inventory& inventory, const Framework& cupy, const Gpu& gpu) {
  if (gpu.sm() == nullptr) return "Install a build of CuPy for ROCm";
  const int major = CudaMajorFor(inventory, gpu);
  const std::string package = absl::StrCat("cupy-cuda", major == 0 ? 11 : major, "x");
  const std::string nvrtc = absl::StrCat("nvidia-cuda-nvrtc", major == 13   ? ""
                                                              : major == 12 ? "-cu12"
                                                                            : "-cu11");
  return {package == cupy.package
              ? ""
              : absl::StrCat("pip uninstall ", PrintableShellWord(cupy.package), ", then "),
          Install{Install::With::kPip, absl::StrCat("-U ", package, " ", nvrtc)}};
}

constexpr char kCupyTrial[] = R"(
import cupy
from cupy_backends.cuda.libs import nvrtc
passed("import", cupy.__file__)
source = 'extern "C" __global__ void kernel(float* data) { data[threadIdx.x] += 1; }'
if not sm and not run:
    cannot("CuPy compiles for an AMD GPU only when it has one")
if sm:
    # CuPy's own choice of options asks the device, so this makes the same one.
    newest = max(nvrtc.getSupportedArchs())
    program = nvrtc.createProgram(source, "kernel.cu", [], [])
    try:
        nvrtc.compileProgram(program, [f"-arch=sm_{sm}" if sm <= newest else f"-arch=compute_{newest}"])
    except nvrtc.NVRTCError:
        sys.exit(nvrtc.getProgramLog(program))
passed("compile", "NVRTC %d.%d built a kernel" % nvrtc.getVersion())
if run:
    devices = map(cupy.cuda.Device, range(cupy.cuda.runtime.getDeviceCount()))
    devices = [d for d in devices if not sm or d.compute_capability == str(sm)]
    with devices[0] if devices else cannot(f"CuPy sees no {gpu}"):
        data = cupy.zeros(256, "float32")
        cupy.RawKernel(source, "kernel")((1,), (256,), (data,))
        ran(float(data.sum()), 256)
)";

}  // namespace

extern const Rules kCupyRules = {
    "cupy",
    /*other_names=*/"",
    /*packages=*/"cupy amd-cupy cupy-cuda* cupy-rocm*",
    /*variables=*/"",
    /*signs=*/"cupy",
    ReadCupy,
    JudgeCupy,
    OtherCupy,
    kCupyTrial,
};

}  // namespace isaprobe::internal
