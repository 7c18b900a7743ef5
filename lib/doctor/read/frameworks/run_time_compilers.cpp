#include "lib/doctor/read/frameworks/run_time_compilers.h"

#include <string>

#include "isaprobe/version.h"
#include "lib/core/model/tool_kind.h"
#include "lib/doctor/read/frameworks/libraries.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/packages/tools.h"
#include "lib/doctor/read/records/framework.h"

namespace isaprobe::internal {

void AddCompilerLibrary(Installation& installation, LibraryLoad& load, const ToolKind& kind,
                        const std::string& name, Framework& framework) {
  std::string path = load.FindAsPathfinder(name);
  // CUDA 12's wheel has libNVVM under its bare name, and a CUDA 13 one may lie beside it.
  if (&kind == &kNvvm && framework.runtime < Version{13} &&
      !installation.WheelCopy("libnvvm.so").empty()) {
    path = installation.WheelCopy("libnvvm.so");
  }
  if (path.empty()) return load.NoteMissing(name);
  framework.bindings.paths[name] = path;
  framework.tools.push_back(AskTool(installation, kind, path));
}

}  // namespace isaprobe::internal
