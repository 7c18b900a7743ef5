#include "lib/doctor/read/python/distributions.h"

#include <cstddef>
#include <cstdint>
#include <deque>
#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/doctor/read/python/import_path.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/requirement.h"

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

// A line of RECORD is "path,hash,size", and only a path with a comma is quoted.
void ForEachRecordLine(absl::string_view record,
                       absl::FunctionRef<void(absl::string_view, std::int64_t)> visit) {
  for (const absl::string_view line : absl::StrSplit(WithoutBom(record), '\n')) {
    const absl::string_view file = absl::StartsWith(line, "\"")
                                       ? Between(line, "\"", "\",")
                                       : line.substr(0, line.find_first_of(",\r"));
    std::int64_t size = -1;
    if (!absl::SimpleAtoi(line.substr(line.rfind(',') + 1), &size)) size = -1;
    if (!file.empty()) visit(file, size);
  }
}

// "torch" for "torch" or "torch.cpython-311.so". It is "" if Python could not import the entry.
std::string ModuleOfEntry(absl::string_view entry) {
  const absl::string_view name = entry.substr(0, entry.find('.'));
  const bool is_module =
      name == entry || absl::EndsWith(entry, ".py") || absl::EndsWith(entry, ".so");
  const auto is_in_name = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  return is_module && absl::c_all_of(name, is_in_name) && !absl::StartsWith(name, "__")
             ? std::string(name)
             : "";
}

// An egg keeps these in sections, as in [extra:marker].
void ReadEggRequirements(const std::string& text, Distribution& egg) {
  std::string marker;
  for (const std::string& line : SplitOn(WithoutBom(text), "\r\n")) {
    if (line[0] == '[') {
      marker = absl::StartsWith(line, "[:")
                   ? std::string(Between(line, ":", "]"))
                   : absl::StrCat("extra == '", SplitOn(line + " ", "[]:")[0], "'");
    } else if (std::optional<Requirement> requirement =
                   Requirement::Parse(absl::StrCat(line, ";", marker))) {
      egg.requirements.push_back(*std::move(requirement));
    }
  }
}

void ReadMetadata(Distribution& found) {
  constexpr std::size_t kMaxFieldBytes = std::size_t{256} << 10;
  const auto text_of = [&](const char* name) {
    return ReadRange(JoinPath(found.metadata, name), 0, kMaxFieldBytes);
  };
  const bool is_egg = !absl::EndsWith(found.metadata, ".dist-info");
  found.installer = "pip";
  if (is_egg && !Stat(found.metadata).is_folder) return;
  const char* name = is_egg ? "PKG-INFO" : "METADATA";
  const std::string text = text_of(name);
  if (text.empty()) {
    const std::string file = JoinPath(found.metadata, name);
    found.fault = ReadFile(file).status();
    found.fault.Update(absl::DataLossError(Printable(file) + " is empty"));
  }
  // The name of an egg's folder may have no version.
  for (const std::string& version : FieldsIn(text, "Version")) {
    if (found.version.empty()) found.version = version;
  }
  for (const std::string& value : FieldsIn(text, "Requires-Dist")) {
    if (std::optional<Requirement> requirement = Requirement::Parse(value)) {
      found.requirements.push_back(*std::move(requirement));
    }
  }
  for (const std::string& root : SplitList(text_of("top_level.txt"))) {
    if (ModuleOfEntry(root) == root) found.roots.insert(root);
  }
  if (is_egg) {
    if (found.requirements.empty()) ReadEggRequirements(text_of("requires.txt"), found);
    return;
  }
  found.tags = FieldsIn(text_of("WHEEL"), "Tag");
  const std::string installer(absl::StripAsciiWhitespace(text_of("INSTALLER")));
  if (installer == "uv" || installer == "conda") found.installer = installer;
  found.is_editable = absl::StrContains(
      absl::StrReplaceAll(text_of("direct_url.json"), {{" ", ""}}), R"("editable":true)");
}

