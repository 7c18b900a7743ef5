// Asks a tool that a package would use.

#ifndef ISAPROBE_LIB_DOCTOR_READ_PACKAGES_TOOLS_H_
#define ISAPROBE_LIB_DOCTOR_READ_PACKAGES_TOOLS_H_

#include <string>

#include "lib/core/model/tool_kind.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/picked_tool.h"

namespace isaprobe::internal {

PickedTool AskTool(Installation& installation, const ToolKind& kind, const std::string& path);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_PACKAGES_TOOLS_H_
