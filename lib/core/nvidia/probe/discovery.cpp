#include "lib/core/nvidia/probe/discovery.h"

#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "lib/core/model/origin.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/nvidia/probe/install.h"
#include "lib/core/nvidia/probe/xla_flags.h"
#include "lib/core/support/paths.h"
#include "lib/core/system/files.h"

namespace isaprobe::internal {
namespace {

class CudaFinder {
 public:
  CudaFinder(Search& search, Inventory& inventory)
      : search_(search),
        inventory_(inventory),
        assemblers_(inventory.assemblers),
        nvlinks_(inventory.nvlinks, BlankProgram(kNvlink)),
        libdevices_(inventory.libdevices) {
    for (Assembler& assembler : inventory.assemblers) {
      pinned_ |= assembler.pinned;
      if (!assembler.path.empty()) AddCompanions(assembler);
    }
  }

  void AddPtxas(const Place& place) {
    const int known = static_cast<int>(inventory_.assemblers.size());
    if (pinned_) {
      // Its install may still supply a libdevice or an nvlink.
      Assembler rival;
      rival.path = place.path;
      rival.origin = place.origin;
      if (Stat(place.path).Exists()) AddCompanions(rival);
    } else if (assemblers_.Add(place, search_, /*by_file=*/true) == known) {
      AddCompanions(inventory_.assemblers.back());
    }
  }

  void AddBin(const Place& bin) {
    AddPtxas({JoinPath(bin.path, "ptxas"), bin.origin});
    nvlinks_.Add({JoinPath(bin.path, "nvlink"), bin.origin}, search_);
  }

  void AddRoot(const Place& root) {
    const FileInfo info = search_.Look(root.path);
    if (!info.is_folder || !seen_.insert(info.id).second) return;
    roots_.push_back(root);
    const CudaInstall install(root.path);
    AddBin({install.Bin(), root.origin});
    AddLibdevice(install, root.origin);
  }

  void AddRoots(const Place& base, absl::string_view pattern) {
    for (std::string& path : search_.Find(base.path, pattern)) {
      AddRoot({std::move(path), base.origin});
    }
  }

  int AddLibdeviceFile(const Place& place) { return libdevices_.Add(place, search_); }

  std::vector<Place> TakeRoots() { return std::move(roots_); }

 private:
  int AddLibdevice(const CudaInstall& install, const Origin& origin) {
    for (std::string& file : install.LibdevicePlaces()) {
      if (const int index = AddLibdeviceFile({std::move(file), origin}); index >= 0) return index;
    }
    return -1;
  }

  // A link such as /usr/local/bin/ptxas has its companions where it points.
  void AddCompanions(Assembler& assembler) {
    std::vector<std::string> bins = {DirName(assembler.path)};
    if (ReadLink(assembler.path) || ReadLink(bins[0])) {
      bins.push_back(DirName(RealPath(assembler.path)));
    }
    for (const std::string& bin : bins) {
      if (assembler.own_nvlink < 0) {
        assembler.own_nvlink = nvlinks_.Add({JoinPath(bin, "nvlink"), assembler.origin}, search_);
      }
      if (assembler.own_libdevice < 0) {
        assembler.own_libdevice = AddLibdevice(CudaInstall::Above(bin), assembler.origin);
      }
      if (assembler.own_libdevice >= 0) continue;
      if (const std::string file = ProfileLibdevice(bin); !file.empty()) {
        assembler.own_libdevice = AddLibdeviceFile({file, assembler.origin});
      }
    }
    if (BaseName(bins.back()) == "bin") roots_.push_back({DirName(bins.back()), assembler.origin});
  }

  Search& search_;
  Inventory& inventory_;
  CandidateList<Assembler> assemblers_;
  CandidateList<Program> nvlinks_;
  CandidateList<Libdevice> libdevices_;
  bool pinned_ = false;
  std::set<FileId> seen_;
  std::vector<Place> roots_;
};

void AddFromVariables(Search& search, CudaFinder& finder) {
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "NVHPC_CUDA_HOME"}) {
    for (const Place& root : search.Folders(variable)) finder.AddRoot(root);
  }
  std::string data_dir;
  for (const XlaFlag& flag : SplitXlaFlags(search.Variable("XLA_FLAGS").value_or(""))) {
    if (flag.name == kXlaDataDirFlag) data_dir = flag.value;
  }
  if (absl::StartsWith(data_dir, "/")) {
    finder.AddRoot({JoinPath(data_dir, ""), Origin::Variable("XLA_FLAGS")});
  }
  for (const char* variable : {"TRITON_PTXAS_PATH", "TRITON_PTXAS_BLACKWELL_PATH"}) {
    for (const Place& file : search.Folders(variable)) finder.AddPtxas(file);
  }
  for (const Place& file : search.Folders("TRITON_LIBDEVICE_PATH")) finder.AddLibdeviceFile(file);
}

