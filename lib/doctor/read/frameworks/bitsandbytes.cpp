// bitsandbytes: which of its libraries it opens.

#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/core/model/gpu.h"
#include "lib/doctor/read/frameworks/reading.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/python/distributions.h"
#include "lib/doctor/read/records/framework.h"

namespace isaprobe::internal {

void ChooseBitsandbytesBuild(Installation& installation, const std::vector<Framework>& frameworks) {
  Distribution* package = installation.Find("bitsandbytes");
  const auto torch = absl::c_find_if(frameworks, [](const Framework& each) {
    return each.name == "torch" && each.vendor == Vendor::kNvidia && each.runtime;
  });
  if (package == nullptr || torch == frameworks.end()) return;
  const auto name_of = [](const absl::AlphaNum& digits) {
    return absl::StrCat("libbitsandbytes_cuda", digits, ".so");
  };
  const auto has = [&](const std::string& name) {
    return !installation.Module("bitsandbytes/" + name).empty();
  };
  if (!has(name_of("*"))) return;
  const std::string named = installation.search().Variable("BNB_CUDA_VERSION").value_or("");
  const int wanted = torch->runtime->major * 10 + torch->runtime->minor;
  package->chosen_build = named.empty() ? name_of(wanted) : name_of(named);
  // The releases that have this function fall back on the nearest of the same major, older first.
  if (!named.empty() || has(package->chosen_build) ||
      !absl::StrContains(ReadSource(installation.Module("bitsandbytes/cextension.py")),
                         "_find_cuda_libs")) {
    return;
  }
  for (int minor = 9; minor >= 0; --minor) {
    const int build = torch->runtime->major * 10 + minor;
    if (has(name_of(build))) package->chosen_build = name_of(build);
    if (has(name_of(build)) && build < wanted) return;
  }
}

}  // namespace isaprobe::internal
