// A compiler, assembler or linker, as a package finds it.

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_PICKED_TOOL_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_PICKED_TOOL_H_

#include <string>
#include <vector>

#include "isaprobe/version.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/sm_target.h"

namespace isaprobe::internal {

// A tool that a package will really use.
struct PickedTool {
  std::string kind = {};  // A ToolKind's name.
  std::string path = {};  // Empty if it finds none.
  Version version = {};
  std::string variable = {};  // The one through which it can be given another, if any.
  bool steered = false;       // That variable made this choice.
  int min_sm = 0;             // It serves the GPUs from this one on.
  std::string problem = {};
  bool interrupted = false;            // It never gave its answer, so it may well be sound.
  std::vector<SmTarget> targets = {};  // Empty if they are those of the recorded release.

  bool Usable() const { return version.major > 0 && problem.empty(); }
};

PickedTool PickedFrom(const Program& program);

// Empty if the tool told none, and its release is not recorded.
std::vector<SmTarget> TargetsOf(const PickedTool& tool);

// "ptxas 12.8.93 (/usr/bin/ptxas, from TRITON_PTXAS_PATH)"
std::string ToolLabel(const PickedTool& tool);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_PICKED_TOOL_H_
