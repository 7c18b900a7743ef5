// What can be read of an installed framework, whatever the GPU.

#ifndef ISAPROBE_LIB_MODEL_FRAMEWORK_H_
#define ISAPROBE_LIB_MODEL_FRAMEWORK_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "isaprobe/version.h"
#include "lib/model/finding.h"
#include "lib/model/gpu.h"
#include "lib/model/image.h"
#include "lib/model/sm_target.h"

namespace isaprobe::internal {

// A tool that a framework will really use.
struct PickedTool {
  std::string kind;  // A ToolKind's name.
  std::string path;  // Empty if it finds none.
  Version version = {};
  std::string variable = {};  // The one through which it can be given another, if any.
  bool steered = false;       // That variable made this choice.
  int min_sm = 0;             // It serves the GPUs from this one on.
  std::string problem = {};
  bool interrupted = false;            // It never gave its answer, so it may well be sound.
  std::vector<SmTarget> targets = {};  // Empty if they are those of the recorded release.

  bool Usable() const { return version.major > 0 && problem.empty(); }
};

struct Framework {
  std::string name;     // "triton"
  std::string package;  // The one that brings its GPU support, as in "cupy-cuda12x".
  std::string version;
  std::string folder;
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
  // The targets of the kernels that it ships for every GPU, and their file.
  Container kernels = {};
  std::string kernel_file = {};
  std::map<std::string, std::string> libraries = {};  // Their paths. Snapshots leave them out.
  std::vector<Finding> faults = {};                   // Each keeps it from working on any GPU.
  std::vector<Finding> notes = {};
  std::vector<Finding> unknowns = {};  // Each keeps it from being judged.
  // If NVIDIA's libraries fail to load, it loads pip's copies by hand and tries again.
  bool retries_with_wheels = false;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_MODEL_FRAMEWORK_H_
