// XLA_FLAGS, split and quoted the way XLA reads it.

#ifndef ISAPROBE_LIB_CORE_NVIDIA_PROBE_XLA_FLAGS_H_
#define ISAPROBE_LIB_CORE_NVIDIA_PROBE_XLA_FLAGS_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace isaprobe::internal {

inline constexpr char kXlaDataDirFlag[] = "--xla_gpu_cuda_data_dir";

struct XlaFlag {
  std::string name;
  std::string value;  // Without its quotes.
  std::string text;   // As written.
};

std::vector<XlaFlag> SplitXlaFlags(absl::string_view flags);
std::string FormatXlaFlag(absl::string_view name, absl::string_view value);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_NVIDIA_PROBE_XLA_FLAGS_H_
