#include "lib/doctor/read/python/import_path.h"

#include <cerrno>
#include <cstddef>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "lib/core/elf/image_paths.h"
#include "lib/core/model/origin.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/core/system/process.h"
#include "lib/core/system/python.h"
#include "lib/core/system/search.h"

namespace isaprobe::internal {
namespace {

// The strings in a line of Python.
std::vector<std::string> QuotedIn(absl::string_view line) {
  std::vector<std::string> texts;
  for (std::size_t at = line.find_first_of("'\""); at != absl::string_view::npos;) {
    const std::size_t end = line.find(line[at], at + 1);
    if (end == absl::string_view::npos) break;
    texts.emplace_back(line.substr(at + 1, end - at - 1));
    at = line.find_first_of("'\"", end + 1);
  }
  return texts;
}

class PathReader {
 public:
  explicit PathReader(Search& search) : search_(search) {}

  // Python reads .pth files only in a site folder, and not in those of PYTHONPATH.
  void Add(const std::string& folder, bool is_site) {
    const FileInfo info = Stat(folder);
    if (info.error == EACCES) path_.unread.emplace_back(FileError(folder, info.error).message());
    // Python loads no library from a zip file, but setuptools unpacks those of an egg on first use.
    if (info.is_file && MatchesAny(BaseName(folder), "*-linux*.egg")) {
      path_.unread.push_back(Printable(folder) + " is a zipped egg with compiled code");
    }
    if (!info.is_folder) return;
    const absl::StatusOr<std::vector<std::string>> listed = ListFolder(folder);
    if (seen_.insert(info.id).second) {
      path_.folders.push_back(folder);
      if (!listed.ok()) path_.unread.emplace_back(listed.status().message());
    }
    if (!is_site || !listed.ok() || !sites_.insert(info.id).second) return;
    std::vector<std::string> names = *listed;
    absl::c_sort(names);
    for (const std::string& name : names) {
      if (absl::EndsWith(name, ".pth") && name[0] != '.') ReadPth(folder, name);
      if (absl::StartsWith(name, "__editable__") && absl::EndsWith(name, "_finder.py")) {
        ReadFinder(JoinPath(folder, name));
      }
    }
  }

  ImportPath Take() { return std::move(path_); }

 private:
  std::vector<std::string> LinesOf(const std::string& file) {
    const absl::StatusOr<std::string> text = ReadFile(file);
    if (!text.ok()) path_.unread.emplace_back(text.status().message());
    return SplitOn(WithoutBom(text.value_or("")), "\r\n");
  }

  void ReadPth(const std::string& site, const std::string& name) {
    for (const std::string& line : LinesOf(JoinPath(site, name))) {
      if (absl::StartsWith(line, "import ") || absl::StartsWith(line, "import\t")) {
        // Such a line is code. uv layers one environment on others with this one call.
        if (!absl::StrContains(line, "addsitedir(")) continue;
        for (const std::string& folder : QuotedIn(line)) {
          if (absl::StartsWith(folder, "/")) Add(InImage(folder, search_), /*is_site=*/true);
        }
      } else if (const std::string entry(absl::StripTrailingAsciiWhitespace(line));
                 !entry.empty() && entry[0] != '#') {
        Add(entry[0] == '/' ? InImage(entry, search_) : RealPath(JoinPath(site, entry)),
            /*is_site=*/false);
      }
    }
  }

  // setuptools writes: MAPPING: dict[str, str] = {'torch': '/src/pytorch/torch'}
  void ReadFinder(const std::string& file) {
    for (const std::string& line : LinesOf(file)) {
      if (!absl::StartsWith(line, "MAPPING")) continue;
      const std::vector<std::string> texts = QuotedIn(line);
      for (std::size_t i = 0; i + 1 < texts.size(); i += 2) {
        path_.mapped.emplace(texts[i], InImage(texts[i + 1], search_));
      }
    }
  }

