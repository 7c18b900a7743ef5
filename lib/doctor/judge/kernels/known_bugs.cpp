#include "lib/doctor/judge/kernels/known_bugs.h"

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/remedy.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/python_version.h"
#include "lib/doctor/read/records/requirement.h"

namespace isaprobe::internal {
namespace {

struct GpuRange {
  int first;
  int last;
};

constexpr GpuRange kAnyGpu = {0, 999};
constexpr GpuRange kBeforeTuring = {0, 72};
constexpr GpuRange kBeforeAmpere = {0, 75};
constexpr GpuRange kConsumerBlackwell = {120, 120};

struct KnownBug {
  const char* packages;
  const char* releases;
  GpuRange gpus;
  // If not empty, it holds only beside this: a name that VersionOfNeighbour() knows, and a range.
  const char* beside;
  const char* summary;  // It follows the package's name.
  const char* cure;     // A requirement. With no name, it is on the package itself.
  const char* source;
};

constexpr KnownBug kKnownBugs[] = {
    {"triton pytorch-triton", "==3.3.*", kBeforeAmpere, "",
     "cannot compile a half-precision dot for a GPU before sm_80", ">=3.4",
     "github.com/triton-lang/triton/issues/6698"},
    {"jax", ">=0.7", kAnyGpu, "cudnn==9.10.0", "refuses to start CUDA with cuDNN 9.10.0",
     "nvidia-cudnn-cu12>=9.10.1", "the check of versions in its CUDA plugin"},
    {"nvidia-cudnn-cu12", ">=9.11", kBeforeTuring, "", "no longer supports GPUs before sm_75",
     ">=9,<9.11", "github.com/pytorch/pytorch/issues/172352"},
    {"bitsandbytes", ">=0.39,<=0.45.0", kAnyGpu, "triton>=3.2",
     "imports triton.ops, which Triton 3.2 dropped", ">=0.45.2", "its wheels"},
    {"numba-cuda", ">=0.21,<=0.30.4", kAnyGpu, "numpy>=2.5",
     "calls np.row_stack, which NumPy 2.5 dropped", "numpy<2.5", "its wheels"},
    {"warp-lang", ">=1.7,<1.8.1", kAnyGpu, "driver>=13",
     "asks a driver for CUDA 13 for functions that it no longer has", ">=1.8.1",
     "github.com/NVIDIA/warp/issues/851"},
    {"ctranslate2", ">=4,<4.6.2", kConsumerBlackwell, "",
     "picks 8-bit products that cuBLAS refuses on sm_120", ">=4.6.2",
     "github.com/OpenNMT/CTranslate2/issues/1865"},
};

// Of an installed package, of "cudnn" as it is loaded, or the CUDA level of "driver". "" if
// unknown.
std::string VersionOfNeighbour(const Machine& machine, const std::optional<Version>& cudnn,
                               const std::string& name) {
  if (name == "cudnn" && cudnn) return cudnn->ToString();
  if (const std::optional<Version>& level = machine.inventory.driver.cuda; name == "driver") {
    return level ? level->ToString() : "";
  }
  const std::string* installed = machine.environment->VersionOf(name);
  return installed != nullptr ? *installed : "";
}

}  // namespace

std::vector<Finding> KnownBugsOf(const Machine& machine, const std::string& package,
                                 const std::string& version, const std::optional<Version>& cudnn,
                                 const Gpu& gpu) {
  std::vector<Finding> bugs;
  for (const KnownBug& bug : kKnownBugs) {
    if (gpu.sm() == nullptr || gpu.sm()->number < bug.gpus.first ||
        gpu.sm()->number > bug.gpus.last || !MatchesAny(package, bug.packages) ||
        !MeetsPythonRange(version, bug.releases).value_or(false)) {
      continue;
    }
    if (const std::optional<Requirement> beside = Requirement::Parse(bug.beside)) {
      const std::string other = VersionOfNeighbour(machine, cudnn, beside->name);
      if (!MeetsPythonRange(other, beside->range).value_or(false)) continue;
    }
    const Requirement cure =
        Requirement::Parse(bug.cure).value_or(Requirement{package, {}, bug.cure, ""});
    bugs.push_back(
        {Code::kKnownBug,
         Printable(absl::StrCat(package, " ", version, " ", bug.summary, ". Source: ", bug.source)),
         PipInstall(cure.name, cure.range)});
  }
  return bugs;
}

}  // namespace isaprobe::internal
