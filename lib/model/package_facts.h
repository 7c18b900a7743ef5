// What can be read of any package that holds or needs GPU code, whatever the GPU.

#ifndef ISAPROBE_LIB_MODEL_PACKAGE_FACTS_H_
#define ISAPROBE_LIB_MODEL_PACKAGE_FACTS_H_

#include <optional>
#include <string>
#include <vector>

#include "isaprobe/version.h"
#include "lib/model/finding.h"
#include "lib/model/image.h"
#include "lib/model/rocm_release.h"

namespace isaprobe::internal {

struct KernelFile {
  std::string path;
  Containers containers = {};
  bool has_unread_code = false;       // It is in a form that we cannot read.
  std::optional<Finding> fault = {};  // Why the loader cannot load it.
};

struct PackageFacts {
  std::string name;  // Lower case, with hyphens.
  std::string version;
  std::string folder;                    // The one that it is installed in.
  std::string installer = {};            // "pip", "uv" or "conda"
  std::string machine = {};              // The CPU of its libraries: "x86_64".
  std::optional<Version> glibc = {};     // The oldest that its libraries run with.
  std::optional<Version> cuda = {};      // The CUDA major that it is built for.
  bool is_spare = false;                 // It is a vendor's library that nothing here uses.
  std::vector<KernelFile> kernels = {};  // Those of its own files, or of files that only it loads.
  // The packages that must move with it, since they take only a narrow range of its releases, or
  // extend it with kernels for one CUDA major.
  std::vector<std::string> pinned_by = {};
  std::vector<Finding> faults = {};    // Each keeps it from working on any GPU.
  std::vector<Finding> unknowns = {};  // Each keeps it from being judged.
  std::vector<Finding> notes = {};
  // The HIP runtime that it loads, which may be a copy of its own, and that one's release.
  HipLibrary hip = {};
  std::optional<Version> rocm = {};
};

struct EnvironmentFacts {
  std::vector<PackageFacts> packages;
  std::vector<Finding> unknowns;  // Folders and metadata that could not be read.
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_MODEL_PACKAGE_FACTS_H_
