#include "lib/doctor/advise/installers.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "lib/core/model/remedy.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {

void SpeakInstaller(const Environment& environment, Remedy& remedy) {
  remedy.ForEachInstall([&](Install& install) {
    if (install.installer != Install::With::kPip) return;
    if (!environment.lock.empty()) {
      install.installer = Install::With::kLock;
      // A locker drops what nothing requires any more, and replaces a release by itself.
      const auto goes_by_itself = [&](const std::string& name) {
        return IsVendorWheel(name) || absl::c_any_of(install.items, [&](const Install::Item& item) {
                 return item.name == name;
               });
      };
      std::vector<std::string>& removed = install.removed;
      removed.erase(std::remove_if(removed.begin(), removed.end(), goes_by_itself), removed.end());
      return;
    }
    const auto is_condas = [&](const Install::Item& item) {
      const Package* package = environment.Find(item.name);
      return package != nullptr && package->installer == "conda";
    };
    if (absl::c_none_of(install.items, is_condas)) {
      const auto is_uvs = [](const Package& each) { return each.installer == "uv"; };
      if (absl::c_any_of(environment.packages, is_uvs)) install.installer = Install::With::kUv;
      return;
    }
    install.installer = Install::With::kConda;
    if (install.how == Install::How::kUpgrade) install.how = Install::How::kPlain;
    for (Install::Item& item : install.items) {
      const Package* package = environment.Find(item.name);
      if (package != nullptr && !package->conda_name.empty()) item.name = package->conda_name;
      if (item.name == "torch") item.name = "pytorch";
      item.extra.clear();
    }
  });
}

}  // namespace isaprobe::internal