  Search& search_;
  ImportPath path_;
  std::set<FileId> seen_;
  std::set<FileId> sites_;
};

}  // namespace

std::string ImportPath::Find(const std::string& pattern) const {
  for (const std::string& folder : folders) {
    if (const std::vector<std::string> found = Glob(folder, pattern); !found.empty()) {
      return found[0];
    }
  }
  const std::string module = pattern.substr(0, pattern.find('/'));
  const auto home = mapped.find(module);
  if (home == mapped.end()) return "";
  if (module == pattern) return Stat(home->second).Exists() ? home->second : "";
  const std::vector<std::string> found = Glob(home->second, pattern.substr(module.size() + 1));
  return found.empty() ? "" : found[0];
}

ModuleFile ImportPath::FindModule(const std::string& name) const {
  ModuleFile found = FindModuleIn(folders, name);
  const auto home = mapped.find(name);
  if (!found.path.empty() || home == mapped.end()) return found;
  return FindModuleIn({DirName(home->second)}, BaseName(home->second));
}

ModuleFile ImportPath::FindModuleIn(const std::vector<std::string>& places,
                                    const std::string& name) const {
  const auto file_of = [&](const std::string& folder, const std::string& stem) -> std::string {
    const std::string base = JoinPath(folder, stem);
    if (extension_tag.empty()) {
      const std::vector<std::string> any = Glob(folder, stem + ".cpython-*.so");
      if (!any.empty()) return any[0];
    }
    for (const std::string& suffix :
         {absl::StrCat(".", extension_tag, ".so"), std::string(".abi3.so"), std::string(".so"),
          std::string(".py"), std::string(".pyc")}) {
      if (Stat(base + suffix).is_file) return base + suffix;
    }
    return "";
  };
  ModuleFile shared;
  for (const std::string& place : places) {
    const std::string folder = JoinPath(place, name);
    const bool is_folder = Stat(folder).is_folder;
    if (std::string init = is_folder ? file_of(folder, "__init__") : ""; !init.empty()) {
      return {std::move(init), {folder}};
    }
    if (std::string file = file_of(place, name); !file.empty()) return {std::move(file), {}};
    if (is_folder) shared.folders.push_back(folder);
  }
  return shared;
}

ImportPath ReadImportPath(const PythonEnvironment& python, Search& search) {
  PathReader reader(search);
  const auto is_embedders = [](const Place& each) {
    return each.origin == Origin::Kind::kEmbedder;
  };
  const auto is_of_variable = [](const Place& each) {
    return each.origin == Origin::Variable("PYTHONPATH");
  };
  // A Python that embeds us names its whole path. A folder that was named comes after PYTHONPATH.
  auto next = python.importable.begin();
  while (!python.interpreter.empty() && next != python.importable.end() && is_embedders(*next)) {
    reader.Add((next++)->path, /*is_site=*/true);
  }
  // The search for tools leaves relative entries out, but Python does not.
  const std::string variable(
      absl::StripAsciiWhitespace(search.Variable("PYTHONPATH").value_or("")));
  for (const absl::string_view entry : absl::StrSplit(variable, ':')) {
    if (!variable.empty()) {
      reader.Add(JoinPath(AbsolutePath(entry.empty() ? "." : std::string(entry)), ""),
                 /*is_site=*/false);
    }
  }
  for (; next != python.importable.end(); ++next) reader.Add(next->path, !is_of_variable(*next));
  ImportPath path = reader.Take();
  if (python.version) {
    const bool is_free_threaded = absl::c_any_of(path.folders, [](const std::string& folder) {
      return MatchesAny(BaseName(DirName(folder)), "python3.*t");
    });
    path.extension_tag = absl::StrCat("cpython-3", python.version->minor,
                                      is_free_threaded ? "t-" : "-", MachineName(), "-linux-gnu");
  }
  return path;
}

}  // namespace isaprobe::internal
