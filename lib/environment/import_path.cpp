#include "lib/environment/import_path.h"

#include <cerrno>
#include <cstddef>
#include <set>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "lib/elf/image_paths.h"
#include "lib/model/codes.h"
#include "lib/support/paths.h"
#include "lib/support/strings.h"
#include "lib/support/unicode.h"
#include "lib/system/files.h"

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
    if (info.error == EACCES) path_.unknowns.push_back(Unreadable(FileError(folder, info.error)));
    if (!info.is_folder) return;
    const absl::StatusOr<std::vector<std::string>> listed = ListFolder(folder);
    if (seen_.insert(info.id).second) {
      path_.folders.push_back(folder);
      if (!listed.ok()) path_.unknowns.push_back(Unreadable(listed.status()));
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
    if (!text.ok()) path_.unknowns.push_back(Unreadable(text.status()));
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

ImportPath ReadImportPath(const PythonEnvironment& python, Search& search) {
  PathReader reader(search);
  for (const Place& folder : python.importable) {
    reader.Add(folder.path, !(folder.origin == Origin::Variable("PYTHONPATH")));
  }
  return reader.Take();
}

Finding Unreadable(const absl::Status& why) {
  return {Code::kNotExamined, absl::StrCat(why.message(), ", so it was not judged"),
          "Let this user read it, or install it again"};
}

}  // namespace isaprobe::internal
