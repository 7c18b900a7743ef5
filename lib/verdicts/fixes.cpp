#include "lib/verdicts/fixes.h"

#include <cstddef>
#include <optional>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "lib/environment/requirement.h"
#include "lib/support/containers.h"
#include "lib/support/strings.h"

namespace isaprobe::internal {
namespace {

// "" for an option.
std::string PackageIn(const std::string& word) {
  const std::optional<Requirement> requirement =
      Requirement::Parse(absl::StrReplaceAll(word, {{"'", ""}}));
  return requirement && word[0] != '-' ? requirement->name : "";
}

const PackageFacts* FactsNamed(const std::vector<PackageFacts>& packages, const std::string& name) {
  const auto found =
      absl::c_find_if(packages, [&](const PackageFacts& each) { return each.name == name; });
  return found != packages.end() ? &*found : nullptr;
}

// conda has no extras, and one name of its own.
std::string InCondasWords(const std::vector<std::string>& words) {
  std::vector<std::string> kept;
  for (const std::string& word : words) {
    if (word == "-U") continue;
    const std::string extras = absl::StrCat("[", Between(word, "[", "]"), "]");
    kept.push_back(absl::StrReplaceAll(
        word, {{extras, ""}, {"torch", PackageIn(word) == "torch" ? "pytorch" : "torch"}}));
  }
  return absl::StrJoin(kept, " ");
}

}  // namespace

std::vector<std::string> RequirementsIn(Remedy remedy) {
  std::vector<std::string> requirements;
  remedy.ForEachInstall([&](const Install& install) {
    for (const std::string& word : SplitOn(install.packages, " ")) {
      if (!PackageIn(word).empty()) requirements.push_back(word);
    }
  });
  return requirements;
}

void MoveGroupTogether(const Inventory& inventory,
                       absl::FunctionRef<std::string(const std::string&)> spec_of, Remedy& remedy) {
  remedy.ForEachInstall([&](Install& install) {
    std::vector<std::string> names;
    for (const std::string& word : SplitOn(install.packages, " ")) names.push_back(PackageIn(word));
    for (std::size_t next = 0; next < names.size(); ++next) {
      const PackageFacts* package = FactsNamed(PackagesOf(inventory), names[next]);
      if (package == nullptr) continue;
      for (const std::string& other : Without(package->pinned_by, names)) {
        names.push_back(other);
        absl::StrAppend(&install.packages, " ", spec_of(other));
      }
    }
  });
}

void SpeakInstaller(const std::vector<PackageFacts>& packages, Remedy& remedy) {
  const bool uses_uv =
      absl::c_any_of(packages, [](const PackageFacts& each) { return each.installer == "uv"; });
  remedy.ForEachInstall([&](Install& install) {
    if (install.installer != Install::With::kPip) return;
    const std::vector<std::string> words = SplitOn(install.packages, " ");
    if (absl::c_any_of(words, [&](const std::string& word) {
          const PackageFacts* package = FactsNamed(packages, PackageIn(word));
          return package != nullptr && package->installer == "conda";
        })) {
      install = {Install::With::kConda, InCondasWords(words)};
    } else if (uses_uv) {
      install.installer = Install::With::kUv;
    }
  });
}

}  // namespace isaprobe::internal
