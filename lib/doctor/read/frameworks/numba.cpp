// numba-cuda: libNVVM writes its code, and nvJitLink makes a cubin of that.

#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "isaprobe/version.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/read/frameworks/libraries.h"
#include "lib/doctor/read/frameworks/reading.h"
#include "lib/doctor/read/frameworks/run_time_compilers.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/requirement.h"

namespace isaprobe::internal {

void ReadNumba(Installation& installation, std::vector<Framework>& found) {
  std::optional<Framework> numba =
      FindFramework(installation, "numba-cuda", {"numba-cuda"}, "numba_cuda", "_version.py");
  if (!numba) return;
  numba->vendor = Vendor::kNvidia;
  // Its CUDA major is that of NVIDIA's bindings.
  const Package* bindings = installation.Find("cuda-bindings");
  if (bindings != nullptr) {
    numba->runtime = Version{LeadingVersion(bindings->version).value_or(Version{}).major};
  }
  if (installation.Find("numpy") != nullptr) numba->demands.push_back({"numpy", {}, "", ""});
  // Numba refuses a NumPy outside its range. numba-cuda states no range of its own.
  if (const Package* core = installation.Find("numba");
      core != nullptr && installation.Find("numpy") != nullptr) {
    for (const Requirement& need : core->requirements) {
      if (need.name == "numpy" && need.AppliesTo(installation.markers())) {
        numba->demands.push_back(need);
      }
    }
  }
  if (!numba->unread && numba->runtime) {
    const int major = numba->runtime->major;
    LibraryLoad load(installation, *numba);
    AddCompilerLibrary(installation, load, kNvvm, "libnvvm.so.4", *numba);
    AddCompilerLibrary(installation, load, kNvrtc, absl::StrCat("libnvrtc.so.", major), *numba);
    AddCompilerLibrary(installation, load, kNvJitLink, absl::StrCat("libnvJitLink.so.", major),
                       *numba);
    load.Finish();
  }
  found.push_back(*std::move(numba));
}

}  // namespace isaprobe::internal
