// Cures a framework by giving it another of the installed tools.

#ifndef ISAPROBE_LIB_DOCTOR_ADVISE_TOOLS_H_
#define ISAPROBE_LIB_DOCTOR_ADVISE_TOOLS_H_

#include <optional>
#include <string>
#include <vector>

#include "lib/core/model/gpu.h"
#include "lib/core/model/remedy.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/picked_tool.h"

namespace isaprobe::internal {

// A variable that gives a framework an installed tool.
struct Cure {
  std::string variable;
  std::string value;
  Framework cured;
};

// One that makes it work on `gpu`, and keeps it working on those of `others` where it does.
std::optional<Cure> FindCure(const Machine& machine, const Framework& framework, const Gpu& gpu,
                             const std::vector<Gpu>& others);

// The same in words, or else a tool to install. It is empty if no other tool in `slot` would help.
Remedy ToolRemedy(const Machine& machine, const Framework& framework, const Gpu& gpu,
                  const PickedTool& slot);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_ADVISE_TOOLS_H_
