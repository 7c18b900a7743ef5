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
// With `run`, these pick an environment by rules of their own.
constexpr char kProjectTools[] = "poetry pipenv pixi pdm hatch rye";
constexpr char kSystemFolders[] = "/bin /usr/bin /usr/local/bin";
constexpr std::size_t kMostScripts = 32;
// A variable that doubles itself on each line must not fill the memory.
constexpr std::size_t kLongestValue = 8192;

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
      for (const std::string& part : SplitOn(line.substr(0, line.find(" #")), ";&|()")) {
        FollowWords(SplitOn(part, " \t"));
      }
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
    return absl::StrReplaceAll(word.substr(0, 512), uses).substr(0, kLongestValue);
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

  // For a change of PATH or of the working folder.
  void NoteTurn(const std::string& value) {
    started_.is_sure &= branches_ == 0 && value.find_first_of("$`") == std::string::npos;
  }

  // By its folder, or by the name that conda knows it by.
  void Activate(const std::string& environment) {
    NoteTurn(environment);
    const auto named = absl::c_find_if(environments_, [&](const std::string& each) {
      return environment == "base" ? Stat(each + "/condabin").is_folder
                                   : BaseName(each) == environment;
    });
    const std::string prefix = named != environments_.end() ? *named : Absolute(environment);
    started_.is_sure &= Stat(prefix + "/bin").is_folder;
    variables_["PATH"] = absl::StrCat(prefix, "/bin:", variables_["PATH"].substr(0, kLongestValue));
  }

  // Returns whether the word is one that picks a Python.
  bool PicksPython(const std::string& word, const std::string& next) {
    const std::string name = BaseName(word);
    const bool has_operand = MatchesAny(next, "[A-Za-z_/.$]*");
    if (has_operand &&
        (name == "activate" || (is_in_conda_ && MatchesAny(word, "-n --name -p --prefix")))) {
      Activate(next);
      is_in_conda_ = false;
    } else if (MatchesAny(word, "*bin/activate")) {
      Activate(DirName(DirName(Absolute(word))));
    } else if (MatchesAny(name, "conda mamba micromamba")) {
      is_in_conda_ = next == "run";
    } else if (name == "uv" && next == "run") {
      const auto project = variables_.find("UV_PROJECT_ENVIRONMENT");
      Activate(Absolute(project != variables_.end() ? project->second : ".venv"));
    } else if (MatchesAny(name, kProjectTools) && next == "run") {
      started_.is_sure = false;
    } else {
      return false;
    }
    return true;
  }

  void Set(const std::string& setting, std::map<std::string, std::string>& own) {
    constexpr std::size_t kMostVariables = 1000;
    const std::string name = setting.substr(0, setting.find('='));
    const std::string value(Between(setting, "=", ""));
    if (name == "PATH") NoteTurn(value);
    if (absl::StrContains(value, '$') || variables_.size() > kMostVariables) return;
    variables_[name] = own[name] = value;
  }

  // A word that is no program is passed over, since it may be a wrapper's option or argument.
  void FollowWords(Words words) {
    std::map<std::string, std::string> own;
    bool has_program = false;
    for (std::size_t at = 0; at < words.size(); ++at) {
      const std::string word = Expanded(words[at]);
      const std::string next = at + 1 < words.size() ? Expanded(words[at + 1]) : "";
      if (at == 0) {
        branches_ += static_cast<int>(MatchesAny(word, "if case"));
        branches_ -= static_cast<int>(branches_ > 0 && MatchesAny(word, "fi esac"));
      }
      if (MatchesAny(word, "echo printf test if elif which")) return;
      if (MatchesAny(word, "[A-Za-z_]*=*")) {
        if (!has_program) Set(word, own);
      } else if (word == "cd") {
        NoteTurn(next);
        folder_ = Absolute(next);
      } else if (!PicksPython(word, next) && !MatchesAny(word, "-*") &&
                 !MatchesAny(BaseName(word), kWrappers)) {
        const Kind kind = Start(Locate(word), words.subspan(at + 1));
        has_program |= kind != Kind::kNothing;
        if (kind == Kind::kPython) break;
      }
    }
    // Which branch of a script is taken is not known, so its variables only help to find programs.
    if (depth_ > 0) return;
    // Those before a program are for it alone, and the last program is the image's purpose.
    if (has_program) started_.variables = exported_;
    for (const auto& [name, value] : own) {
      (has_program ? started_.variables : exported_)[name] = value;
    }
  }

  enum class Kind { kNothing, kPython, kOther };

  Kind StartPython(const std::string& path, Words arguments) {
    // The system's, with nothing to run, is the default of a base image, which users replace.
    if (arguments.empty() && MatchesAny(DirName(path), kSystemFolders)) return Kind::kNothing;
    if (DirName(path) == folder_ && !Stat(path).Exists()) {
      return Kind::kNothing;  // It is not on PATH.
    }
    AddOnce(started_.pythons, path);
    started_.main_python = path;
    const auto script = absl::c_find_if(
        arguments, [](const std::string& each) { return absl::EndsWith(each, ".py"); });
    started_.script_folder = script != arguments.end() ? DirName(Absolute(*script)) : folder_;
    return Kind::kPython;
  }

  Kind Start(const std::string& path, Words arguments) {
    if (IsPython(path)) return StartPython(path, arguments);
    if (!Stat(path).is_file || scripts_.size() > kMostScripts) return Kind::kNothing;
    const std::string text = ReadRange(path, 0, std::size_t{64} << 10);
    if (IsElf(text)) {
      AddOnce(started_.programs, RealPath(path));
      return Kind::kOther;
    }
    const std::vector<std::string> interpreter =
        SplitOn(absl::StartsWith(text, "#!") ? Between(text, "#!", "\n") : "", " \t\r");
    if (const auto named = absl::c_find_if(interpreter, IsPython); named != interpreter.end()) {
      const std::string python = Locate(*named);
      AddOnce(started_.pythons, python);
      // One in the system's folders may be only a helper, such as supervisord.
      if (!MatchesAny(DirName(path), kSystemFolders)) {
        started_.main_python = python;
        started_.script_folder = DirName(RealPath(path));
      }
      return Kind::kPython;
    }
    const bool is_for_shell =
        absl::EndsWith(path, ".sh") || absl::c_any_of(interpreter, [](const std::string& each) {
          return absl::EndsWith(each, "sh");
        });
    if (!is_for_shell) return Kind::kNothing;
    if (scripts_.insert(RealPath(path)).second) {
      const int branches = branches_;
      ++depth_;
      Follow(text);
      --depth_;
      branches_ = branches;
    }
    return Kind::kOther;
  }

  std::map<std::string, std::string> variables_;
  const std::vector<std::string>& environments_;
  std::string folder_ = RealPath(".");
  std::set<std::string> scripts_;
  int depth_ = 0;
  bool is_in_conda_ = false;  // The options of `conda run` come next.
  int branches_ = 0;          // How many `if` and `case` are open.
  std::map<std::string, std::string> exported_;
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
