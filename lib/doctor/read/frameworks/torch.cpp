// PyTorch: its kernels come compiled, for one CUDA or ROCm release.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/version.h"
#include "lib/core/model/gpu.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/programs.h"
#include "lib/doctor/read/frameworks/reading.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/catalog.h"
#include "lib/doctor/read/records/foreseen.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/requirement.h"

namespace isaprobe::internal {
namespace {

// Older releases also try again, but load cuSPARSE before the nvJitLink that it needs.
constexpr Version kFirstThatRetries = {2, 6};

// From "2.7.1+cu126", or from the runtime that it requires.
void ReadTorchMetadata(const Installation& installation, Framework& torch) {
  std::string text = torch.version;
  if (const Package* package = installation.Find("torch")) {
    for (const Requirement& need : package->requirements) absl::StrAppend(&text, " ", need.Spec());
  }
  torch.cpu_only = absl::StrContains(torch.version, "+cpu");
  torch.runtime = RuntimeOfVersion(torch.version, "cu");
  if (!torch.runtime) {
    torch.runtime = FirstVersion(
        text, R"((?:\+rocm|(?:cuda-runtime(?:-cu\d+)?|cuda-toolkit)==)(\d{1,2}\.\d{1,2}))");
  }
  if (torch.runtime) {
    torch.vendor = absl::StrContains(torch.version, "+rocm") ? Vendor::kAmd : Vendor::kNvidia;
  }
  const Catalog catalog;
  const std::string suffix = torch.runtime && !absl::StrContains(torch.version, '+')
                                 ? absl::StrCat("+cu", torch.runtime->major, torch.runtime->minor)
                                 : "";
  const CatalogEntry* entry =
      torch.runtime ? catalog.Find("torch", torch.version + suffix) : nullptr;
  if (entry != nullptr && installation.session().inventory().host.machine == "x86_64") {
    torch.kernels = MainKernels(entry->libraries);
  }
}

void ReadTorchFiles(Package& package, Framework& torch) {
  const std::string source = ReadSource(JoinPath(torch.folder, "version.py"));
  const std::optional<Version> hip = LeadingVersion(AssignedText(source, "hip"));
  // HIP's version is no longer ROCm's, so newer builds state both.
  const std::optional<Version> rocm = LeadingVersion(AssignedText(source, "rocm"));
  torch.runtime = hip ? rocm.value_or(*hip) : LeadingVersion(AssignedText(source, "cuda"));
  if (source.empty()) return NoteLostFile(JoinPath(torch.folder, "version.py"), package);
  torch.cpu_only = !torch.runtime;
  if (torch.cpu_only) return;
  torch.runtime = Release(*torch.runtime);
  torch.vendor = hip ? Vendor::kAmd : Vendor::kNvidia;
  const std::string library =
      JoinPath(torch.folder, hip ? "lib/libtorch_hip.so" : "lib/libtorch_cuda.so");
  const std::string preloader = JoinPath(torch.folder, "lib/libtorch_global_deps.so");
  if (!NeedLibrary(library, package) || !NeedLibrary(preloader, package)) return;
  torch.kernel_file = library;
  torch.retries_with_wheels = LeadingVersion(torch.version) >= kFirstThatRetries;
}

}  // namespace

void ReadTorch(Installation& installation, std::vector<Framework>& found) {
  std::optional<Framework> torch =
      FindFramework(installation, "torch", {"torch"}, "torch", "version.py");
  if (!torch) return;
  torch->unread ? ReadTorchMetadata(installation, *torch)
                : ReadTorchFiles(*installation.Find("torch"), *torch);
  found.push_back(*std::move(torch));
}

}  // namespace isaprobe::internal
