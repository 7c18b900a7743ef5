#include "lib/doctor/commands/pins/git.h"

#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/system/files.h"
#include "lib/core/system/programs.h"

namespace isaprobe::internal {
namespace {

std::string FirstLine(const std::string& path) {
  const std::string text = ReadRange(path, 0, 4096);
  return std::string(absl::StripAsciiWhitespace(text.substr(0, text.find('\n'))));
}

std::string Under(const std::string& base, absl::string_view path) {
  return absl::StartsWith(path, "/") ? std::string(path) : JoinPath(base, path);
}

}  // namespace

std::string GitCommit(const std::string& checkout, const std::string& ref) {
  constexpr std::size_t kMaxRefsBytes = std::size_t{64} << 20;
  std::string own = JoinPath(checkout, ".git");
  // A worktree or a submodule has a file there, which names the folder.
  if (Stat(own).is_file) own = Under(checkout, absl::StripPrefix(FirstLine(own), "gitdir: "));
  const std::string common = Under(own, FirstLine(JoinPath(own, "commondir")));
  std::string value = ref == "HEAD" ? FirstLine(JoinPath(own, ref)) : "ref: " + ref;
  if (absl::StartsWith(value, "ref: ")) {
    const std::string name = value.substr(5);
    value = FirstLine(JoinPath(common, name));
    const std::vector<std::string> lines =
        SplitOn(ReadFile(JoinPath(common, "packed-refs"), kMaxRefsBytes).value_or(""), "\r\n");
    for (std::size_t i = 0; i < lines.size() && value.empty(); ++i) {
      if (!absl::EndsWith(lines[i], " " + name)) continue;
      // The line after an annotated tag has its commit.
      value = i + 1 < lines.size() && lines[i + 1][0] == '^' ? lines[i + 1].substr(1) : lines[i];
    }
  }
  return FirstGroup(value, "^([0-9a-f]{40,64})").value_or("");
}

}  // namespace isaprobe::internal
