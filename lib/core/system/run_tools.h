// Several tools side by side, from the calling thread.

#ifndef ISAPROBE_LIB_CORE_SYSTEM_RUN_TOOLS_H_
#define ISAPROBE_LIB_CORE_SYSTEM_RUN_TOOLS_H_

#include <map>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "isaprobe/subprocess.h"

namespace isaprobe::internal {

// As RunTool() for each call. A call's deadline runs from its own start. `variables`, if given,
// replace this process's.
std::vector<ToolResult> RunTools(const std::vector<ToolCall>& calls,
                                 const std::map<std::string, std::string>* variables = nullptr);

// From now on, this thread kills its tools and starts no more once `*flag` is not 0. Null undoes
// it.
void StopToolsWhen(const volatile int* flag);
// Whether that flag is set, for other long work to ask.
bool IsAskedToStop();

// Whether the tool ran to its own end, with any exit status of its own. From 126 to 254,
// the status is a wrapper's way to say that the tool could not start or was killed.
inline bool Finished(const ToolResult& result) {
  return result.status.ok() ||
         (result.ending == Ending::kNonZeroExit && (result.code < 126 || result.code == 255));
}

// The absolute entries of a PATH-like list. A relative one would make the
// result depend on the working directory.
std::vector<std::string> AbsoluteEntries(absl::string_view list);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SYSTEM_RUN_TOOLS_H_
