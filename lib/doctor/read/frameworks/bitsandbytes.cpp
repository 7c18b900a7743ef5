// bitsandbytes: which of its libraries it opens.

#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/core/model/gpu.h"
#include "lib/core/support/paths.h"
#include "lib/doctor/read/frameworks/reading.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/python/distributions.h"
#include "lib/doctor/read/records/alternatives.h"
#include "lib/doctor/read/records/framework.h"

namespace isaprobe::internal {

void ChooseBitsandbytesBuild(Installation& installation, const std::vector<Framework>& frameworks) {
  Distribution* package = installation.Find("bitsandbytes");
  const auto torch = absl::c_find_if(frameworks, [](const Framework& each) {
    return each.name == "torch" && each.vendor == Vendor::kNvidia && each.runtime;
  });
  if (package == nullptr || torch == frameworks.end()) return;
  std::vector<std::string> files;
  for (const ListedFile& file : package->compiled) {
    if (absl::StrContains(file.path, "/libbitsandbytes_cuda")) files.push_back(BaseName(file.path));
  }
  if (files.empty()) return;
  const std::string named = installation.search().Variable("BNB_CUDA_VERSION").value_or("");
  const bool falls_back = absl::StrContains(
      ReadSource(installation.Module("bitsandbytes/cextension.py")), "_find_cuda_libs");
  package->chosen_build = named.empty() ? BitsandbytesBuildFor(*torch->runtime, files, falls_back)
                                        : absl::StrCat("libbitsandbytes_cuda", named, ".so");
}

}  // namespace isaprobe::internal
