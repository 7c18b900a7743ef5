// What is particular to a framework: the tools that it picks, and the libraries that it opens by
// name. Its files and their libraries are in the records of its packages.

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_FRAMEWORK_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_FRAMEWORK_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "isaprobe/version.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/support/unicode.h"
#include "lib/doctor/read/records/image.h"
#include "lib/doctor/read/records/loading.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/picked_tool.h"
#include "lib/doctor/read/records/requirement.h"

namespace isaprobe::internal {

struct Framework {
  std::string name = {};     // "triton"
  std::string package = {};  // The one that brings its GPU support, as in "cupy-cuda12x".
  std::string version = {};  // As its own files tell it.
  std::string folder = {};
  // Only its metadata was found, as with an editable install.
  bool unread = false;
  bool cpu_only = false;
  std::optional<Vendor> vendor = {};    // Unset if it serves both.
  std::optional<Version> runtime = {};  // The CUDA or ROCm that it was built with.
  std::optional<Version> llvm = {};
  // What its LLVM knows, for a release that is not recorded.
  std::vector<SmTarget> llvm_sm = {};
  std::vector<std::string> llvm_gfx = {};
  // A GPU gets the first that serves it. A steered one is followed by what would be used without.
  std::vector<PickedTool> tools = {};
  std::vector<PickedTool> passed_over = {};  // Variables name these, but they cannot be used.
  // The targets of the kernels that it ships for every GPU, and their file.
  Container kernels = {};
  std::string kernel_file = {};
  Bindings bindings = {};
  // If NVIDIA's libraries fail to load, it loads pip's copies by hand and tries again.
  bool retries_with_wheels = false;
  std::vector<std::string> rivals = {};  // Releases that are installed over each other.
  // What it demands when it starts, beyond its metadata; and what it is only tested with.
  std::vector<Requirement> demands = {};
  std::vector<Requirement> wishes = {};
  // The cuDNN that it loads, that one's release if it can be told, and the range that it takes.
  std::string cudnn_path = {};
  std::optional<Version> cudnn = {};
  Requirement cudnn_need = {};
  bool lacks_libdevice = false;
  // Triton builds a launcher with a C compiler, and some releases link it with -lcuda.
  bool lacks_c_compiler = false;
  std::string folder_without_libcuda_so = {};
  std::string missing_header = {};  // One that it includes in all that it compiles.
  Concluded concluded = {};

  std::string Label() const { return Printable(absl::StrCat(package, " ", version)); }
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_FRAMEWORK_H_
