#include "lib/doctor/read/frameworks/xla_assembler.h"

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/version.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/nvidia/probe/xla_flags.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/core/system/search.h"
#include "lib/doctor/read/frameworks/libraries.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/packages/tools.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/jax_releases.h"
#include "lib/doctor/read/records/picked_tool.h"

namespace isaprobe::internal {
namespace {

// The folder that JAX tells XLA of. Its own guess comes before the flag.
std::string XlaDataDir(const Installation& installation, const Framework& jax, Search& search) {
  if (const std::optional<std::string> root = search.Variable("CUDA_ROOT")) return *root;
  std::string folder = HabitsOf(jax).knows_cu13 ? installation.Module("nvidia/cu13") : "";
  if (folder.empty()) folder = installation.Module("nvidia/cuda_nvcc");
  for (const XlaFlag& flag : SplitXlaFlags(search.Variable("XLA_FLAGS").value_or(""))) {
    if (folder.empty() && flag.name == kXlaDataDirFlag) folder = flag.value;
  }
  return folder;
}

// Why `import jax` raises, or "". Some releases take the wheel for a package with a __file__.
std::string ImportFault(const Installation& installation, const Framework& jax, Search& search) {
  const std::string wheel = installation.Module("nvidia/cuda_nvcc");
  if (search.Variable("CUDA_ROOT") || wheel.empty() ||
      Stat(JoinPath(wheel, "__init__.py")).is_file) {
    return "";
  }
  if (!HabitsOf(jax).needs_nvcc_init) return "";
  return Printable(wheel) + " has no __init__.py, so `import jax` raises a TypeError";
}

struct XlaFolders {
  std::vector<std::string> bins;
  bool has_libdevice = false;
};

XlaFolders SearchAsXla(const Installation& installation, const Framework& jax, Search& search) {
  XlaFolders found;
  const auto add_root = [&](const std::string& root) {
    if (!absl::StartsWith(root, "/")) return;
    found.bins.push_back(JoinPath(root, "bin"));
    found.has_libdevice |= Stat(JoinPath(root, "nvvm/libdevice/libdevice.10.bc")).is_file;
  };
  add_root(XlaDataDir(installation, jax, search));
  for (const Place& folder : search.Folders("PATH")) found.bins.push_back(folder.path);
  add_root(search.Variable("CUDA_HOME").value_or(""));
  add_root(search.System("/usr/local/cuda"));
  add_root(search.System("/opt/cuda"));
  add_root(installation.Module("nvidia/cuda_nvcc"));
  return found;
}

PickedTool XlaPtxas(Installation& installation, const Framework& jax, Search& search) {
  const XlaFolders folders = SearchAsXla(installation, jax, search);
  PickedTool tool{kPtxas.name, ""};
  for (const std::string& bin : folders.bins) {
    if (!Stat(JoinPath(bin, "ptxas")).Exists()) continue;
    tool = AskTool(installation, kPtxas, JoinPath(bin, "ptxas"));
    if (tool.Usable() || tool.interrupted) break;
  }
  if (tool.Usable() && !folders.has_libdevice) {
    tool.problem = Printable(tool.path) + " is there, but XLA finds no nvvm/libdevice";
  }
  if (const std::string fault = ImportFault(installation, jax, search); !fault.empty()) {
    tool.problem = fault;
  }
  tool.variable = "CUDA_ROOT";
  return tool;
}

bool PrefersNvJitLink(const Framework& jax, Search& search) {
  bool enabled = true;
  for (const XlaFlag& flag : SplitXlaFlags(search.Variable("XLA_FLAGS").value_or(""))) {
    if (flag.name == kXlaNvJitLinkFlag) {
      enabled = flag.value != "0" && !absl::EqualsIgnoreCase(flag.value, "false");
    }
  }
  return enabled && HabitsOf(jax).uses_nvjitlink;
}

std::string NvJitLinkOf(const Framework& jax) {
  return absl::StrCat("libnvJitLink.so.", jax.runtime.value_or(Version{}).major);
}

}  // namespace

void AddXlaAssembler(Installation& installation, LibraryLoad& load, const std::string& plugin,
                     Framework& jax) {
  Search& search = installation.search();
  const std::string library =
      PrefersNvJitLink(jax, search) ? load.OpenIfThere(NvJitLinkOf(jax), plugin) : "";
  if (!library.empty()) {
    jax.tools.push_back(AskTool(installation, kNvJitLink, library));
    jax.lacks_libdevice = !SearchAsXla(installation, jax, search).has_libdevice;
    return;
  }
  if (search.Variable("CUDA_ROOT")) {
    jax.tools.push_back(XlaPtxas(installation, jax, search));
    jax.tools.back().steered = true;
  }
  Search unset = search.With("CUDA_ROOT", "");
  jax.tools.push_back(XlaPtxas(installation, jax, jax.tools.empty() ? search : unset));
}

}  // namespace isaprobe::internal
