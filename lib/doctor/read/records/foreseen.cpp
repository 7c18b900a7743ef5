#include "lib/doctor/read/records/foreseen.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/version.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/read/records/alternatives.h"
#include "lib/doctor/read/records/catalog.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/image.h"
#include "lib/doctor/read/records/jax_releases.h"
#include "lib/doctor/read/records/known_frameworks.h"
#include "lib/doctor/read/records/loading.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/picked_tool.h"
#include "lib/doctor/read/records/python_version.h"
#include "lib/doctor/read/records/requirement.h"
#include "lib/doctor/read/records/triton_releases.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {
namespace {

const Library* MainLibrary(const std::vector<Library>& libraries) {
  const auto count = [](const Library& library) {
    std::size_t total = 0;
    for (const auto& [container, each] : library.containers) total += each;
    return total;
  };
  const auto main = absl::c_max_element(
      libraries, [&](const Library& a, const Library& b) { return count(a) < count(b); });
  return main != libraries.end() && count(*main) > 0 ? &*main : nullptr;
}

class Foreseer {
 public:
  Foreseer(Environment& environment, const std::vector<const CatalogEntry*>& entries,
           const Catalog& catalog, const Outside& outside)
      : environment_(environment), outside_(outside) {
    for (const CatalogEntry* entry : entries) entries_[entry->name] = entry;
    for (const Package& package : environment.packages) {
      // Another release of a vendor's wheel, or of torch, has libraries of the same names.
      const CatalogEntry* entry = EntryOf(package.name);
      for (const CatalogEntry* other : catalog.BuildsOf(catalog.ProjectOf(package.name))) {
        if (entry == nullptr && other->name == package.name && other->conda.empty()) entry = other;
      }
      if (entry != nullptr) provided_.insert(entry->provides.begin(), entry->provides.end());
    }
  }

  void Run() {
    for (const auto& [name, entry] : entries_) {
      if (std::optional<Framework> framework = FrameworkOf(*entry)) {
        environment_.frameworks.push_back(*std::move(framework));
      }
    }
    AddJax();
    absl::c_sort(environment_.frameworks, [](const Framework& a, const Framework& b) {
      return std::pair(FrameworkNamed(a.name).value_or(nullptr), a.vendor) <
             std::pair(FrameworkNamed(b.name).value_or(nullptr), b.vendor);
    });
    for (Package& package : environment_.packages) {
      if (const CatalogEntry* entry = EntryOf(package.name)) Connect(*entry, package);
    }
  }

 private:
  const CatalogEntry* EntryOf(const std::string& name) const {
    const auto found = entries_.find(name);
    return found != entries_.end() ? found->second : nullptr;
  }

  const Framework* Torch() const { return environment_.FrameworkOf("torch", Vendor::kNvidia); }

  bool IsProvided(const std::string& library) const {
    // The builds on PyTorch's own indexes bring what they need, in wheels that the table lacks.
    const CatalogEntry* torch = EntryOf("torch");
    if (torch != nullptr && !torch->index.empty() &&
        (torch->rocm ? IsAmdLibrary(library) : IsNvidiaLibrary(library))) {
      return torch->rocm ||
             CudaOfLibrary(library).value_or(*torch->cuda).major == torch->cuda->major;
    }
    return provided_.count(library) > 0;
  }

  // Leaves in `failure` only the libraries that would not be found.
  void Look(const CatalogEntry& entry, std::optional<LoadFailure>& failure,
            Bindings& bindings) const {
    if (!failure) return;
    const bool sees_wheels = !entry.needs_path || outside_.wheels_are_on_path;
    std::vector<std::string> missing;
    for (const std::string& name : failure->what) {
      if ((sees_wheels && IsProvided(name)) || outside_.has(name, bindings)) continue;
      missing.push_back(name);
      if (IsProvided(name)) failure->copies[name] = "each site-packages/nvidia/*/lib";
    }
    failure->what = missing;
    if (missing.empty()) failure.reset();
  }

