#include "lib/doctor/read/records/picked_tool.h"

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/support/versions.h"

namespace isaprobe::internal {

PickedTool PickedFrom(const Program& program) {
  PickedTool tool{program.kind->name, program.path, program.version};
  tool.problem = program.problem;
  tool.interrupted = program.interrupted;
  const absl::StatusOr<Assembler> recorded = RecordedCuda(Release(program.version));
  if (!recorded.ok() || recorded->targets != program.targets) tool.targets = program.targets;
  return tool;
}

std::vector<SmTarget> TargetsOf(const PickedTool& tool) {
  if (!tool.targets.empty()) return tool.targets;
  const absl::StatusOr<Assembler> recorded = RecordedCuda(Release(tool.version));
  return recorded.ok() ? recorded->targets : std::vector<SmTarget>();
}

std::string ToolLabel(const PickedTool& tool) {
  return absl::StrCat(
      tool.kind, " ", tool.version.ToString(),
      tool.path.empty()
          ? ""
          : absl::StrCat(" (", tool.path, tool.steered ? ", from " + tool.variable : "", ")"));
}

}  // namespace isaprobe::internal
