#include "lib/doctor/read/snapshots/identity.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/request_key.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/snapshot/snapshot.h"
#include "lib/core/support/paths.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/snapshots/stored_records.h"

namespace isaprobe::internal {

std::string IdentityOf(const Machine& machine, bool with_packages) {
  Inventory node = machine.inventory;
  node.host.name.clear();
  node.variables.clear();
  node.driver.path.clear();
  node.rocm.root.clear();
  for (std::string* path : {&node.rocm.hip.path, &node.llvm.llc, &node.llvm.library}) {
    *path = BaseName(*path);
  }
  for (Candidate* candidate : node.Candidates()) {
    candidate->path.clear();
    candidate->origin = {};
    if (!candidate->problem.empty()) candidate->problem = "broken";
  }
  for (const ToolList list : kToolLists) {
    for (Program& tool : node.Tools(list)) tool.root = tool.home = "";
  }
  for (DeviceLibs& libs : node.device_libs) libs.root = libs.hip_libraries = "";
  for (HeaderSet& headers : node.host.headers) headers.path.clear();
  for (std::vector<Finding>* findings : {&node.devices.notes, &node.devices.failures}) {
    for (Finding& finding : *findings) finding = {finding.code, ""};
  }
  // A snapshot works out each AMD processor's features, which is slow for thousands of nodes.
  const std::string processors = absl::StrJoin(std::exchange(node.llvm.gfx, {}), " ");
  return StableHash(
      {WriteSnapshot(node, with_packages ? PlacelessPart(*machine.environment) : DoctorsPart()),
       processors});
}

}  // namespace isaprobe::internal
