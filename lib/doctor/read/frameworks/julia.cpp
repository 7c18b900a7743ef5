// What can be seen of Julia's GPU packages: the tools and bitcode among a depot's artifacts.

#include <string>
#include <utility>
#include <vector>

#include "lib/core/amd/probe/device_libs.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/support/paths.h"
#include "lib/core/system/files.h"
#include "lib/core/system/search.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/packages/tools.h"
#include "lib/doctor/read/records/framework.h"

namespace isaprobe::internal {

void ReadJulia(Installation& installation, std::vector<Framework>& found) {
  std::vector<Place> depots = installation.search().Folders("JULIA_DEPOT_PATH");
  for (const Place& home : installation.search().Folders("HOME")) {
    depots.push_back({JoinPath(home.path, ".julia"), home.origin});
  }
  Framework julia{"julia", "julia", "artifacts", ""};
  for (const Place& depot : DistinctFolders(depots, installation.search())) {
    const std::string artifacts = JoinPath(depot.path, "artifacts");
    for (const char* pattern : {"*/bin/ptxas", "*/lib/cuda/bin/ptxas"}) {
      for (const std::string& path : Glob(artifacts, pattern)) {
        julia.tools.push_back(AskTool(installation, kPtxas, path));
      }
    }
    for (const char* pattern :
         {"*/amdgcn/bitcode", "*/lib/amdgcn/bitcode", "*/lib/rocm/amdgcn/bitcode"}) {
      for (const std::string& path : Glob(artifacts, pattern)) {
        DeviceLibs libs;
        libs.path = path;
        ExamineDeviceLibs(libs);
        if (!libs.Usable() || libs.files.empty()) continue;
        julia.tools.push_back({"device-libs", path, libs.producer});
      }
    }
    if (julia.folder.empty() && !julia.tools.empty()) julia.folder = artifacts;
  }
  if (!julia.tools.empty()) found.push_back(std::move(julia));
}

}  // namespace isaprobe::internal
