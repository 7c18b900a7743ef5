// pylock.toml and uv.lock

#include <toml++/toml.h>

#include <cstddef>
#include <iterator>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/doctor/read/locks/lock_file.h"
#include "lib/doctor/read/records/python_version.h"
#include "lib/doctor/read/records/requirement.h"

namespace isaprobe::internal {
namespace {

using Node = toml::node_view<const toml::node>;

std::string TextOf(Node node) { return node.value_or(std::string()); }

std::vector<Node> ItemsOf(Node list) {
  std::vector<Node> items;
  if (!list.is_array()) return items;
  for (const toml::node& item : *list.as_array()) items.emplace_back(item);
  return items;
}

bool Holds(const std::string& marker, const MarkerValues& markers) {
  return Requirement{"", {}, "", marker}.AppliesTo(markers);
}

// Notes what the names of its wheels say, and whether the installer can take one of them.
void NoteWheels(Node wheels, const MarkerValues& markers, LockedPackage& package) {
  bool has_one = false;
  for (const Node wheel : ItemsOf(wheels)) {
    std::string file;
    for (const char* key : {"name", "filename", "url", "path"}) {
      file = file.empty() ? BaseName(TextOf(wheel[key])) : file;
    }
    const std::vector<std::string> parts = SplitOn(absl::StripSuffix(file, ".whl"), "-");
    if (parts.size() < 5) continue;
    const std::string& platform = parts.back();
    const bool is_for_cpu = platform == "any" || (absl::StrContains(platform, "linux") &&
                                                  absl::StrContains(platform, markers.machine));
    const std::string tag = absl::StrJoin(parts.end() - 3, parts.end(), "-");
    if (!is_for_cpu || (markers.python && !TagsFitPython({tag}, *markers.python))) continue;
    package.is_pure = platform == "any" && (package.is_pure || !has_one);
    has_one = true;
  }
  if (!has_one) {
    package.oddity =
        "has no wheel for this Python and CPU in the lock, so it would be built from source";
  }
}

// The standard format, in which each package has its own condition.
class Pylock final : public LockFile {
 public:
  explicit Pylock(toml::table root) : root_(std::move(root)) {}

  std::string Pythons() const override { return TextOf(root_["requires-python"]); }

  Locked For(const MarkerValues& markers) const override {
    Locked locked;
    for (const Node entry : ItemsOf(root_["packages"])) {
      LockedPackage package{NormalPackageName(TextOf(entry["name"])), TextOf(entry["version"]),
                            TextOf(entry["index"])};
      const std::string marker = TextOf(entry["marker"]);
      if (!Holds(WithDefaultGroups(marker), markers)) {
        if (absl::StrContains(marker, "extras") || absl::StrContains(marker, "dependency_groups")) {
          locked.optional.push_back(package.name);
        }
        continue;
      }
      NoteWheels(entry["wheels"], markers, package);
      for (const Node other : ItemsOf(entry["dependencies"])) {
        package.dependencies.push_back(NormalPackageName(TextOf(other["name"])));
      }
      // A project's own folder is not what is asked about.
      if (!entry["directory"]) locked.packages.push_back(std::move(package));
    }
    return locked;
  }

 private:
  // The groups that are installed by default hold, and no extra does.
  std::string WithDefaultGroups(const std::string& marker) const {
    std::string groups;
    for (const Node group : ItemsOf(root_["default-groups"])) {
      absl::StrAppend(&groups, TextOf(group), " ");
    }
    return absl::StrReplaceAll(marker, {{"in dependency_groups", absl::StrCat("in '", groups, "'")},
                                        {"in extras", "in ''"}});
  }

  const toml::table root_;
};

// uv's own format has the packages of all platforms, and the conditions are on the edges between
// them.
class UvLock final : public LockFile {
 public:
  explicit UvLock(toml::table root) : root_(std::move(root)) {
    for (const Node entry : ItemsOf(root_["package"])) {
      by_name_.emplace(NormalPackageName(TextOf(entry["name"])), entry);
    }
  }

  std::string Pythons() const override { return TextOf(root_["requires-python"]); }

  Locked For(const MarkerValues& markers) const override {
    const std::set<const toml::node*> reached = Reach(markers, /*with_all_extras=*/false);
    const std::set<const toml::node*> possible = Reach(markers, /*with_all_extras=*/true);
    Locked locked;
    for (const auto& [name, entry] : by_name_) {
      if (IsOwn(entry)) continue;
      if (reached.count(entry.node()) == 0) {
        if (possible.count(entry.node()) > 0) locked.optional.push_back(name);
        continue;
      }
      LockedPackage& package = locked.packages.emplace_back(
          LockedPackage{name, TextOf(entry["version"]), TextOf(entry["source"]["registry"])});
      NoteWheels(entry["wheels"], markers, package);
      if (package.index.empty() && package.oddity.empty()) {
        package.oddity = "comes from an address of its own, and not from an index";
      }
      for (const Node edge : ItemsOf(entry["dependencies"])) {
        if (Holds(TextOf(edge["marker"]), markers)) {
          package.dependencies.push_back(NormalPackageName(TextOf(edge["name"])));
        }
      }
    }
    return locked;
  }

