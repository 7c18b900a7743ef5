#include "lib/environment/environment.h"

#include <iterator>

#include "absl/algorithm/container.h"
#include "lib/elf/image_paths.h"
#include "lib/support/paths.h"
#include "lib/system/files.h"
#include "lib/system/process.h"

namespace isaprobe::internal {

Environment::Environment(Session& session, Search& search)
    : session_(session),
      search_(search),
      path_(ReadImportPath(session.Python(), search)),
      packages_(FindPackages(path_)),
      values_{session.Python().version, session.inventory().host.machine},
      libraries_(search) {
  for (const std::string& site : path_.folders) {
    for (const char* pattern : {"nvidia/*/lib", "nvidia/cuda_nvcc/nvvm/lib64", "cusparselt/lib",
                                "_rocm_sdk_*/lib", "_rocm_sdk_*/lib/rocm_sysdeps/lib"}) {
      absl::c_copy(Glob(site, pattern), std::back_inserter(wheel_folders_));
    }
  }
}

Environment::Environment(Session& session, Search& search, std::vector<Package> packages)
    : session_(session),
      search_(search),
      packages_(std::move(packages)),
      values_{session.inventory().host.python, session.inventory().host.machine},
      libraries_(search) {}

const Package* Environment::Find(absl::string_view name) const {
  const auto package =
      absl::c_find_if(packages_, [&](const Package& each) { return each.name == name; });
  return package == packages_.end() ? nullptr : &*package;
}

bool Environment::HasLostModule(const Package& package, absl::string_view module) const {
  const std::string init = JoinPath(module, "__init__.py");
  return Module(init).empty() && package.Lists(init);
}

std::string Environment::WheelCopy(const std::string& name) const {
  return FirstFileIn(wheel_folders_, name);
}

Process Environment::NewProcess() {
  if (!started_) {
    const std::string& python = session_.Python().interpreter;
    started_.emplace(libraries_, python.empty() ? "" : RealPath(FollowLinks(python, search_)),
                     MachineName());
  }
  return *started_;
}

void Environment::AddBareModule(const std::string& name, const std::string& version,
                                const std::string& folder) {
  packages_.insert(packages_.begin(),
                   {name, version, JoinPath(DirName(folder), name + ".no-info")});
}

}  // namespace isaprobe::internal
