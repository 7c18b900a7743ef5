// What the readers of frameworks share.

#ifndef ISAPROBE_LIB_FRAMEWORKS_READING_H_
#define ISAPROBE_LIB_FRAMEWORKS_READING_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "lib/environment/environment.h"
#include "lib/model/framework.h"
#include "lib/model/inventory.h"
#include "lib/model/tool_kind.h"
#include "lib/session/session.h"
#include "lib/system/python.h"
#include "lib/system/search.h"

namespace isaprobe::internal {

// The framework in the folder `module`, which a package of one of `names` installs. Without
// metadata, its version is the one in `version_file` there.
std::optional<Framework> FindFramework(Environment& environment, const char* name,
                                       const std::vector<std::string>& names, const char* module,
                                       const char* version_file);

PickedTool AskTool(Environment& environment, const ToolKind& kind, const std::string& path);
// Notes the version of the LLVM in `library`, and with `lists` what it can target.
void ReadLlvm(const Environment& environment, const std::string& library, bool lists,
              Framework& framework);

// Whether a file is there but cannot be read, which leaves the framework unjudged.
bool IsClosedToUs(const std::string& path, Framework& framework);
// Whether the library at `path` is whole. If not, that is the framework's fault.
// `owner` is the package that has the file, if that is not the framework's own.
bool NeedLibrary(const std::string& path, Framework& framework, const Package* owner = nullptr);
void AddIncomplete(const std::string& what, Framework& framework, const Package* owner = nullptr);
// For a release that has never been tried.
void AddUnverified(Framework& framework);

// The start of a Python file, as text to search.
std::string ReadSource(const std::string& path);
// The text that a line of such a file assigns to `name`, or "".
std::string AssignedText(const std::string& source, const char* name);

PickedTool PickedFrom(const Program& program);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_FRAMEWORKS_READING_H_
