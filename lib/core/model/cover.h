// The fewest targets that serve a set of GPUs.

#ifndef ISAPROBE_LIB_CORE_MODEL_COVER_H_
#define ISAPROBE_LIB_CORE_MODEL_COVER_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "lib/core/model/gpu.h"

namespace isaprobe::internal {

struct Served {
  Gpu target;
  std::vector<Gpu> gpus;
};

// Of the targets whose code a GPU loads, only those count for which `can_use(target, gpu)`
// holds. A GPU that none serves is left out.
std::vector<Served> Cover(const std::vector<Gpu>& gpus,
                          absl::FunctionRef<bool(const Gpu&, const Gpu&)> can_use);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_MODEL_COVER_H_