void AddFromRunfiles(Search& search, CudaFinder& finder) {
  std::vector<Place> runfiles;
  for (const char* variable : {"RUNFILES_DIR", "TEST_SRCDIR", "PYTHON_RUNFILES"}) {
    for (Place& folder : search.Folders(variable)) runfiles.push_back(std::move(folder));
  }
  if (const std::optional<std::string> self = ReadLink("/proc/self/exe");
      self && !search.HasOwnEnvironment()) {
    runfiles.push_back({*self + ".runfiles", Origin::Kind::kRunfiles});
  }
  // Bzlmod prefixes a repository's name with its module's.
  for (const Place& folder : runfiles) {
    finder.AddRoots(folder, "*cuda_nvcc");
    finder.AddRoots(folder, "*cuda_nvvm");
  }
}

void AddFromSystem(Search& search, CudaFinder& finder) {
  for (const Place& sdk : search.Folders("NVHPC_ROOT")) finder.AddRoots(sdk, "cuda/[0-9]*");
  const std::string top = search.System("/");
  for (const char* pattern : {"usr/local/cuda", "opt/cuda", "usr/local/cuda-*", "opt/cuda-*"}) {
    finder.AddRoots({top, Origin::Kind::kSystemToolkit}, pattern);
  }
  for (const char* pattern : {"usr", "usr/lib/cuda", "usr/lib/nvidia-cuda-toolkit"}) {
    finder.AddRoots({top, Origin::Kind::kDistribution}, pattern);
  }
  finder.AddRoots({top, Origin::Kind::kNvhpc}, "opt/nvidia/hpc_sdk/Linux_*/[0-9]*/cuda/[0-9]*");
  for (const Place& root : search.SpackInstalls("cuda")) finder.AddRoot(root);
  for (const Place& sdk : search.SpackInstalls("nvhpc")) {
    finder.AddRoots(sdk, "Linux_*/[0-9]*/cuda/[0-9]*");
  }
}

}  // namespace

std::vector<Place> DiscoverCuda(const Options& options, const PythonEnvironment& python,
                                Search& search, Inventory& inventory) {
  CudaFinder finder(search, inventory);
  for (const std::string& root : options.cuda_roots) {
    finder.AddRoot({AbsolutePath(root), Origin::Kind::kEmbedder});
  }
  AddFromVariables(search, finder);
  AddFromRunfiles(search, finder);
  for (const Place& site : python.site_packages) {
    finder.AddRoots({site.path, Origin::Kind::kPip}, "nvidia/cu[0-9]*");
    finder.AddRoots({site.path, Origin::Kind::kPip}, "nvidia/cuda_nvcc");
  }
  for (const Place& prefix : search.PackagePrefixes()) finder.AddRoot(prefix);
  for (const Place& bin : search.Folders("PATH")) finder.AddBin(bin);
  AddFromSystem(search, finder);
  for (const Place& site : python.site_packages) {
    finder.AddRoots({site.path, Origin::Kind::kTriton}, "triton/backends/nvidia");
    for (std::string& file : search.Find(site.path, "triton/backends/nvidia/bin/ptxas-*")) {
      finder.AddPtxas({std::move(file), Origin::Kind::kTriton});
    }
    finder.AddPtxas({JoinPath(site.path, "torch/bin/ptxas"), Origin::Kind::kPyTorch});
  }
  // The store is too large to list every time.
  if (inventory.assemblers.empty()) {
    finder.AddRoots({search.System("/nix/store"), Origin::Kind::kNixStore}, "*-cuda*");
  }
  return DistinctFolders(finder.TakeRoots(), search);
}

}  // namespace isaprobe::internal
