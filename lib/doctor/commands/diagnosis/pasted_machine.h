// The machine that a bug report describes, in the output of collect_env, nvidia-smi, rocminfo or
// pip list.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_DIAGNOSIS_PASTED_MACHINE_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_DIAGNOSIS_PASTED_MACHINE_H_

#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "lib/core/session/session.h"
#include "lib/doctor/read/records/machine.h"

namespace isaprobe::internal {

struct PastedMachine {
  Machine machine;
  std::string description;  // "sm_90, a driver for CUDA 12.4 and 3 GPU packages"
};

// Nothing if `log`, from CleanLog(), describes none, or the machine `here`. What the
// session's options name replaces what the text says.
std::optional<PastedMachine> ReadPastedMachine(absl::string_view log, Session& session,
                                               const Machine& here);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_DIAGNOSIS_PASTED_MACHINE_H_
