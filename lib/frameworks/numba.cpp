// numba-cuda: libNVVM writes its code, and nvJitLink makes a cubin of that.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "isaprobe/version.h"
#include "lib/environment/python_version.h"
#include "lib/frameworks/libraries.h"
#include "lib/frameworks/reading.h"
#include "lib/frameworks/rules.h"
#include "lib/frameworks/run_time_compilers.h"
#include "lib/model/codes.h"
#include "lib/model/framework.h"
#include "lib/model/gpu.h"
#include "lib/model/inventory.h"
#include "lib/model/remedy.h"
#include "lib/model/sm_target.h"
#include "lib/model/tool_kind.h"
#include "lib/support/containers.h"
#include "lib/support/paths.h"
#include "lib/support/strings.h"
#include "lib/support/unicode.h"
#include "lib/support/versions.h"
#include "lib/system/programs.h"
#include "lib/system/python.h"
#include "lib/verdicts/judgement.h"

namespace isaprobe::internal {
namespace {

// The releases of numba-cuda whose wheels call np.row_stack, which NumPy 2.5 dropped.
constexpr char kReleasesWithRowStack[] = ">=0.21,<=0.30.4";

// Numba refuses a NumPy outside its range. numba-cuda states no range of its own.
void CheckNumpy(const Environment& environment, Framework& numba) {
  const Package* numpy = environment.Find("numpy");
  if (numpy == nullptr) return;
  std::vector<std::string> ranges;
  if (const Package* core = environment.Find("numba")) {
    for (const Requirement& need : core->requirements) {
      if (need.name == "numpy" && need.AppliesTo(environment.marker_values()) &&
          !need.range.empty()) {
        ranges.push_back(need.range);
      }
    }
  }
  if (MeetsPythonRange(numba.version, kReleasesWithRowStack).value_or(false)) {
    // Its own bound is the lower, so Numba's need not be said too.
    for (std::string& range : ranges) {
      std::vector<std::string> kept;
      for (const std::string& bound : SplitOn(range, ",")) {
        if (bound[0] != '<' || !MeetsPythonRange("2.5", bound).value_or(false)) {
          kept.push_back(bound);
        }
      }
      range = absl::StrJoin(kept, ",");
    }
    ranges = Without(ranges, {""});
    ranges.emplace_back("<2.5");
  }
  const std::string range = absl::StrJoin(ranges, ",");
  if (ranges.empty() || MeetsPythonRange(numpy->version, range).value_or(true)) return;
  numba.faults.push_back({Code::kFrameworkUnfit,
                          absl::StrCat(PackageLabel(numba), " needs numpy", range, ", but finds ",
                                       Printable(numpy->version)),
                          Install{Install::With::kPip, absl::StrCat("'numpy", range, "'")}});
}

void ReadNumba(Environment& environment, std::vector<Framework>& found) {
  std::optional<Framework> numba =
      FindFramework(environment, "numba-cuda", {"numba-cuda"}, "numba_cuda", "_version.py");
  if (!numba) return;
  numba->vendor = Vendor::kNvidia;
  // Its CUDA major is that of NVIDIA's bindings.
  const Package* bindings = environment.Find("cuda-bindings");
  if (bindings != nullptr) {
    numba->runtime = Version{LeadingVersion(bindings->version).value_or(Version{}).major};
  }
  if (!numba->unread) CheckNumpy(environment, *numba);
  if (!numba->unread && numba->runtime) {
    const int major = numba->runtime->major;
    LibraryLoad load(environment, *numba);
    AddCompilerLibrary(environment, load, kNvvm, "libnvvm.so.4", *numba);
    AddCompilerLibrary(environment, load, kNvrtc, absl::StrCat("libnvrtc.so.", major), *numba);
    AddCompilerLibrary(environment, load, kNvJitLink, absl::StrCat("libnvJitLink.so.", major),
                       *numba);
    load.Finish();
  }
  found.push_back(*std::move(numba));
}

void JudgeNumba(Judgement& judgement) {
  const Framework& numba = judgement.framework();
  if (!numba.runtime || judgement.gpu().sm() == nullptr) {
    return judgement.CannotJudge("has no cuda-bindings beside it, so its tools are not known");
  }
  if (!judgement.CheckDriverFor(*numba.runtime)) return;
  const PickedTool* nvvm = judgement.UseTool(kNvvm);
  const PickedTool* linker = judgement.Tool(kNvJitLink);
  if (nvvm == nullptr || linker == nullptr) return;
  if (linker->Usable() && Release(linker->version) < Release(nvvm->version)) {
    return judgement.Fail(
        Code::kToolUnfit,
        absl::StrCat("links with ", ToolLabel(*linker), ", which cannot read the code of ",
                     ToolLabel(*nvvm)),
        Install{Install::With::kPip,
                absl::StrCat("'nvidia-nvjitlink", nvvm->version.major < 13 ? "-cu12" : "",
                             ">=", Release(nvvm->version).ToString(), "'")});
  }
  const std::vector<SmTarget> targets = TargetsOf(*nvvm);
  if (!targets.empty() && judgement.gpu().sm()->number < targets.front().number) {
    return judgement.FailTool(Code::kToolUnfit,
                              absl::StrCat("uses ", ToolLabel(*nvvm), ", which cannot build for ",
                                           judgement.gpu().Name()));
  }
  JudgeCompilerLibrary(judgement, kNvJitLink);
}

Remedy OtherNumba(const Inventory& inventory, const Framework& /*numba*/, const Gpu& gpu) {
  const int major = CudaMajorFor(inventory, gpu);
  if (major == 0) return "numba-cuda needs an NVIDIA GPU, and a driver for CUDA 12 or newer";
  return {"In an environment without the other CUDA major, ",
          Install{Install::With::kPip, absl::StrCat("-U 'numba-cuda[cu", major, "]'")}};
}

constexpr char kNumbaTrial[] = R"(
import numba, numpy
from numba import cuda
passed("import", cuda.__file__)
def kernel(data):
    data[cuda.grid(1)] += 1
if not sm:
    sys.exit("numba-cuda serves only NVIDIA GPUs")
ptx, _ = cuda.compile_ptx(kernel, (numba.float32[:],), cc=divmod(sm, 10))
passed("compile", f"{len(ptx)} bytes of PTX")
if run:
    devices = [d for d in cuda.gpus if tuple(d.compute_capability) == divmod(sm, 10)]
    with devices[0] if devices else cannot(f"Numba sees no {gpu}"):
        data = cuda.to_device(numpy.zeros(256, "float32"))
        cuda.jit(kernel)[1, 256](data)
        ran(data.copy_to_host().sum(), 256)
)";

}  // namespace

extern const Rules kNumbaRules = {
    "numba-cuda",
    /*other_names=*/"numba",
    /*packages=*/"numba-cuda",
    /*variables=*/"",
    /*signs=*/"numba",
    ReadNumba,
    JudgeNumba,
    OtherNumba,
    kNumbaTrial,
};

}  // namespace isaprobe::internal
