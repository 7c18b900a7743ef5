// The machine that a bug report describes, in the output of collect_env, nvidia-smi, rocminfo or
// pip list.

#ifndef ISAPROBE_LIB_DIAGNOSIS_PASTED_MACHINE_H_
#define ISAPROBE_LIB_DIAGNOSIS_PASTED_MACHINE_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "lib/model/gpu.h"
#include "lib/session/session.h"

namespace isaprobe::internal {

struct PastedMachine {
  Inventory inventory;
  std::vector<Gpu> gpus;
  std::string description;  // "sm_90, a driver for CUDA 12.4 and 3 GPU packages"
};

// Nothing if `log`, from CleanLog(), describes none, or the very machine of `session`. What the
// session's options name replaces what the text says.
std::optional<PastedMachine> ReadPastedMachine(absl::string_view log, Session& session);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DIAGNOSIS_PASTED_MACHINE_H_