void ReadRecord(Distribution& found) {
  const std::string list = JoinPath(found.metadata, "RECORD");
  absl::StatusOr<std::string> record = ReadFile(list, kMaxRecordBytes);
  if (!record.ok() && Stat(list).Exists()) found.fault.Update(record.status());
  if (record.ok()) found.record = *std::move(record);
  std::set<std::string> roots;
  absl::string_view last;
  bool has_path_file = false;
  ForEachRecordLine(found.record, [&](absl::string_view file, std::int64_t size) {
    if (IsCompiledName(file)) found.compiled.push_back({JoinPath(found.folder, file), size});
    has_path_file |= absl::EndsWith(file, ".pth");
    const absl::string_view entry = file.substr(0, file.find('/'));
    if (std::exchange(last, entry) != entry) roots.insert(ModuleOfEntry(entry));
  });
  roots.erase("");
  // A wheel that only points to its source is editable, whatever it calls itself.
  found.is_editable |= has_path_file && roots.empty();
  if (found.HasList() && !found.is_editable) found.roots.clear();
  found.roots.merge(roots);
}

absl::Status SearchFolder(const std::string& folder, std::set<FileId>& seen, Distribution& found) {
  if (!seen.insert(Stat(folder).id).second) return absl::OkStatus();
  ISAPROBE_ASSIGN_OR_RETURN(const std::vector<std::string> names, ListFolder(folder));
  for (const std::string& name : names) {
    const std::string path = JoinPath(folder, name);
    if (IsCompiledName(name)) {
      found.compiled.push_back({path});
    } else if (absl::EndsWith(name, ".py")) {
      found.sources.push_back({path});
    } else if ((!absl::StrContains(name, '.') || absl::EndsWith(name, ".libs")) &&
               !MatchesAny(name, "__pycache__ include node_modules") && Stat(path).is_folder) {
      ISAPROBE_RETURN_IF_ERROR(SearchFolder(path, seen, found));
    }
  }
  return absl::OkStatus();
}

// setuptools lists the compiled files of an egg, and those that a source tree was built with.
void AddListedEggFiles(Distribution& egg) {
  std::set<std::string> known;
  for (const ListedFile& file : egg.compiled) known.insert(file.path);
  const char* list = BaseName(egg.metadata) == "EGG-INFO" ? "native_libs.txt" : "SOURCES.txt";
  for (const std::string& line :
       SplitOn(ReadFile(JoinPath(egg.metadata, list), kMaxRecordBytes).value_or(""), "\r\n")) {
    const absl::string_view file =
        absl::StripPrefix(line, BaseName(egg.folder) == "src" ? "src/" : "");
    const std::string path = JoinPath(egg.folder, file);
    if (IsLibraryName(file) && egg.roots.count(ModuleOfEntry(file.substr(0, file.find('/')))) > 0 &&
        known.insert(path).second) {
      egg.compiled.push_back({path});
    }
  }
}

// "torch-2.6.0.dist-info", "torch.egg-info" or "torch-2.6.0-py3.11-linux-x86_64.egg"
Distribution NamedBy(absl::string_view entry) {
  const absl::string_view stem = entry.substr(0, entry.rfind('.'));
  std::size_t dash = stem.find('-');
  while (dash < stem.size() - 1 && !absl::ascii_isdigit(stem[dash + 1])) {
    dash = stem.find('-', dash + 1);
  }
  const absl::string_view version = dash < stem.size() ? stem.substr(dash + 1) : "";
  return {
      {NormalPackageName(stem.substr(0, dash)), std::string(version.substr(0, version.find('-')))}};
}

}  // namespace

bool IsForDevelopers(absl::string_view path, const Package& package) {
  path = absl::StripPrefix(path, package.folder);
  return absl::c_any_of(
      std::initializer_list<absl::string_view>{"/tests/", "/test/", "/examples/", "/benchmarks/",
                                               "/docs/", "/include/", "/stubs/", ".dist-info/",
                                               ".egg-info/"},
      [&](absl::string_view folder) { return absl::StrContains(path, folder); });
}

bool IsLibraryName(absl::string_view path) {
  const std::size_t at = path.rfind(".so");
  return at != absl::string_view::npos &&
         path.find_first_not_of(".0123456789", at + 3) == absl::string_view::npos;
}

bool IsCompiledName(absl::string_view path) {
  constexpr absl::string_view kSuffixes[] = {"cubin", "fatbin", "ptx", "hsaco"};
  return IsLibraryName(path) || Contains(kSuffixes, path.substr(path.rfind('.') + 1));
}

