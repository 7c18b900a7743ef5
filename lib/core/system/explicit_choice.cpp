#include "lib/core/system/explicit_choice.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "lib/core/support/paths.h"

namespace isaprobe::internal {

std::optional<Place> ExplicitChoice(const std::string& option, Origin::Kind option_origin,
                                    const std::string& variable, Search& search) {
  if (!option.empty()) return Place{option, option_origin};
  const std::string value(absl::StripAsciiWhitespace(search.Variable(variable).value_or("")));
  if (value.empty()) return std::nullopt;
  return Place{value, Origin::Variable(variable)};
}

std::string LocateProgram(const std::string& name, Search& search) {
  if (absl::StrContains(name, '/')) return AbsolutePath(name);
  for (const Place& bin : search.Folders("PATH")) {
    if (Stat(JoinPath(bin.path, name)).executable) return JoinPath(bin.path, name);
  }
  return AbsolutePath(name);
}

}  // namespace isaprobe::internal
