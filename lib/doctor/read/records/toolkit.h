// The CUDA toolkit around a ptxas, from what was noted of it.

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_TOOLKIT_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_TOOLKIT_H_

#include <optional>
#include <string>

#include "isaprobe/version.h"
#include "lib/core/model/inventory.h"

namespace isaprobe::internal {

struct Toolkit {
  std::string root;
  bool has_libdevice = false;  // In nvvm/libdevice, the only place where XLA and clang look.
  bool has_headers = false;
  bool has_nvcc = false;
};

// Nothing unless the plan's ptxas is some folder's bin/ptxas.
std::optional<Toolkit> ToolkitOf(const Inventory& inventory, const std::string& ptxas);

// The toolkit release that first had this compiler, if XLA's hermetic CUDA rules can fetch it.
std::optional<std::string> HermeticRelease(Version ptxas);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_TOOLKIT_H_
