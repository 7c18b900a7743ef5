// Whether a package's files, taken together, run on a GPU. docs/inspect.md states the rule.

#ifndef ISAPROBE_LIB_DOCTOR_JUDGE_KERNELS_PACKAGE_VERDICT_H_
#define ISAPROBE_LIB_DOCTOR_JUDGE_KERNELS_PACKAGE_VERDICT_H_

#include <optional>
#include <string>
#include <vector>

#include "isaprobe/inspect.h"
#include "isaprobe/version.h"
#include "lib/doctor/judge/kernels/file_verdict.h"
#include "lib/doctor/judge/kernels/loading.h"

namespace isaprobe::internal {

struct JudgedFile {
  std::string path;
  FileVerdict verdict;
  bool is_loose = false;  // It is GPU code alone, with none for the host.
};

struct PackageKind {
  // A Python package may hold alternatives and optional modules, and pick among them.
  bool is_python = false;
  // Set for NVIDIA's own libraries, to their CUDA major.
  std::optional<Version> nvidia_release = {};
};

struct PackageVerdict {
  doctor::CodeVerdict shown;
  const JudgedFile* decisive;
};

// There must be at least one file.
PackageVerdict JudgeFiles(const std::vector<JudgedFile>& files, const PackageKind& kind,
                          const Loader& loader);

// Whether any CUDA release of that major builds for the GPU, and its driver runs that.
bool ReleaseServes(Version cuda, const Loader& loader);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_JUDGE_KERNELS_PACKAGE_VERDICT_H_
