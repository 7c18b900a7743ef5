// JAX: a plugin holds XLA and its LLVM, and takes its assembler and the runtime from around it.

#include <cstddef>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/version.h"
#include "lib/core/model/gpu.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/files.h"
#include "lib/core/system/programs.h"
#include "lib/doctor/read/binaries/usual.h"
#include "lib/doctor/read/frameworks/libraries.h"
#include "lib/doctor/read/frameworks/reading.h"
#include "lib/doctor/read/frameworks/xla_assembler.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/image.h"
#include "lib/doctor/read/records/jax_releases.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/requirement.h"

namespace isaprobe::internal {
namespace {

// What the plugin refuses to start without, by CUDA major.
constexpr std::pair<int, const char*> kJaxLibraries[] = {
    {12,
     "libcudart.so.12 libcublas.so.12 libcupti.so.12 libcusparse.so.12 libcufft.so.11 "
     "libcudnn.so.9"},
    {13,
     "libcudart.so.13 libcublas.so.13 libcupti.so.13 libcusparse.so.12 libcufft.so.12 "
     "libcudnn.so.9"}};

// XLA refuses a cuDNN that is older than the one it was built with, wherever that is from. The
// other libraries that its extra names are those that it was tested with.
void NoteNvidiaNeeds(Installation& installation, const Package& plugin, Framework& jax) {
  const auto cudnn = jax.bindings.paths.find("libcudnn.so.9");
  if (cudnn == jax.bindings.paths.end()) return;
  // The name of pip's cuDNN has no minor version, so there its metadata tells.
  const bool is_pips = cudnn->second == installation.WheelCopy(cudnn->first);
  jax.cudnn_path = RealPath(cudnn->second);
  jax.cudnn = FirstVersion(jax.cudnn_path, R"(\.so\.(\d+\.\d+(?:\.\d+)?)[.\d]*$)");
  for (const Requirement& need : plugin.requirements) {
    // The compiler is judged by what it can do.
    if (!absl::StartsWith(need.name, "nvidia-") || MatchesAny(need.name, "*nvcc* nvidia-nvvm")) {
      continue;
    }
    const Package* installed = is_pips ? installation.Find(need.name) : nullptr;
    if (absl::StartsWith(need.name, "nvidia-cudnn")) {
      if (installed != nullptr && !jax.cudnn) jax.cudnn = LeadingVersion(installed->version);
      jax.cudnn_need = {need.name, {}, need.range, ""};
    } else if (installed != nullptr) {
      jax.wishes.push_back({need.name, {}, need.range, ""});
    }
  }
}

void ReadJaxCuda(Installation& installation, const std::string& plugin, Framework& jax) {
  LibraryLoad load(installation, jax);
  if (PredatesRecords(jax)) return AddXlaAssembler(installation, load, plugin, jax);
  const auto* row = absl::c_find_if(
      kJaxLibraries, [&](const auto& each) { return each.first == jax.runtime->major; });
  if (row == std::end(kJaxLibraries)) return;
  for (const std::string& name : SplitOn(row->second, " ")) {
    const std::string copy = HabitsOf(jax).prefers_pip ? installation.WheelCopy(name) : "";
    copy.empty() ? load.OpenByName(name, plugin) : load.Open(copy);
  }
  AddXlaAssembler(installation, load, plugin, jax);
  load.Finish();
  if (const Package* package =
          installation.Find(absl::StrCat("jax-cuda", jax.runtime->major, "-plugin"))) {
    NoteNvidiaNeeds(installation, *package, jax);
  }
}

}  // namespace

void ReadJax(Installation& installation, std::vector<Framework>& found) {
  std::optional<Framework> base = FindFramework(installation, "jax", {"jax"}, "jax", "version.py");
  if (!base) return;
  const std::size_t before = found.size();
  // The two vendors' plugins can serve side by side.
  for (const auto& [vendor, word] : {std::pair(Vendor::kNvidia, "cuda"), {Vendor::kAmd, "rocm"}}) {
    const std::string prefix = absl::StrCat("jax-", word);
    const auto package = absl::c_find_if(installation.distributions(), [&](const Package& each) {
      return absl::StartsWith(each.name, prefix);
    });
    const std::string folder = installation.Module(absl::StrCat("jax_plugins/xla_", word, "*"));
    if (package == installation.distributions().end() && folder.empty()) continue;
    Framework& jax = found.emplace_back(*base);
    jax.vendor = vendor;
    const std::string name = folder.empty() ? package->name : BaseName(folder);
    const int major = ParseNumber(FirstGroup(name, R"((\d{1,2}))").value_or("")).value_or(0);
    jax.runtime = Version{major == 60 ? 6 : major};
    jax.unread |= folder.empty() || major == 0;
    const std::string plugin = JoinPath(folder, absl::StrCat("xla_", word, "_plugin.so"));
    Package* owner = installation.Find(absl::StrCat(prefix, major, "-pjrt"));
    if (jax.unread || !NeedLibrary(plugin, owner != nullptr ? *owner : *installation.Find("jax"))) {
      continue;
    }
    jax.kernels = UsualContainer(SampleContainers(plugin).value_or(Containers()));
    jax.kernel_file = plugin;
    ReadLlvm(installation, plugin, /*lists=*/false, jax);
    if (vendor == Vendor::kNvidia) ReadJaxCuda(installation, plugin, jax);
  }
  if (found.size() > before) return;
  // conda-forge's jaxlib, and an old one, has GPU support inside.
  base->cpu_only = installation.Module("jaxlib/cuda/*.so").empty() &&
                   installation.Module("jaxlib/rocm/*.so").empty();
  found.push_back(*std::move(base));
}

}  // namespace isaprobe::internal
