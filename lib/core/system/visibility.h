// The variables that hide and reorder GPUs, read as each runtime reads them.

#ifndef ISAPROBE_LIB_CORE_SYSTEM_VISIBILITY_H_
#define ISAPROBE_LIB_CORE_SYSTEM_VISIBILITY_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "lib/core/model/finding.h"

namespace isaprobe::internal {

struct Selection {
  std::vector<std::size_t> indices;  // Into the given devices, in the new order.
  bool uses_numbers = false;
  // The item at which the runtime stops reading, if any.
  bool stopped = false;
  std::string bad_item;
};

// `ids` holds each device's UUID. For CUDA it also holds, after the first
// `gpu_count`, each MIG instance's.
Selection SelectCudaDevices(absl::string_view value, const std::vector<std::string>& ids,
                            std::size_t gpu_count);
Selection SelectRocrDevices(absl::string_view value, const std::vector<std::string>& ids);
Selection SelectHipDevices(absl::string_view value, const std::vector<std::string>& ids);

// Tells the user what `selection` of `variable` ignores or hides, if anything.
void NoteSelection(const Selection& selection, absl::string_view variable, absl::string_view value,
                   std::vector<Finding>& notes);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SYSTEM_VISIBILITY_H_
