#include "lib/core/model/cover.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/rocm_release.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/support/containers.h"

namespace isaprobe::internal {
namespace {

// Most capable first.
std::vector<Gpu> TargetsFor(const Gpu& gpu) {
  std::vector<Gpu> targets;
  if (gpu.gfx() != nullptr) {
    targets.emplace_back(GfxTarget{gpu.gfx()->processor});
    if (std::string generic = GenericFor(gpu.gfx()->processor);
        !generic.empty() && gpu.gfx()->processor != RocmReleaseOf({}).no_generic_in_bundles) {
      targets.emplace_back(GfxTarget{std::move(generic)});
    }
    return targets;
  }
  std::vector<SmTarget> all = KnownSmTargets();
  AddOnce(all, *gpu.sm());
  absl::c_sort(all, [](SmTarget a, SmTarget b) {
    return std::pair(a.suffix, a.number) > std::pair(b.suffix, b.number);
  });
  for (const SmTarget target : all) {
    if (RunsOn(target, gpu.sm()->number)) targets.emplace_back(target);
  }
  return targets;
}

}  // namespace

// The sets that targets serve are nested or disjoint, so taking the largest
// first gives the smallest cover.
std::vector<Served> Cover(const std::vector<Gpu>& gpus,
                          absl::FunctionRef<bool(const Gpu&, const Gpu&)> can_use) {
  std::vector<Served> options;
  for (const Gpu& gpu : gpus) {
    for (const Gpu& target : TargetsFor(gpu)) {
      if (!can_use(target, gpu)) continue;
      auto option =
          absl::c_find_if(options, [&](const Served& known) { return known.target == target; });
      if (option == options.end()) option = options.insert(option, {target, {}});
      option->gpus.push_back(gpu);
    }
  }
  std::vector<Served> cover;
  while (!options.empty()) {
    const Served best = *absl::c_max_element(
        options, [](const Served& a, const Served& b) { return a.gpus.size() < b.gpus.size(); });
    if (best.gpus.empty()) break;
    cover.push_back(best);
    for (Served& option : options) option.gpus = Without(option.gpus, best.gpus);
  }
  return cover;
}

}  // namespace isaprobe::internal
