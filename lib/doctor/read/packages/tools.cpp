#include "lib/doctor/read/packages/tools.h"

#include <string>

#include "lib/core/model/inventory.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/system/files.h"
#include "lib/core/vendors/providers.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/picked_tool.h"

namespace isaprobe::internal {

PickedTool AskTool(Installation& installation, const ToolKind& kind, const std::string& path) {
  const FileInfo info = Stat(path);
  if (!info.Exists()) {
    PickedTool missing{kind.name, path};
    missing.problem = std::string(FileError(path, info.error).message());
    return missing;
  }
  const Inventory& inventory = installation.session().inventory();
  for (const Program& known : inventory.Tools(kind.list)) {
    if (known.Is(kind) && known.asked && !known.presumed && known.path == path) {
      return PickedFrom(known);
    }
  }
  Program program = BlankProgram(kind);
  program.path = path;
  ProviderOf(kind).Ask({&program}, inventory.llvm, installation.session().options().timeout);
  return PickedFrom(program);
}

}  // namespace isaprobe::internal
