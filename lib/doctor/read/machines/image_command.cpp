#include "lib/doctor/read/machines/image_command.h"

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/elf.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/system/files.h"

namespace isaprobe::internal {
namespace {

using Words = absl::Span<const std::string>;

// These only lead on to the rest of their line.
constexpr char kWrappers[] =
    "sh bash dash zsh ash exec env export then do else nohup tini dumb-init source .";
// These pick an environment by rules of their own.
constexpr char kProjectTools[] = "poetry pipenv pixi pdm hatch rye";
constexpr std::size_t kMostScripts = 32;

bool IsPython(const std::string& path) {
  return MatchesAny(BaseName(path), "python python3 python3.[0-9] python3.[0-9][0-9]");
}

class Follower {
 public:
  Follower(std::map<std::string, std::string> variables,
           const std::vector<std::string>& environments)
      : variables_(std::move(variables)), environments_(environments) {}

  void Follow(absl::string_view script) {
    const std::string plain =
        absl::StrReplaceAll(script, {{"\\\n", " "}, {"\"", ""}, {"'", ""}, {"\r", ""}});
    for (const std::string& line : SplitOn(plain, "\n")) {
      if (absl::StartsWith(absl::StripLeadingAsciiWhitespace(line), "#")) continue;
      for (const std::string& part : SplitOn(line, ";&|()")) FollowWords(SplitOn(part, " \t"));
    }
  }

  Started Take() { return std::move(started_); }

 private:
  std::string Expanded(const std::string& word) const {
    if (!absl::StrContains(word, '$')) return word;
    std::map<std::string, std::string> uses;
    for (const auto& [name, value] : variables_) {
      uses["$" + name] = uses[absl::StrCat("${", name, "}")] = value;
    }
    // A variable that doubles itself on each line must not fill the memory.
    constexpr std::size_t kLongest = 8192;
    return absl::StrReplaceAll(word.substr(0, 512), uses).substr(0, kLongest);
  }

  std::string Absolute(const std::string& path) const {
    if (absl::StartsWith(path, "/")) return path;
    return path == "." ? folder_ : JoinPath(folder_, absl::StripPrefix(path, "./"));
  }

  std::string Locate(const std::string& word) {
    if (absl::StrContains(word, '/')) return Absolute(word);
    std::string broken_link;
    for (const std::string& folder : SplitOn(variables_["PATH"], ":")) {
      std::string path = JoinPath(folder, word);
      if (Stat(path).executable) return path;
      if (broken_link.empty() && ReadLink(path)) broken_link = path;
    }
    return broken_link.empty() ? Absolute(word) : broken_link;
  }

  // By its folder, or by the name that conda knows it by.
  void Activate(const std::string& environment) {
    const auto named = absl::c_find_if(
        environments_, [&](const std::string& each) { return BaseName(each) == environment; });
    const std::string prefix = named != environments_.end() ? *named : Absolute(environment);
    variables_["PATH"] = absl::StrCat(prefix, "/bin:", variables_["PATH"]);
  }

  void Set(const std::string& name, const std::string& value) {
    constexpr std::size_t kMostVariables = 1000;
    if (absl::StrContains(value, '$') || variables_.size() > kMostVariables) return;
    variables_[name] = value;
    // Which branch of a script is taken is not known, so its variables only help to find programs.
    if (depth_ == 0) started_.variables[name] = value;
  }

  // A word that is no program is passed over, since it may be a wrapper's option or argument.
  void FollowWords(Words words) {
    for (std::size_t at = 0; at < words.size() && !is_lost_; ++at) {
      const std::string word = Expanded(words[at]);
      const std::string name = BaseName(word);
      const std::string next = at + 1 < words.size() ? Expanded(words[at + 1]) : "";
      if (MatchesAny(word, "echo printf test if elif which")) return;
      if (MatchesAny(word, "[A-Za-z_]*=*")) {
        Set(word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
      } else if (word == "cd") {
        folder_ = Absolute(next);
      } else if (MatchesAny(word, "*bin/activate") && next.empty()) {
        Activate(DirName(DirName(Absolute(word))));
      } else if (name == "activate" ||
                 (is_in_conda_ && MatchesAny(word, "-n --name -p --prefix"))) {
        Activate(next);
        is_in_conda_ = false;
      } else if (MatchesAny(name, "conda mamba micromamba")) {
        is_in_conda_ = next == "run";
      } else if (name == "uv" && next == "run") {
        const auto project = variables_.find("UV_PROJECT_ENVIRONMENT");
        Activate(Absolute(project != variables_.end() ? project->second : ".venv"));
      } else if (MatchesAny(name, kProjectTools)) {
        is_lost_ = true;
      } else if (word[0] != '-' && !MatchesAny(name, kWrappers) &&
                 Start(Locate(word), words.subspan(at + 1))) {
        return;
      }
    }
  }

  // Returns whether the rest of the line is for Python.
  bool Start(const std::string& path, Words arguments) {
    if (IsPython(path)) {
      // The system's, with nothing to run, is the default of a base image, which users replace.
      if (arguments.empty() && MatchesAny(DirName(path), "/bin /usr/bin /usr/local/bin"))
        return true;
      if (Stat(path).Exists() || ReadLink(path)) AddOnce(started_.pythons, path);
      const auto script = absl::c_find_if(
          arguments, [](const std::string& each) { return absl::EndsWith(each, ".py"); });
      AddOnce(started_.script_folders,
              script != arguments.end() ? DirName(Absolute(*script)) : Absolute("."));
      return true;
    }
    if (!Stat(path).is_file || scripts_.size() > kMostScripts) return false;
    const std::string text = ReadRange(path, 0, std::size_t{64} << 10);
    if (IsElf(text)) {
      AddOnce(started_.programs, RealPath(path));
      return false;
    }
    const std::vector<std::string> interpreter =
        SplitOn(absl::StartsWith(text, "#!") ? Between(text, "#!", "\n") : "", " \t\r");
    const auto python = absl::c_find_if(interpreter, IsPython);
    if (python != interpreter.end() || absl::EndsWith(path, ".py")) {
      AddOnce(started_.pythons, Locate(python != interpreter.end() ? *python : "python3"));
      return true;
    }
    const bool is_for_shell =
        absl::EndsWith(path, ".sh") || absl::c_any_of(interpreter, [](const std::string& each) {
          return absl::EndsWith(each, "sh");
        });
    if (is_for_shell && scripts_.insert(RealPath(path)).second) {
      ++depth_;
      Follow(text);
      --depth_;
    }
    return false;
  }

  std::map<std::string, std::string> variables_;
  const std::vector<std::string>& environments_;
  std::string folder_ = RealPath(".");
  std::set<std::string> scripts_;
  int depth_ = 0;
  bool is_in_conda_ = false;  // The options of `conda run` come next.
  bool is_lost_ = false;
  Started started_;
};

}  // namespace

Started FollowCommand(const std::vector<std::string>& command,
                      const std::map<std::string, std::string>& variables,
                      const std::vector<std::string>& environments) {
  Follower follower(variables, environments);
  follower.Follow(absl::StrJoin(command, " "));
  return follower.Take();
}

}  // namespace isaprobe::internal
