// CuPy: NVRTC compiles most of its kernels, and a few come compiled.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/version.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/files.h"
#include "lib/core/system/programs.h"
#include "lib/core/system/search.h"
#include "lib/doctor/read/binaries/usual.h"
#include "lib/doctor/read/frameworks/libraries.h"
#include "lib/doctor/read/frameworks/reading.h"
#include "lib/doctor/read/frameworks/run_time_compilers.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/packages/tools.h"
#include "lib/doctor/read/python/conda.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/image.h"
#include "lib/doctor/read/records/package.h"

namespace isaprobe::internal {
namespace {

// From CUDA 12.2, the cuda_fp16.h that every kernel includes needs this header of the runtime's.
constexpr char kRuntimeHeader[] = "vector_types.h";

bool HasRuntimeHeaders(Installation& installation, const std::string& nvrtc) {
  std::vector<std::string> roots = {DirName(DirName(RealPath(nvrtc))),
                                    installation.search().System("/usr")};
  for (const std::string& folder : installation.wheel_folders()) roots.push_back(DirName(folder));
  for (const Place& root : installation.session().Installs(Vendor::kNvidia)) {
    roots.push_back(root.path);
  }
  return absl::c_any_of(roots, [](const std::string& root) {
    return Stat(JoinPath(root + "/include", kRuntimeHeader)).is_file ||
           !Glob(root, absl::StrCat("targets/*/include/", kRuntimeHeader)).empty();
  });
}

}  // namespace

void ReadCupy(Installation& installation, std::vector<Framework>& found) {
  std::vector<std::string> names = {"cupy", "amd-cupy"};
  for (const Package& package : installation.distributions()) {
    if (absl::StartsWith(package.name, "cupy-cuda") ||
        absl::StartsWith(package.name, "cupy-rocm")) {
      names.push_back(package.name);
    }
  }
  std::optional<Framework> cupy = FindFramework(installation, "cupy", names, "cupy", "_version.py");
  if (!cupy) return;
  const bool is_amd = absl::StrContains(cupy->package, "rocm") || cupy->package == "amd-cupy";
  cupy->vendor = is_amd ? Vendor::kAmd : Vendor::kNvidia;
  if (const std::optional<std::string> major = FirstGroup(cupy->package, R"(cuda(\d\d)x)")) {
    cupy->runtime = ParseVersion(*major);
  }
  // conda-forge's build has no CUDA in its name, but pins the major.
  if (!is_amd && !cupy->runtime) cupy->runtime = CudaOfConda(installation.conda());
  if (!cupy->unread) {
    for (const std::string& library : Glob(cupy->folder, "cuda/cub.*.so")) {
      cupy->kernel_file = library;
      cupy->kernels = UsualContainer(SampleContainers(library).value_or(Containers()));
    }
    LibraryLoad load(installation, *cupy);
    if (cupy->runtime) {
      const int major = cupy->runtime->major;
      const std::string name =
          major == 11 ? "libnvrtc.so.11.2" : absl::StrCat("libnvrtc.so.", major);
      if (LeadingVersion(cupy->version) >= Version{14}) {
        AddCompilerLibrary(installation, load, kNvrtc, name, *cupy);
      } else {
        // These leave it to the loader.
        load.OpenByName(name, installation.Module("cupy_backends/cuda/_softlink.*.so"));
        if (const auto nvrtc = cupy->bindings.paths.find(name);
            nvrtc != cupy->bindings.paths.end()) {
          cupy->tools.push_back(AskTool(installation, kNvrtc, nvrtc->second));
        }
      }
    }
    load.Finish();
    if (!cupy->tools.empty() && cupy->tools[0].version >= Version{12, 2} &&
        !HasRuntimeHeaders(installation, cupy->tools[0].path)) {
      cupy->missing_header = kRuntimeHeader;
    }
  }
  found.push_back(*std::move(cupy));
}

}  // namespace isaprobe::internal