 private:
  static bool IsOwn(Node entry) {
    return entry["source"]["editable"] || entry["source"]["virtual"];
  }

  static bool IsRoot(Node entry) {
    return TextOf(entry["source"]["editable"]) == "." || TextOf(entry["source"]["virtual"]) == ".";
  }

  // A lock may have a release of one package for each range of Pythons or platforms.
  static bool IsFor(Node entry, const MarkerValues& markers) {
    const std::vector<Node> forks = ItemsOf(entry["resolution-markers"]);
    return forks.empty() ||
           absl::c_any_of(forks, [&](Node each) { return Holds(TextOf(each), markers); });
  }

  // What `uv sync` installs at the root: its project, or else all members, with the group "dev".
  std::set<const toml::node*> Reach(const MarkerValues& markers, bool with_all_extras) const {
    std::vector<Node> edges = ItemsOf(root_["manifest"]["requirements"]);
    std::set<const toml::node*> lists;
    const auto follow = [&](Node list) {
      if (lists.insert(list.node()).second) absl::c_copy(ItemsOf(list), std::back_inserter(edges));
    };
    const auto follow_groups = [&](Node groups, const char* by_default) {
      if (!groups.is_table()) return;
      for (const auto& [name, list] : *groups.as_table()) {
        if (with_all_extras || name == by_default) follow(Node(list));
      }
    };
    follow_groups(root_["manifest"]["dependency-groups"], "dev");
    const bool has_root =
        absl::c_any_of(by_name_, [](const auto& each) { return IsRoot(each.second); });
    for (const auto& [name, entry] : by_name_) {
      if (!IsOwn(entry) || (has_root && !with_all_extras && !IsRoot(entry))) continue;
      follow(entry["dependencies"]);
      follow_groups(entry["dev-dependencies"], "dev");
      follow_groups(entry["optional-dependencies"], "");
    }
    std::set<const toml::node*> reached;
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows as it is walked.
    for (std::size_t next = 0; next < edges.size(); ++next) {
      const Node edge = edges[next];
      if (!Holds(TextOf(edge["marker"]), markers) &&
          !(with_all_extras && absl::StrContains(TextOf(edge["marker"]), "extra"))) {
        continue;
      }
      for (auto [each, end] = by_name_.equal_range(NormalPackageName(TextOf(edge["name"])));
           each != end; ++each) {
        const Node entry = each->second;
        // An edge says more than the name only where that is ambiguous.
        if ((edge["version"] ? TextOf(edge["version"]) != TextOf(entry["version"])
                             : by_name_.count(each->first) > 1 && !IsFor(entry, markers)) ||
            (edge["source"] &&
             TextOf(edge["source"]["registry"]) != TextOf(entry["source"]["registry"]))) {
          continue;
        }
        reached.insert(entry.node());
        follow(entry["dependencies"]);
        for (const char* key : {"extra", "extras"}) {
          for (const Node extra : ItemsOf(edge[key])) {
            follow(entry["optional-dependencies"][TextOf(extra)]);
          }
        }
      }
    }
    return reached;
  }

  const toml::table root_;
  std::multimap<std::string, Node> by_name_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<LockFile>> ReadTomlLock(const std::string& path,
                                                       const std::string& text) {
  toml::parse_result parsed = toml::parse(text);
  if (!parsed) {
    return BadLock(path,
                   absl::StrCat("is not valid TOML, in line ", parsed.error().source().begin.line,
                                ": ", std::string(parsed.error().description())),
                   "Write it again with the tool that made it");
  }
  toml::table root = std::move(parsed).table();
  const std::string standard = root["lock-version"].value_or(std::string());
  if (absl::StartsWith(standard, "1.")) {
    return std::unique_ptr<LockFile>(std::make_unique<Pylock>(std::move(root)));
  }
  if (root["version"].value_or(0) == 1 && root["package"].is_array()) {
    return std::unique_ptr<LockFile>(std::make_unique<UvLock>(std::move(root)));
  }
  return BadLock(path,
                 root.contains("project")
                     ? "lists what a project asks for, and not what is installed"
                     : "is neither a pylock.toml nor a uv.lock of version 1",
                 "Lock it, or export it as a pylock.toml or a pinned requirements.txt");
}

}  // namespace isaprobe::internal
