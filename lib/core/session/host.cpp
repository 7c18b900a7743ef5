#include "lib/core/session/host.h"

#include <cstddef>
#include <optional>
#include <string>

#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/files.h"
#include "lib/core/system/process.h"

namespace isaprobe::internal {
namespace {

HeaderSet ReadHeaderSet(const std::string& include) {
  HeaderSet headers{include, std::nullopt, ""};
  const std::string config = ReadFile(JoinPath(include, "llvm/Config/llvm-config.h")).value_or("");
  if (const std::optional<int> major = ParseVersionField(config, "LLVM_VERSION_MAJOR")) {
    headers.version = Version{*major, ParseVersionField(config, "LLVM_VERSION_MINOR").value_or(0),
                              ParseVersionField(config, "LLVM_VERSION_PATCH").value_or(-1)};
  }
  // Newer releases write the value as a raw string.
  const std::vector<std::string> words = SplitOn(
      ReadFile(JoinPath(include, "llvm/Support/VCSRevision.h")).value_or(""), " \t\r\n\"()");
  for (std::size_t i = 0; i + 2 < words.size(); ++i) {
    if (words[i] != "#define" || words[i + 1] != "LLVM_REVISION") continue;
    headers.revision = words[i + 2] == "R" && i + 3 < words.size() ? words[i + 3] : words[i + 2];
  }
  return headers;
}

}  // namespace

Host ProbeHost(const PythonEnvironment& python, const std::vector<Place>& roots, Search& search) {
  Host host{HostName(), MachineName(), LeadingVersion(GlibcVersion()), python.version, {}};
  std::vector<Place> includes;
  for (const Place& root : roots) {
    for (const char* folder : {"include", "llvm/include", "lib/llvm/include"}) {
      const std::string include = JoinPath(root.path, folder);
      if (Stat(include + "/llvm").is_folder || Stat(include + "/mlir").is_folder) {
        includes.push_back({include, root.origin});
      }
    }
  }
  for (const Place& include : DistinctFolders(includes, search)) {
    host.headers.push_back(ReadHeaderSet(include.path));
  }
  return host;
}

}  // namespace isaprobe::internal
