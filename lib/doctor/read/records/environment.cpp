#include "lib/doctor/read/records/environment.h"

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "lib/core/model/gpu.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/known_frameworks.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/requirement.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {

const Package* Environment::Find(absl::string_view name) const {
  const auto found = absl::c_lower_bound(
      packages, name, [](const Package& each, absl::string_view key) { return each.name < key; });
  return found != packages.end() && found->name == name ? &*found : nullptr;
}

const std::string* Environment::VersionOf(const std::string& name) const {
  if (const Package* package = Find(name)) return &package->version;
  const auto other = others.find(name);
  return other != others.end() ? &other->second : nullptr;
}

std::optional<std::string> Environment::Variable(const std::string& name) const {
  const auto found = variables.find(name);
  return found != variables.end() ? std::optional(found->second) : std::nullopt;
}

const Framework* Environment::FrameworkOf(const std::string& package, Vendor vendor) const {
  const Framework* found = nullptr;
  for (const Framework& framework : frameworks) {
    if (IsPartOf(package, framework) && (found == nullptr || framework.vendor == vendor)) {
      found = &framework;
    }
  }
  return found;
}

bool IsPartOf(const std::string& package, const Framework& framework) {
  const KnownFramework* known = FrameworkOfPackage(package);
  // JAX has an entry for each vendor's plugin.
  return known != nullptr && known->name == framework.name &&
         (package == framework.package ||
          !absl::StrContains(package, framework.vendor == Vendor::kAmd ? "-cuda" : "-rocm"));
}

Package JaxWheelOf(const Package& package) {
  Package wheel{package.name, package.version};
  wheel.tags = package.tags;
  for (const Requirement& need : package.requirements) {
    if (need.marker.empty() && FrameworkOfPackage(need.name) == FrameworkOfPackage("jax")) {
      wheel.requirements.push_back(need);
    }
  }
  return wheel;
}

std::vector<Requirement> RequirementsOfExtras(const Requirement& asked, const MarkerValues& markers,
                                              PackageFinder find) {
  std::vector<Requirement> more;
  const Package* package = asked.extras.empty() ? nullptr : find(asked.name);
  if (package == nullptr) return more;
  MarkerValues with_extra = markers;
  for (const std::string& extra : asked.extras) {
    with_extra.extra = extra;
    for (const Requirement& each : package->requirements) {
      if (each.AppliesTo(with_extra) && !each.AppliesTo(markers)) more.push_back(each);
    }
  }
  return more;
}

std::set<std::string> RequiredBy(const Package& package, bool any_extra,
                                 const MarkerValues& markers, PackageFinder find) {
  std::set<std::string> names;
  for (const Requirement& requirement : package.requirements) {
    if (!any_extra && !requirement.AppliesTo(markers)) continue;
    names.insert(requirement.name);
    for (const Requirement& more : RequirementsOfExtras(requirement, markers, find)) {
      names.insert(more.name);
    }
  }
  // One of NVIDIA's wheels may bring another, as cuDNN's brings cuBLAS.
  for (const std::string& name : std::set<std::string>(names)) {
    const Package* wheel = IsVendorWheel(name) ? find(name) : nullptr;
    if (wheel == nullptr) continue;
    for (const Requirement& more : wheel->requirements) names.insert(more.name);
  }
  return names;
}

}  // namespace isaprobe::internal