  // The tool in the wheel that has `library`. Its path is that wheel's name.
  PickedTool ToolIn(const ToolKind& kind, const std::optional<std::string>& wheel) const {
    const Package* package = environment_.Find(wheel.value_or(""));
    PickedTool tool{kind.name};
    if (package == nullptr) {
      tool.problem = absl::StrCat("no wheel has its ", kind.name,
                                  ", and the system's is known only once it is installed");
      tool.interrupted = true;
      return tool;
    }
    tool.path = package->name;
    tool.version = LeadingVersion(package->version).value_or(Version{});
    return tool;
  }

  Framework Start(const CatalogEntry& entry, const std::string& name) const {
    Framework framework{name, entry.name, entry.version};
    framework.runtime = entry.rocm ? entry.rocm : entry.cuda;
    if (framework.runtime) framework.vendor = entry.rocm ? Vendor::kAmd : Vendor::kNvidia;
    framework.kernels = MainKernels(entry.libraries);
    const Library* main = MainLibrary(entry.libraries);
    framework.kernel_file = main != nullptr ? main->path : "its build";
    std::optional<LoadFailure> failure = LoadFailure{LoadFailure::Kind::kMissing, entry.needs};
    Look(entry, failure, framework.bindings);
    if (failure) framework.bindings.failures.push_back(*std::move(failure));
    return framework;
  }

  std::optional<Framework> FrameworkOf(const CatalogEntry& entry) const {
    const KnownFramework* known = FrameworkOfPackage(entry.name);
    if (known == nullptr || known == FrameworkOfPackage("jax")) return std::nullopt;
    Framework framework = Start(entry, known->name);
    if (framework.name == "triton") {
      framework.tools = RecordedTools(TritonRow(framework));
      if (TritonHabitsOf(framework).imports_setuptools) {
        framework.demands.push_back({"setuptools", {}, "", ""});
      }
      return framework;
    }
    framework.cpu_only = !framework.runtime;
    if (framework.name == "cupy" && entry.cuda) {
      framework.tools = {ToolIn(kNvrtc, PipPackageOf("libnvrtc", entry.cuda->major))};
    }
    return framework;
  }

  void AddXlaTools(const CatalogEntry& pjrt, Framework& jax) const {
    const int major = pjrt.cuda->major;
    const PickedTool linker = ToolIn(kNvJitLink, PipPackageOf("libnvJitLink", major));
    // JAX prefers CUDA 13's folder of tools, whatever the plugin.
    const bool takes_13 = major > 12 || (HabitsOf(jax).knows_cu13 &&
                                         environment_.Find("nvidia-cuda-nvcc") != nullptr);
    jax.tools = {HabitsOf(jax).uses_nvjitlink && linker.Usable()
                     ? linker
                     : ToolIn(kPtxas, takes_13 ? "nvidia-cuda-nvcc" : "nvidia-cuda-nvcc-cu12")};
    const Package* cudnn = environment_.Find(PipPackageOf("libcudnn", major).value_or(""));
    const Package* plugin = environment_.Find(absl::StrCat("jax-cuda", major, "-plugin"));
    if (cudnn == nullptr || plugin == nullptr) return;
    jax.cudnn = LeadingVersion(cudnn->version);
    jax.cudnn_path = cudnn->name;
    for (const Requirement& need : plugin->requirements) {
      if (need.name == cudnn->name) jax.cudnn_need = {need.name, {}, need.range, ""};
    }
  }

  // One framework for each plugin, or one for the CPU.
  void AddJax() {
    const Package* jax = environment_.Find("jax");
    const auto is_jax = [](const Framework& each) { return each.name == "jax"; };
    if (jax == nullptr || absl::c_any_of(environment_.frameworks, is_jax)) return;
    environment_.jax_wheels.clear();
    for (const Package& package : environment_.packages) {
      if (FrameworkOfPackage(package.name) != FrameworkOfPackage("jax")) continue;
      environment_.jax_wheels.push_back(JaxWheelOf(package));
      const CatalogEntry* pjrt =
          absl::EndsWith(package.name, "-pjrt") ? EntryOf(package.name) : nullptr;
      if (pjrt == nullptr) continue;
      Framework& framework = environment_.frameworks.emplace_back(Start(*pjrt, "jax"));
      framework.package = jax->name;
      framework.version = jax->version;
      if (pjrt->cuda) AddXlaTools(*pjrt, framework);
    }
    const auto is_plugin = [](const Package& each) { return absl::EndsWith(each.name, "-pjrt"); };
    if (absl::c_any_of(environment_.jax_wheels, is_plugin)) return;
    environment_.frameworks.emplace_back(Framework{"jax", "jax", jax->version}).cpu_only = true;
  }

