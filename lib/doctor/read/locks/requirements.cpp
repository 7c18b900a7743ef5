// requirements.txt

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/core/system/programs.h"
#include "lib/doctor/read/locks/lock_file.h"
#include "lib/doctor/read/records/python_version.h"
#include "lib/doctor/read/records/requirement.h"

namespace isaprobe::internal {
namespace {

constexpr char kHowToPin[] =
    "Pin every package first, as with `uv pip compile requirements.in -o requirements.txt` or `pip "
    "freeze`";

absl::Status NoRequirement(const std::string& path, int number, absl::string_view line) {
  return BadLock(path,
                 absl::StrCat("has no valid requirement in line ", number, ": ", Quoted(line)),
                 "Correct it, or name a pylock.toml, a uv.lock or a requirements.txt");
}

// A wheel, or a repository with #egg=, needs no name before it. Otherwise it is "".
std::string NameInAddress(absl::string_view line) {
  const std::string address(line.substr(0, line.find(' ')));
  if (!MatchesAny(address.substr(0, address.find('@')), "*://* *.whl*")) return "";
  const char* pattern = absl::StrContains(address, "#egg=")
                            ? R"(#egg=([[:alnum:]][\w.-]*))"
                            : R"((?:^|/)([[:alnum:]][\w.]*)-[^/]*\.whl(?:#.*)?$)";
  return FirstGroup(address, pattern).value_or("");
}

class RequirementsFile final : public LockFile {
 public:
  std::string Pythons() const override { return ""; }

  Locked For(const MarkerValues& markers) const override {
    Locked locked{{}, {}, /*lists_dependencies=*/false};
    for (auto [package, need] : lines_) {
      if (!need.AppliesTo(markers)) continue;
      package.index = index_;
      package.extras = need.extras;
      locked.packages.push_back(std::move(package));
    }
    return locked;
  }

  absl::Status Add(const std::string& path, const std::string& text) {
    if (!files_.insert(RealPath(path)).second) return absl::OkStatus();
    std::string line;
    int number = 0;
    for (absl::string_view piece : absl::StrSplit(text, '\n')) {
      ++number;
      piece = absl::StripAsciiWhitespace(piece);
      const bool goes_on = !absl::StartsWith(piece, "#") && absl::ConsumeSuffix(&piece, "\\");
      absl::StrAppend(&line, " ", piece);
      if (!goes_on) ISAPROBE_RETURN_IF_ERROR(AddLine(path, number, std::exchange(line, "")));
    }
    return AddLine(path, number, line);
  }

 private:
  absl::Status AddOption(const std::string& path, int number, absl::string_view line) {
    const std::size_t end = absl::StartsWith(line, "--") ? line.find_first_of("= ") : 2;
    const absl::string_view option = line.substr(0, end);
    const std::string value = absl::StrReplaceAll(
        absl::StripAsciiWhitespace(absl::StripPrefix(absl::ClippedSubstr(line, end), "=")),
        {{"\"", ""}, {"'", ""}});
    if (!MatchesAny(option, "-[rcief] --[a-z]*")) return NoRequirement(path, number, line);
    if (MatchesAny(option, "-e --editable") && !NameInAddress(value).empty()) {
      return AddLine(path, number, absl::StrCat(NameInAddress(value), " @ ", value));
    }
    if (MatchesAny(option, "-r --requirement")) {
      const std::string other =
          absl::StartsWith(value, "/") ? value : JoinPath(DirName(AbsolutePath(path)), value);
      ISAPROBE_ASSIGN_OR_RETURN(const std::string text, ReadLockText(other));
      return Add(other, text);
    }
    // Where one of PyTorch's indexes is among several, pip prefers its builds. Its page for torch
    // does the same, but other projects' pages have such folders too.
    const std::string index =
        MatchesAny(option, "-f --find-links")
            ? FirstGroup(value, R"(^(.*/whl/[\w.]+)/torch(?:/|_stable\.html)?$)").value_or("")
        : MatchesAny(option, "-i --index-url --extra-index-url") ? value
                                                                 : "";
    if (!index.empty() && BuildOfIndex(index_).empty()) index_ = index;
    return absl::OkStatus();
  }

  absl::Status AddLine(const std::string& path, int number, std::string text) {
    text = absl::StrReplaceAll(text, {{"\t", " "}});
    text = text.substr(0, text.find(" #"));
    absl::string_view line = absl::StripAsciiWhitespace(text);
    if (absl::StartsWith(line, "-")) return AddOption(path, number, line);
    line = absl::StripAsciiWhitespace(line.substr(0, line.find(" --")));
    if (const std::string name = NameInAddress(line); !name.empty()) {
      return AddLine(path, number, absl::StrCat(name, " @ ", line));
    }
    // A project's own folder has no version to pin.
    if (line.empty() || MatchesAny(line, ".* /* file:*")) return absl::OkStatus();
    const std::string address(absl::StripAsciiWhitespace(Between(line, "@", " ;")));
    const std::optional<Requirement> need = Requirement::Parse(
        address.empty() ? std::string(line)
                        : absl::StrCat(line.substr(0, line.find('@')),
                                       absl::ClippedSubstr(line, line.find(" ;"))));
    if (!need || !need->HasValidMarker()) return NoRequirement(path, number, line);
    if (!address.empty()) {
      lines_.emplace_back(FromAddress(need->name, address), *need);
      return absl::OkStatus();
    }
    const absl::string_view version = Between(need->range, "==", ",");
    if (version.empty() || absl::StrContains(version, '*') ||
        !MeetsPythonRange(absl::StripPrefix(version, "="), ">=0")) {
      return BadLock(path,
                     absl::StrCat("does not pin ", Quoted(line), " in line ", number,
                                  " to one version, so what it installs is not known"),
                     kHowToPin);
    }
    const std::string pin(absl::StripPrefix(version, "="));
    const std::string& earlier = pins_.try_emplace({need->name, need->marker}, pin).first->second;
    if (!need->Accepts(earlier) && !Requirement{"", {}, "==" + earlier, ""}.Accepts(pin)) {
      return BadLock(path, absl::StrCat("pins ", need->name, " to both ", earlier, " and ", pin),
                     "Keep one of them");
    }
    lines_.emplace_back(LockedPackage{need->name, pin}, *need);
    return absl::OkStatus();
  }

  static LockedPackage FromAddress(const std::string& name, const std::string& address) {
    const std::vector<std::string> parts =
        SplitOn(absl::StrReplaceAll(BaseName(address), {{"%2B", "+"}}), "-");
    LockedPackage package{name,
                          absl::StrContains(address, ".whl") && parts.size() > 1 ? parts[1] : ""};
    package.oddity = "comes from an address of its own, and not from an index";
    return package;
  }

  std::vector<std::pair<LockedPackage, Requirement>> lines_;
  std::map<std::pair<std::string, std::string>, std::string> pins_;  // By name and marker.
  std::string index_;
  std::set<std::string> files_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<LockFile>> ReadRequirementsFile(const std::string& path,
                                                               const std::string& text) {
  auto file = std::make_unique<RequirementsFile>();
  ISAPROBE_RETURN_IF_ERROR(file->Add(path, text));
  return std::unique_ptr<LockFile>(std::move(file));
}

}  // namespace isaprobe::internal
