#include "lib/core/amd/probe/discovery.h"

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/core/amd/probe/hip_library.h"
#include "lib/core/amd/probe/install.h"
#include "lib/core/model/origin.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/support/paths.h"
#include "lib/core/system/files.h"

namespace isaprobe::internal {
namespace {

// Nothing if it has neither a version nor a library.
std::optional<RocmRuntime> RuntimeOf(const std::string& root, std::optional<Version> version,
                                     const std::string& hip) {
  if (!version && hip.empty()) return std::nullopt;
  RocmRuntime runtime{version, RealPath(root), Source::kProbed};
  if (!hip.empty()) runtime.hip = ReadHipLibrary(hip);
  return runtime;
}

// The runtime in a folder of the loader's. Outside an install, the folder is its own root.
std::optional<RocmRuntime> RuntimeIn(const std::string& folder) {
  const std::string hip = HipLibraryIn(folder);
  if (hip.empty()) return std::nullopt;
  absl::string_view root = folder;
  const bool installed = absl::ConsumeSuffix(&root, "/lib") ||
                         absl::ConsumeSuffix(&root, "/lib64") ||
                         absl::ConsumeSuffix(&root, "/" ISAPROBE_MULTIARCH_LIB);
  const std::string path(root);
  return RuntimeOf(path, installed ? RocmInstall(path).ReadVersion() : RocmOfHipLibrary(hip), hip);
}

std::vector<Place> RocmRoots(const Options& options, const PythonEnvironment& python,
                             Search& search) {
  std::vector<Place> roots;
  for (const std::string& root : options.rocm_roots) {
    roots.push_back({AbsolutePath(root), Origin::Kind::kEmbedder});
  }
  for (const char* variable : {"ROCM_PATH", "ROCM_HOME", "ROCM_ROOT", "HIP_PATH"}) {
    // HIP_PATH used to be a folder inside the install.
    for (const Place& root : search.Folders(variable)) {
      if (BaseName(root.path) == "hip") roots.push_back({DirName(root.path), root.origin});
      roots.push_back(root);
    }
  }
  for (const Place& bin : search.Folders("HIP_CLANG_PATH")) {
    // A distribution's clang says nothing of /usr, which is searched in its turn, under the
    // sysroot.
    const RocmInstall install = RocmInstall::Holding(bin.path);
    if (install.root() != "/usr") roots.push_back({install.root(), bin.origin});
  }
  for (const Place& site : python.site_packages) {
    for (const char* name : {"_rocm_sdk_devel", "_rocm_sdk_core"}) {
      search.Collect({site.path, Origin::Kind::kPip}, name, roots);
    }
  }
  for (Place& prefix : search.PackagePrefixes()) roots.push_back(std::move(prefix));
  for (const Place& bin : search.Folders("PATH")) {
    for (const char* name : {"hipcc", "amdclang", "rocminfo"}) {
      const std::string tool = JoinPath(bin.path, name);
      if (Stat(tool).executable) {
        roots.push_back(
            {RocmInstall::Holding(DirName(RealPath(tool))).root(), Origin::Variable("PATH")});
      }
    }
  }
  const std::string top = search.System("/");
  for (const char* pattern : {"opt/rocm", "opt/rocm/core", "opt/rocm/core-*", "opt/rocm-*"}) {
    search.Collect({top, Origin::Kind::kSystemRocm}, pattern, roots);
  }
  for (const char* pattern : {"usr/local", "usr"}) {
    search.Collect({top, Origin::Kind::kDistribution}, pattern, roots);
  }
  for (const char* package : {"llvm-amdgpu", "rocm-device-libs"}) {
    for (Place& root : search.SpackInstalls(package)) roots.push_back(std::move(root));
  }
  return DistinctFolders(roots, search);
}

RocmRuntime FindRuntime(const std::vector<Place>& roots, const std::vector<Place>& named_roots,
                        Search& search) {
  std::vector<std::string> order;
  // What the loader would pick comes first.
  for (const Place& folder : search.Folders("LD_LIBRARY_PATH")) {
    if (std::optional<RocmRuntime> runtime = RuntimeIn(folder.path)) return *std::move(runtime);
  }
  for (const Place& root : roots) order.push_back(root.path);
  for (const Place& root : named_roots) order.push_back(root.path);
  for (const std::string& root : order) {
    const RocmInstall install(root);
    if (std::optional<RocmRuntime> runtime =
            RuntimeOf(root, install.ReadVersion(), install.HipPath())) {
      return *std::move(runtime);
    }
  }
  return {};
}

class RocmFinder {
 public:
  RocmFinder(Search& search, Inventory& inventory)
      : search_(search), inventory_(inventory), llds_(inventory.llds, BlankProgram(kLld)) {
    for (DeviceLibs& libs : inventory.device_libs) {
      pinned_ = true;
      libs.root = RocmInstall::Holding(libs.path).root();
      folders_.emplace(Stat(libs.path).id, 0);
    }
  }

