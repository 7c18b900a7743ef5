// TensorFlow: it opens NVIDIA's libraries by name, and uses no GPU if one of them is missing.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/version.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/programs.h"
#include "lib/doctor/read/frameworks/libraries.h"
#include "lib/doctor/read/frameworks/reading.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/requirement.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {
namespace {

// What it tries before it uses a GPU: tsl/platform/default/dlopen_checker.cc.
struct TensorflowLibraries {
  int cuda;
  const char* names;
};
constexpr TensorflowLibraries kTensorflowLibraries[] = {
    {11,
     "libcudart.so.11.0 libcublas.so.11 libcublasLt.so.11 libcufft.so.10 libcusolver.so.11 "
     "libcusparse.so.11"},
    {12,
     "libcudart.so.12 libcublas.so.12 libcublasLt.so.12 libcufft.so.11 libcusolver.so.11 "
     "libcusparse.so.12"},
    {13,
     "libcudart.so.13 libcublas.so.13 libcublasLt.so.13 libcufft.so.12 libcusolver.so.12 "
     "libcusparse.so.12"}};

}  // namespace

void ReadTensorflow(Installation& installation, std::vector<Framework>& found) {
  std::optional<Framework> tensorflow = FindFramework(
      installation, "tensorflow",
      {"tensorflow", "tensorflow-cpu", "tensorflow-gpu", "tensorflow-rocm", "tf-nightly"},
      "tensorflow", "__init__.py");
  if (!tensorflow) return;
  // Its extra for CUDA names the releases that it was built with.
  std::optional<Version> cudnn;
  if (const Package* package = installation.Find(tensorflow->package)) {
    for (const Requirement& need : package->requirements) {
      if (!absl::StartsWith(need.name, "nvidia-cudnn")) continue;
      tensorflow->runtime = CudaOfWheel(need.name);
      cudnn = LeadingVersion(
          Between(need.range, absl::StrContains(need.range, "==") ? "==" : ">=", ""));
    }
  }
  // The build itself says which GPUs it is for, whatever its name and extras.
  const std::string info =
      ReadSource(JoinPath(tensorflow->folder, "python/platform/build_info.py"));
  const auto told = [&](const char* key) {
    return FirstGroup(info, absl::StrCat("'", key, R"('\s*[,:]\s*'?([\w.]{1,20}))").c_str())
        .value_or("");
  };
  const bool is_amd = told("is_rocm_build") == "True" || tensorflow->package == "tensorflow-rocm";
  tensorflow->cpu_only =
      !is_amd && (tensorflow->package == "tensorflow-cpu" || told("is_cuda_build") == "False");
  if (!tensorflow->cpu_only) tensorflow->vendor = is_amd ? Vendor::kAmd : Vendor::kNvidia;
  if (const std::optional<Version> cuda = LeadingVersion(told("cuda_version")); cuda && !cudnn) {
    tensorflow->runtime = Version{cuda->major};
    cudnn = LeadingVersion(told("cudnn_version"));
  }
  if (tensorflow->vendor != Vendor::kNvidia) tensorflow->runtime.reset();
  const std::string library = JoinPath(tensorflow->folder, "libtensorflow_framework.so.2");
  for (const auto& [cuda, names] : kTensorflowLibraries) {
    if (tensorflow->unread || tensorflow->cpu_only || !cudnn ||
        tensorflow->runtime != Version{cuda}) {
      continue;
    }
    LibraryLoad load(installation, *tensorflow);
    for (const std::string& name : SplitOn(names, " ")) load.OpenByName(name, library);
    load.OpenByName(absl::StrCat("libcudnn.so.", cudnn->major), library);
    load.Finish();
    tensorflow->kernel_file = library;
    // From 2.11, Keras compiles its optimisers with XLA.
    tensorflow->lacks_libdevice =
        LeadingVersion(tensorflow->version) >= Version{2, 11} &&
        absl::c_none_of(installation.session().inventory().libdevices,
                        [](const Libdevice& each) { return each.Usable(); });
  }
  found.push_back(*std::move(tensorflow));
}

}  // namespace isaprobe::internal
