// TensorFlow: it opens NVIDIA's libraries by name, and uses no GPU if one of them is missing.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/environment/vendor_libraries.h"
#include "lib/frameworks/libraries.h"
#include "lib/frameworks/reading.h"
#include "lib/frameworks/rules.h"
#include "lib/support/paths.h"
#include "lib/support/strings.h"
#include "lib/support/versions.h"
#include "lib/verdicts/judgement.h"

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

void ReadTensorflow(Environment& environment, std::vector<Framework>& found) {
  std::optional<Framework> tensorflow = FindFramework(
      environment, "tensorflow", {"tensorflow", "tensorflow-cpu", "tensorflow-gpu", "tf-nightly"},
      "tensorflow", "__init__.py");
  if (!tensorflow) return;
  // Its extra for CUDA names the releases that it was built with.
  std::optional<Version> cudnn;
  if (const Package* package = environment.Find(tensorflow->package)) {
    for (const Requirement& need : package->requirements) {
      if (!absl::StartsWith(need.name, "nvidia-cudnn")) continue;
      tensorflow->runtime = CudaOfWheel(need.name);
      cudnn = LeadingVersion(
          Between(need.range, absl::StrContains(need.range, "==") ? "==" : ">=", ""));
    }
  }
  tensorflow->cpu_only = tensorflow->package == "tensorflow-cpu";
  if (!tensorflow->cpu_only) tensorflow->vendor = Vendor::kNvidia;
  const std::string library = JoinPath(tensorflow->folder, "libtensorflow_framework.so.2");
  for (const auto& [cuda, names] : kTensorflowLibraries) {
    if (tensorflow->unread || tensorflow->cpu_only || !cudnn ||
        tensorflow->runtime != Version{cuda}) {
      continue;
    }
    LibraryLoad load(environment, *tensorflow);
    for (const std::string& name : SplitOn(names, " ")) load.OpenByName(name, library);
    load.OpenByName(absl::StrCat("libcudnn.so.", cudnn->major), library);
    load.Finish();
    tensorflow->kernel_file = library;
  }
  found.push_back(*std::move(tensorflow));
}

void JudgeTensorflow(Judgement& judgement) {
  const Framework& tensorflow = judgement.framework();
  if (tensorflow.kernel_file.empty()) {
    return judgement.CannotJudge(
        "does not say which CUDA it is built for, or names one that we do not know");
  }
  judgement.CheckDriverFor(tensorflow.runtime.value_or(Version{}));
}

Remedy OtherTensorflow(const Inventory& /*inventory*/, const Framework& tensorflow,
                       const Gpu& gpu) {
  if (gpu.sm() == nullptr) return "Install tensorflow-rocm in its place, from AMD's own index";
  if (!tensorflow.cpu_only) {
    return absl::StrCat("Install a build of TensorFlow for ", gpu.Name(),
                        " and this driver, such as NVIDIA's container");
  }
  return {"Uninstall tensorflow-cpu, then ",
          Install{Install::With::kPip, "'tensorflow[and-cuda]'"}};
}

constexpr char kTensorflowTrial[] = R"(
import tensorflow as tf
passed("import", tf.__file__)
if not tf.test.is_built_with_gpu_support():
    sys.exit("it was built for no GPU")
passed("compile", "its kernels come compiled")
if run:
    tf.config.list_physical_devices("GPU") or sys.exit("TensorFlow sees no GPU")
    with tf.device("GPU"):
        ran(float(tf.reduce_sum(tf.ones((16, 16)) @ tf.ones((16, 16)))), 4096)
)";

}  // namespace

extern const Rules kTensorflowRules = {
    "tensorflow",
    /*other_names=*/"tf",
    /*packages=*/"tensorflow tensorflow-cpu tensorflow-gpu tf-nightly",
    /*variables=*/"",
    /*signs=*/"tensorflow",
    ReadTensorflow,
    JudgeTensorflow,
    OtherTensorflow,
    kTensorflowTrial,
};

}  // namespace isaprobe::internal