  void AddBitcode(const Place& folder, const std::string& root) {
    const FileInfo info = search_.Look(folder.path);
    if (!info.is_folder) return;
    if (const auto known = folders_.find(info.id); known != folders_.end()) {
      // One folder may be linked into several roots; the runtime's has the claim.
      if (root == inventory_.rocm.root) inventory_.device_libs[known->second].root = root;
    } else if (!pinned_) {
      folders_.emplace(info.id, inventory_.device_libs.size());
      DeviceLibs& libs = inventory_.device_libs.emplace_back();
      libs.path = folder.path;
      libs.origin = folder.origin;
      libs.root = root;
    }
  }

  void AddLld(const Place& file, const std::string& root = "") {
    const int index = llds_.Add(file, search_);
    if (index < 0) return;
    std::string& own = inventory_.llds[index].root;
    if (own.empty() || (!root.empty() && root == inventory_.rocm.root)) {
      own = root.empty() ? RocmInstall::Holding(DirName(file.path)).root() : root;
    }
  }

  void AddRoot(const Place& root) {
    const std::string real = RealPath(root.path);
    const RocmInstall install(root.path);
    const std::vector<std::string> llvms = install.LlvmFolders(search_);
    for (const std::string& folder : install.BitcodeFolders(llvms, search_)) {
      AddBitcode({folder, root.origin}, real);
    }
    // The install's own LLVM, before whatever else shares its bin folder.
    for (std::size_t i = 1; i <= llvms.size(); ++i) {
      AddLld({JoinPath(llvms[i % llvms.size()], "bin/ld.lld"), root.origin}, real);
    }
  }

 private:
  Search& search_;
  Inventory& inventory_;
  CandidateList<Program> llds_;
  std::map<FileId, std::size_t> folders_;
  bool pinned_ = false;
};

}  // namespace

std::vector<Place> DiscoverRocm(const Options& options, const PythonEnvironment& python,
                                Search& search, Inventory& inventory) {
  std::vector<Place> roots = RocmRoots(options, python, search);
  std::vector<Place> named;
  for (const DeviceLibs& libs : inventory.device_libs) named.push_back({libs.path, libs.origin});
  for (const char* variable : {"HIP_DEVICE_LIB_PATH", "DEVICE_LIB_PATH", "ROCM_DEVICE_LIB_PATH"}) {
    for (Place& folder : search.Folders(variable)) named.push_back(std::move(folder));
  }
  std::vector<Place> named_roots = named;
  for (Place& place : named_roots) place.path = RocmInstall::Holding(place.path).root();
  if (inventory.rocm.source != Source::kSupplied) {
    inventory.rocm = FindRuntime(roots, named_roots, search);
  }

  RocmFinder finder(search, inventory);
  for (const Place& root : roots) {
    if (root.origin == Origin::Kind::kEmbedder) finder.AddRoot(root);
  }
  for (const Place& file : search.Folders("TRITON_HIP_LLD_PATH")) finder.AddLld(file);
  for (const Place& bin : search.Folders("HIP_CLANG_PATH")) {
    finder.AddLld({JoinPath(bin.path, "ld.lld"), bin.origin});
  }
  for (const Place& llvm : search.Folders("LLVM_PATH")) {
    finder.AddLld({JoinPath(llvm.path, "bin/ld.lld"), llvm.origin});
  }
  for (std::size_t i = 0; i < named.size(); ++i) finder.AddBitcode(named[i], named_roots[i].path);
  for (const Place& root : roots) {
    if (root.origin != Origin::Kind::kEmbedder) finder.AddRoot(root);
  }
  for (const Place& root : named_roots) {
    for (const std::string& bin : RocmInstall(root.path).UsualBins()) {
      finder.AddLld({JoinPath(bin, "ld.lld"), root.origin}, root.path);
    }
  }
  for (const Place& site : python.site_packages) {
    const std::string triton = JoinPath(site.path, "triton/backends/amd");
    finder.AddBitcode({triton + "/lib", Origin::Kind::kTriton}, triton);
    finder.AddLld({triton + "/llvm/bin/ld.lld", Origin::Kind::kTriton}, triton);
  }
  const std::vector<Place> path = search.Folders("PATH");
  for (const Place& bin : path) finder.AddLld({JoinPath(bin.path, "ld.lld"), bin.origin});

  // These folders are too large to list every time.
  for (std::size_t i = 0; i < path.size() && inventory.llds.empty(); ++i) {
    for (std::string& file : search.Find(path[i].path, "ld.lld-[0-9]*")) {
      finder.AddLld({std::move(file), Origin::Variable("PATH")});
    }
  }
  if (inventory.device_libs.empty()) {
    for (std::string& root : search.Find(search.System("/nix/store"), "*-rocm-device-libs-*")) {
      finder.AddRoot({std::move(root), Origin::Kind::kNixStore});
    }
  }
  roots.insert(roots.end(), named_roots.begin(), named_roots.end());
  return DistinctFolders(roots, search);
}

}  // namespace isaprobe::internal
