#include "lib/core/amd/probe/hip_library.h"

#include <cstddef>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/support/elf.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/files.h"
#include "lib/core/system/mapped_file.h"

namespace isaprobe::internal {

namespace {

constexpr std::size_t kMaxConstantsBytes = std::size_t{8} << 20;
// HIP's table has these only for its other back end, or as old names of others.
constexpr char kListedButNeverUsed[] = "gfx[67]?? gfx90[13579d]";

// Both libraries keep a table of target IDs as plain strings among their constants.
std::set<std::string> ProcessorsNamedIn(const std::string& path) {
  const std::string constants = ReadElfSection(path, ".rodata", kMaxConstantsBytes);
  std::set<std::string> names;
  for (std::size_t at = constants.find("gfx"); at != std::string::npos;
       at = constants.find("gfx", at + 1)) {
    const absl::string_view rest = absl::string_view(constants).substr(at, 32);
    const std::string name(rest.substr(0, rest.find_first_of(absl::string_view(":\0", 2))));
    if (GfxVersion(name) && !MatchesAny(name, kListedButNeverUsed)) names.insert(name);
  }
  return names;
}

}  // namespace

std::string HipLibraryIn(const std::string& folder) {
  // Known names, since listing a system's library folder is slow.
  for (const char* suffix : {"", ".10", ".9", ".8", ".7", ".6", ".5"}) {
    std::string path = folder + "/libamdhip64.so" + suffix;
    if (Stat(path).Exists()) return path;
  }
  return "";
}

std::optional<Version> RocmOfHipLibrary(const std::string& path) {
  const std::optional<Version> hip =
      LeadingVersion(absl::StripPrefix(BaseName(RealPath(path)), "libamdhip64.so."));
  return hip ? RocmOfHip(*hip) : std::nullopt;
}

HipLibrary ReadHipLibrary(const std::string& path, const std::string& rocr) {
  HipLibrary hip{path};
  const std::string lower = rocr.empty() ? JoinPath(DirName(path), "libhsa-runtime64.so.1") : rocr;
  const std::set<std::string> upper_names = ProcessorsNamedIn(path);
  const std::set<std::string> lower_names =
      Stat(lower).Exists() ? ProcessorsNamedIn(lower) : upper_names;
  for (const std::string& name : upper_names) {
    if (lower_names.count(name) > 0) hip.targets.push_back(name);
  }
  if (hip.targets.empty()) {
    hip.problem = Printable(upper_names.empty() ? path : lower) +
                  " is damaged, or lists its targets in a new way";
  }
  return hip;
}

bool RocrKnowsWsl(const std::string& path) {
  return absl::StrContains(ReadElfSection(path, ".rodata", kMaxConstantsBytes), "/dev/dxg") ||
         absl::StrContains(ReadElfSection(path, ".dynstr", kMaxConstantsBytes), "libdxcore");
}

}  // namespace isaprobe::internal
