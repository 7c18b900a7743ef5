#include "lib/doctor/read/toolchains/source_builds.h"

#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "lib/core/model/gpu.h"
#include "lib/core/support/strings.h"
#include "lib/core/system/files.h"
#include "lib/core/system/search.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/builders.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/source_build.h"
#include "lib/doctor/read/toolchains/recipe.h"
#include "lib/doctor/read/toolchains/trials.h"
#include "lib/doctor/read/toolchains/workbench.h"

namespace isaprobe::internal {
namespace {

bool HasAny(const Installation& installation, const char* patterns) {
  return absl::c_any_of(installation.chosen(),
                        [&](const auto& each) { return MatchesAny(each.first, patterns); });
}

}  // namespace

SourceBuild ReadSourceBuild(const Builder& builder, Vendor vendor, Installation& installation,
                            Search& search, const std::vector<Framework>& frameworks) {
  Recipe recipe = RecipeOf(builder, vendor, installation, search, TorchFor(vendor, frameworks));
  if (recipe.compile.empty()) return std::move(recipe.build);
  // A compiler reads hundreds of headers, where other tools only print a line.
  Workbench bench(search, 3 * installation.session().options().timeout);
  vendor == Vendor::kAmd ? TryHip(recipe, bench) : TryCuda(recipe, bench, installation);
  return std::move(recipe.build);
}

std::vector<SourceBuild> ReadPackageBuilds(Installation& installation, Search& search,
                                           const Environment& environment) {
  std::vector<SourceBuild> builds;
  for (const Builder& builder : kCompilingPackages) {
    const Package* package = environment.Find(builder.name);
    if (package == nullptr) continue;
    const bool has_amd_torch = TorchFor(Vendor::kAmd, environment.frameworks) != nullptr;
    const Vendor vendor = builder.vendor.value_or(has_amd_torch ? Vendor::kAmd : Vendor::kNvidia);
    const bool has_kernels = absl::c_any_of(package->libraries, [](const Library& library) {
      return library.has_kernels && !library.is_loose;
    });
    // Such a package compiles only if it was installed without its extension.
    if (builder.is_extension && has_kernels) continue;
    SourceBuild& build = builds.emplace_back(
        ReadSourceBuild(builder, vendor, installation, search, environment.frameworks));
    build.label = package->Label();
    const bool has_compiler = Stat(build.compiler.path).executable;
    build.is_needed = !HasAny(installation, builder.prebuilt_in) &&
                      !(build.is_hip && has_kernels) &&
                      (has_compiler || !HasAny(installation, builder.optional_in));
  }
  return builds;
}

}  // namespace isaprobe::internal
