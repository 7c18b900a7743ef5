// Whether a whole file runs on a GPU. docs/inspect.md states the rule.

#ifndef ISAPROBE_LIB_DOCTOR_JUDGE_KERNELS_FILE_VERDICT_H_
#define ISAPROBE_LIB_DOCTOR_JUDGE_KERNELS_FILE_VERDICT_H_

#include <cstddef>
#include <optional>
#include <vector>

#include "isaprobe/inspect.h"
#include "isaprobe/version.h"
#include "lib/doctor/judge/kernels/loading.h"
#include "lib/doctor/read/records/contents.h"

namespace isaprobe::internal {

struct FileVerdict {
  doctor::CodeVerdict shown;
  // What tells an optional module from one that every GPU needs.
  bool is_for_vendor = true;
  bool is_meant = false;  // Some of its code is for this GPU, whether or not the driver loads it.
  bool is_specific = false;    // It has only `a` and `f` code.
  std::size_t breadth = 0;     // The most generations or processors that a container has.
  std::size_t containers = 0;  // Those for this vendor.
  std::optional<Version> better_runtime = {};  // The oldest newer driver or ROCm that runs it.
};

FileVerdict JudgeFile(const Contents& contents, const Loader& loader);

std::vector<doctor::CodeTarget> TargetsIn(const Contents& contents);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_JUDGE_KERNELS_FILE_VERDICT_H_
