#include "lib/core/session/around.h"

#include <optional>
#include <string>

#include "lib/core/model/tool_kind.h"
#include "lib/core/nvidia/probe/install.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/system/files.h"

namespace isaprobe::internal {
namespace {

void NoteToolkit(Assembler& ptxas) {
  std::optional<CudaInstall> install = CudaInstall::OfPtxas(ptxas.path);
  if (!install) return;
  // Debian has ptxas in /usr/bin, where XLA finds it, and libdevice under /usr/lib/cuda.
  if (const CudaInstall debian(JoinPath(install->root(), "lib/cuda"));
      !install->HasStandardLibdevice() && debian.HasStandardLibdevice()) {
    install = debian;
  }
  ptxas.home = JoinPath(install->Bin(), "ptxas") == ptxas.path ? "" : install->root();
  ptxas.beside.clear();
  if (install->HasStandardLibdevice()) ptxas.beside.emplace_back("libdevice");
  if (install->HasHeaders()) ptxas.beside.emplace_back("headers");
  if (install->HasNvcc()) ptxas.beside.emplace_back("nvcc");
}

void NoteClang(Program& lld) {
  const std::string bin = DirName(lld.path);
  const std::string real = DirName(RealPath(lld.path));
  lld.home = real == bin || Stat(JoinPath(bin, "clang")).executable ? "" : real;
}

bool HasHip(const std::string& folder) { return !Glob(folder, "libamdhip64.so*").empty(); }

// The loader searches /usr anyway, and a conda prefix without HIP would only shadow it.
std::string LibraryFolder(const std::string& root, bool is_runtime, Search& search) {
  if (root.empty() || root == RealPath(search.System("/usr"))) return "";
  for (const char* name : {"lib", "lib64"}) {
    const std::string folder = JoinPath(root, name);
    if (is_runtime ? Stat(folder).is_folder : HasHip(folder)) return name;
  }
  return "";
}

}  // namespace

void NoteWhatIsAround(Search& search, Inventory& inventory) {
  for (Assembler& assembler : inventory.assemblers) {
    if (assembler.Is(kPtxas)) NoteToolkit(assembler);
  }
  for (Program& lld : inventory.llds) NoteClang(lld);
  for (DeviceLibs& libs : inventory.device_libs) {
    libs.hip_libraries = LibraryFolder(libs.root, /*is_runtime=*/false, search);
  }
  RocmRuntime& rocm = inventory.rocm;
  if (rocm.root.empty()) return;
  using Libraries = RocmRuntime::Libraries;
  rocm.libraries = HasHip(rocm.root) ? Libraries::kInRoot
                                     : ValueNamed<Libraries>(
                                           LibraryFolder(rocm.root, /*is_runtime=*/true, search),
                                           kRocmLibrariesNames)
                                           .value_or(Libraries::kNothing);
}

}  // namespace isaprobe::internal