  // It opens the library for torch's CUDA, or from 0.50 on the nearest of that major.
  void ChooseBuild(Package& package) const {
    const Framework* torch = Torch();
    if (torch == nullptr || torch->vendor != Vendor::kNvidia || !torch->runtime) return;
    std::vector<std::string> files;
    for (const Library& library : package.libraries) files.push_back(library.path);
    package.chosen_build = BitsandbytesBuildFor(*torch->runtime, files,
                                                !IsOlderPythonVersion(package.version, "0.50"));
  }

  void Connect(const CatalogEntry& entry, Package& package) const {
    if (package.name == "bitsandbytes") ChooseBuild(package);
    for (Library& library : package.libraries) {
      Bindings unused;
      const bool is_opened = package.chosen_build.empty() || package.chosen_build == library.path;
      Look(entry, library.failure, is_opened ? package.bindings : unused);
      if (!library.failure) ++package.loaded_count;
    }
    const auto is_torch = [](const Requirement& need) {
      return need.name == "torch" && need.marker.empty();
    };
    if (absl::c_any_of(package.requirements, is_torch) && environment_.Find("torch") != nullptr) {
      package.hosts = {"torch"};
    }
    // PyTorch's builds for ROCm carry their own runtime.
    if (entry.rocm && !entry.index.empty()) {
      package.rocm = entry.rocm;
      package.hip.path = "its own HIP";
      for (const Image& image : MainKernels(entry.libraries)) {
        package.hip.targets.push_back(image.gfx.processor);
      }
    }
  }

  Environment& environment_;
  const Outside& outside_;
  std::map<std::string, const CatalogEntry*> entries_;
  std::set<std::string> provided_;
};

Package PackageOf(const CatalogEntry& entry) {
  Package package{entry.name, entry.version, "", entry.conda.empty() ? "pip" : "conda"};
  package.requirements = entry.requirements;
  absl::c_copy(entry.works_with, std::back_inserter(package.requirements));
  package.facts = Package::Facts::kFromTable;
  package.table_source = entry.source;
  package.machine = entry.libraries.empty() ? "" : "x86_64";
  package.glibc = entry.glibc;
  package.cuda = IsVendorWheel(entry.name) ? CudaOfWheel(entry.name) : entry.cuda;
  package.libraries = entry.libraries;
  return package;
}

}  // namespace

Environment Foresee(Environment environment, const std::vector<const CatalogEntry*>& entries,
                    const std::vector<std::string>& removed, const Catalog& catalog,
                    const Outside& outside) {
  std::set<std::string> gone(removed.begin(), removed.end());
  for (const CatalogEntry* entry : entries) gone.insert(entry->name);
  std::vector<Package>& packages = environment.packages;
  packages.erase(std::remove_if(packages.begin(), packages.end(),
                                [&](const Package& each) { return gone.count(each.name) > 0; }),
                 packages.end());
  const auto is_changed = [&](const Framework& framework) {
    return absl::c_any_of(gone, [&](const std::string& name) { return IsPartOf(name, framework); });
  };
  std::vector<Framework>& frameworks = environment.frameworks;
  frameworks.erase(std::remove_if(frameworks.begin(), frameworks.end(), is_changed),
                   frameworks.end());
  for (const CatalogEntry* entry : entries) {
    packages.push_back(PackageOf(*entry));
    environment.others.erase(entry->name);
  }
  absl::c_sort(packages, [](const Package& a, const Package& b) { return a.name < b.name; });
  environment.known = Environment::Known::kFacts;
  Foreseer(environment, entries, catalog, outside).Run();
  return environment;
}

Container MainKernels(const std::vector<Library>& libraries) {
  const Library* main = MainLibrary(libraries);
  return main != nullptr ? UsualContainer(main->containers) : Container();
}

bool IsSupport(const std::string& package) {
  return IsVendorWheel(package) ||
         MatchesAny(
             package,
             "cuda-toolkit cuda-bindings cuda-core cuda-pathfinder cuda-python nvidia-ml-py");
}

}  // namespace isaprobe::internal