bool Distribution::IsBuiltBySetupPy() const {
  return !absl::EndsWith(metadata, ".dist-info") && !metadata.empty() &&
         !absl::EndsWith(folder, "-packages");
}

void Distribution::ForEachFile(absl::FunctionRef<void(const ListedFile&)> visit) const {
  for (const ListedFile& file : listed) visit(file);
  for (const ListedFile& file : sources) visit(file);
  ForEachRecordLine(record, [&](absl::string_view file, std::int64_t size) {
    // Scripts and data go wherever the installer was told, and compiled files are made anew.
    if (absl::StartsWith(file, "../") && !IsCompiledName(file)) return;
    if (!absl::EndsWith(file, ".pyc")) visit({JoinPath(folder, file), size});
  });
}

std::string ModuleOfFile(absl::string_view path, const Distribution& package) {
  path = absl::StripPrefix(absl::StripPrefix(path, package.folder), "/");
  // An editable install's files are elsewhere than its metadata.
  for (const std::string& root : package.roots) {
    const std::size_t start =
        package.is_editable ? path.rfind(absl::StrCat("/", root, "/")) : absl::string_view::npos;
    if (start != absl::string_view::npos) path.remove_prefix(start + 1);
  }
  path = path.substr(0, path.find('.', path.rfind('/') + 1));
  return absl::StrReplaceAll(absl::StripSuffix(path, "/__init__"), {{"/", "."}});
}

void SearchModules(const ImportPath& path, Distribution& distribution) {
  std::set<FileId> seen;
  for (const std::string& root : distribution.roots) {
    const ModuleFile module = distribution.is_editable
                                  ? path.FindModule(root)
                                  : path.FindModuleIn({distribution.folder}, root);
    if (module.folders.empty() && IsLibraryName(module.path)) {
      distribution.compiled.push_back({module.path});
    }
    for (const std::string& folder : module.folders) {
      distribution.fault.Update(SearchFolder(folder, seen, distribution));
      // auditwheel puts a package's libraries beside it.
      if (Stat(folder + ".libs").is_folder) {
        distribution.fault.Update(SearchFolder(folder + ".libs", seen, distribution));
      }
    }
  }
}

std::deque<Distribution> FindDistributions(const ImportPath& path) {
  std::deque<Distribution> all;
  std::set<std::string> editable_roots;
  for (const std::string& site : path.folders) {
    const std::vector<std::string> entries = ListFolder(site).value_or(std::vector<std::string>());
    std::set<std::string> claimed;
    // Of two releases of one package, the later comes first.
    for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
      // pip puts a `~` in the names of what it is about to delete.
      if (!MatchesAny(*entry, "[A-Za-z0-9]*.dist-info [A-Za-z0-9]*.egg-info EGG-INFO")) continue;
      Distribution& found =
          all.emplace_back(NamedBy(*entry == "EGG-INFO" ? BaseName(site) : *entry));
      found.folder = site;
      found.metadata = JoinPath(site, *entry);
      ReadMetadata(found);
      ReadRecord(found);
      if (!found.HasList() || found.is_editable) {
        if (found.roots.empty()) found.roots = {absl::StrReplaceAll(found.name, {{"-", "_"}})};
        SearchModules(path, found);
        if (found.IsBuiltBySetupPy()) AddListedEggFiles(found);
      }
      (found.is_editable ? editable_roots : claimed).insert(found.roots.begin(), found.roots.end());
    }
    for (const std::string& entry : entries) {
      const std::string root = ModuleOfEntry(entry);
      if (root.empty() || editable_roots.count(root) > 0 || !claimed.insert(root).second) continue;
      // A folder with no __init__.py may be any folder at all, and one that is hidden is not
      // imported.
      const std::string file = path.FindModuleIn({site}, root).path;
      if (file.empty() || path.FindModule(root).path != file) continue;
      Distribution bare{{NormalPackageName(root), "", site, "pip"}};
      bare.roots = {root};
      SearchModules(path, bare);
      if (!bare.compiled.empty()) all.push_back(std::move(bare));
    }
  }
  return all;
}

}  // namespace isaprobe::internal
