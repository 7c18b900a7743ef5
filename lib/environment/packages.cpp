#include "lib/environment/packages.h"

#include <algorithm>
#include <cstddef>
#include <set>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/support/status_macros.h"
#include "lib/support/strings.h"
#include "lib/support/unicode.h"
#include "lib/system/files.h"

namespace isaprobe::internal {
namespace {

constexpr std::size_t kMaxRecordBytes = std::size_t{64} << 20;

// The values of a field, among those with which a METADATA or WHEEL file starts.
std::vector<std::string> FieldsIn(const std::string& text, absl::string_view key) {
  std::vector<std::string> values;
  for (absl::string_view line : absl::StrSplit(WithoutBom(text), '\n')) {
    if (line.empty() || line == "\r") break;
    if (line.size() <= key.size() || line[key.size()] != ':' ||
        !absl::StartsWithIgnoreCase(line, key)) {
      continue;
    }
    values.emplace_back(absl::StripAsciiWhitespace(line.substr(key.size() + 1)));
  }
  return values;
}

void ReadRequirements(Package& package) {
  constexpr std::size_t kMaxFieldBytes = std::size_t{256} << 10;
  const bool is_egg = absl::EndsWith(package.metadata, ".egg-info");
  if (is_egg && !Stat(package.metadata).is_folder) return;
  const std::string file = JoinPath(package.metadata, is_egg ? "PKG-INFO" : "METADATA");
  const std::string text = ReadRange(file, 0, kMaxFieldBytes);
  if (text.empty()) {
    package.fault = ReadFile(file).status();
    package.fault.Update(absl::DataLossError(Printable(file) + " is empty"));
  }
  for (const std::string& value : FieldsIn(text, "Requires-Dist")) {
    if (std::optional<Requirement> requirement = Requirement::Parse(value)) {
      package.requirements.push_back(*std::move(requirement));
    }
  }
}

// "libx.so" or "libx.so.12.1", but not "libx.so.py".
bool IsLibraryName(absl::string_view path) {
  const std::size_t at = path.rfind(".so");
  return at != absl::string_view::npos &&
         path.find_first_not_of(".0123456789", at + 3) == absl::string_view::npos;
}

absl::Status FindLibrariesUnder(const std::string& folder, std::set<FileId>& seen,
                                std::vector<ListedFile>& found) {
  if (!seen.insert(Stat(folder).id).second) return absl::OkStatus();
  ISAPROBE_ASSIGN_OR_RETURN(const std::vector<std::string> names, ListFolder(folder));
  for (const std::string& name : names) {
    const std::string path = JoinPath(folder, name);
    if (IsLibraryName(name)) {
      found.push_back({path});
    } else if (!absl::StrContains(name, '.') && name != "__pycache__" && name != "include" &&
               Stat(path).is_folder) {
      ISAPROBE_RETURN_IF_ERROR(FindLibrariesUnder(path, seen, found));
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::string Package::Label() const { return Printable(absl::StrCat(name, " ", version)); }

std::vector<std::string> Package::Tags() const {
  return FieldsIn(ReadFile(JoinPath(metadata, "WHEEL")).value_or(""), "Tag");
}

std::string Package::Installer() const {
  const std::string name(
      absl::StripAsciiWhitespace(ReadRange(JoinPath(metadata, "INSTALLER"), 0, 64)));
  return name == "uv" || name == "conda" ? name : "pip";
}

absl::StatusOr<std::vector<ListedFile>> Package::Libraries(const ImportPath& path) const {
  std::vector<ListedFile> found;
  const std::string list = JoinPath(metadata, "RECORD");
  const absl::StatusOr<std::string> record = ReadFile(list, kMaxRecordBytes);
  if (!record.ok() && Stat(list).Exists()) return record.status();
  const absl::string_view text = record.ok() ? absl::string_view(*record) : "";
  bool has_modules = false;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    // A line is "path,hash,size", and only a path with a comma is quoted.
    const absl::string_view file =
        absl::StartsWith(line, "\"") ? Between(line, "\"", "\",") : line.substr(0, line.find(','));
    has_modules |= absl::EndsWith(file, "/__init__.py");
    if (!IsLibraryName(file)) continue;
    ListedFile& library = found.emplace_back(ListedFile{JoinPath(Site(), file)});
    if (!absl::SimpleAtoi(line.substr(line.rfind(',') + 1), &library.size)) library.size = -1;
  }
  if (!found.empty() || (has_modules && !IsEditable())) return found;

  std::vector<std::string> modules =
      SplitList(ReadFile(JoinPath(metadata, "top_level.txt")).value_or(""));
  // A wheel with neither modules nor libraries holds data, unless it only points to its source.
  if (!text.empty() && !absl::StrContains(text, ".pth,")) return found;
  if (modules.empty()) modules = {absl::StrReplaceAll(name, {{"-", "_"}})};
  std::set<FileId> seen;
  for (const std::string& module : modules) {
    const std::string init = path.Find(JoinPath(module, "__init__.py"));
    if (!init.empty()) ISAPROBE_RETURN_IF_ERROR(FindLibrariesUnder(DirName(init), seen, found));
  }
  return found;
}

bool Package::IsEditable() const {
  const std::string origin = ReadFile(JoinPath(metadata, "direct_url.json")).value_or("");
  return absl::StrContains(absl::StrReplaceAll(origin, {{" ", ""}}), R"("editable":true)");
}

bool Package::Lists(absl::string_view file) const {
  const std::string record = ReadFile(JoinPath(metadata, "RECORD"), kMaxRecordBytes).value_or("");
  return absl::StrContains("\n" + record, absl::StrCat("\n", file, ","));
}

std::vector<Package> FindPackages(const ImportPath& path) {
  std::vector<Package> packages;
  for (const std::string& site : path.folders) {
    for (const std::string& folder : Glob(site, "*-info")) {
      const std::string name = BaseName(folder);
      absl::string_view stem = name;
      if (!absl::ConsumeSuffix(&stem, ".dist-info") && !absl::ConsumeSuffix(&stem, ".egg-info")) {
        continue;
      }
      std::size_t dash = stem.find('-');
      while (dash < stem.size() - 1 && !absl::ascii_isdigit(stem[dash + 1])) {
        dash = stem.find('-', dash + 1);
      }
      const absl::string_view version = dash < stem.size() ? stem.substr(dash + 1) : "";
      packages.push_back({NormalPackageName(stem.substr(0, dash)),
                          std::string(version.substr(0, version.find('-'))), folder});
      ReadRequirements(packages.back());
    }
  }
  return packages;
}

bool TagsFitPython(const std::vector<std::string>& tags, Version python) {
  return tags.empty() || absl::c_any_of(tags, [&](const std::string& tag) {
           const std::vector<std::string> parts = SplitOn(tag, "-");
           if (parts.size() != 3) return true;
           return absl::c_any_of(SplitOn(parts[0], "."), [&](absl::string_view name) {
             if (!absl::ConsumePrefix(&name, "cp3")) return absl::StartsWith(name, "py3");
             const int minor = ParseNumber(name).value_or(-1);
             return parts[1] == "abi3" ? minor <= python.minor : minor == python.minor;
           });
         });
}

}  // namespace isaprobe::internal
