// GPUs by the names under which they are sold, and which nvidia-smi and rocminfo print.

#ifndef ISAPROBE_LIB_CORE_MODEL_PRODUCTS_H_
#define ISAPROBE_LIB_CORE_MODEL_PRODUCTS_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace isaprobe::internal {

struct Product {
  std::string name;          // The words that identify it.
  std::string target;        // "sm_90", "gfx942"
  bool has_arm_cpu = false;  // It comes on one board or chip with one.
};

// What `name`, in lower case, may be: one product for each target. More than one means that it
// is ambiguous.
std::vector<Product> ProductsNamed(absl::string_view name);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_MODEL_PRODUCTS_H_
