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
#include "lib/doctor/read/records/python_version.h"
#include "lib/doctor/read/records/requirement.h"

namespace isaprobe::internal {
namespace {

struct KnownBug {
  const char* packages;
  const char* releases;
  int last_sm;  // It holds up to this GPU.
  const char*
      beside;  // If not empty, it holds only beside this: a package and its range, or "cudnn".
  const char* summary;  // It follows the package's name.
  const char* cure;     // A requirement. With no name, it is on the package itself.
  const char* source;
};

constexpr int kAnySm = 999;

constexpr KnownBug kKnownBugs[] = {
    {"triton pytorch-triton", "==3.3.*", 75, "",
     "cannot compile a half-precision dot for a GPU before sm_80", ">=3.4",
     "github.com/triton-lang/triton/issues/6698"},
    {"jax", ">=0.7", kAnySm, "cudnn==9.10.0", "refuses to start CUDA with cuDNN 9.10.0",
     "nvidia-cudnn-cu12>=9.10.1", "the check of versions in its CUDA plugin"},
    {"nvidia-cudnn-cu12", ">=9.11", 72, "", "no longer supports GPUs before sm_75", ">=9,<9.11",
     "github.com/pytorch/pytorch/issues/172352"},
    {"bitsandbytes", ">=0.39,<=0.45.0", kAnySm, "triton>=3.2",
     "imports triton.ops, which Triton 3.2 dropped", ">=0.45.2", "its wheels"},
    {"numba-cuda", ">=0.21,<=0.30.4", kAnySm, "numpy>=2.5",
     "calls np.row_stack, which NumPy 2.5 dropped", "numpy<2.5", "its wheels"},
};

}  // namespace

std::vector<Finding> KnownBugsOf(const Environment& environment, const std::string& package,
                                 const std::string& version, const std::optional<Version>& cudnn,
                                 const Gpu& gpu) {
  std::vector<Finding> bugs;
  for (const KnownBug& bug : kKnownBugs) {
    if (gpu.sm() == nullptr || gpu.sm()->number > bug.last_sm ||
        !MatchesAny(package, bug.packages) ||
        !MeetsPythonRange(version, bug.releases).value_or(false)) {
      continue;
    }
    if (const std::optional<Requirement> beside = Requirement::Parse(bug.beside)) {
      const std::string* installed = environment.VersionOf(beside->name);
      const std::string other = beside->name == "cudnn" && cudnn ? cudnn->ToString()
                                : installed != nullptr           ? *installed
                                                                 : "";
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
