#include "lib/core/system/python.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/core/model/origin.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/files.h"

namespace isaprobe::internal {
namespace {

// From the last "python3.12" in a path.
std::optional<Version> PythonVersionIn(absl::string_view path) {
  const std::size_t start = path.rfind("python3.");
  if (start == absl::string_view::npos) return std::nullopt;
  return LeadingVersion(absl::StripPrefix(path.substr(start), "python"));
}

void AddPrefix(const Place& prefix, Search& search, PythonEnvironment& python,
               std::optional<Version> version = {}) {
  for (const char* name : {"bin/python3", "bin/python"}) {
    if (!version) version = PythonVersionIn(BaseName(RealPath(JoinPath(prefix.path, name))));
  }
  const std::string folder =
      version ? absl::StrCat("python", version->ToString(), "*") : "python3*";
  const std::size_t first = python.site_packages.size();
  for (const std::string& pattern : {absl::StrCat("local/lib64/", folder, "/site-packages"),
                                     absl::StrCat("local/lib/", folder, "/*-packages"),
                                     absl::StrCat("lib/", folder, "/site-packages"),
                                     absl::StrCat("lib64/", folder, "/site-packages"),
                                     std::string("lib/python3/dist-packages")}) {
    search.Collect(prefix, pattern, python.site_packages);
  }
  if (!version && python.site_packages.size() > first) {
    version = PythonVersionIn(python.site_packages[first].path);
  }
  if (!python.version) python.version = version;
}

void AddUserSite(Search& search, PythonEnvironment& python) {
  if (!python.version || !search.Variable("PYTHONNOUSERSITE").value_or("").empty()) return;
  const std::string site = absl::StrCat("lib/python", python.version->ToString(), "/site-packages");
  const std::vector<Place> base = search.Folders("PYTHONUSERBASE");
  for (const Place& folder : base.empty() ? search.Folders("HOME") : base) {
    search.Collect({folder.path, Origin::Kind::kUserSite}, base.empty() ? ".local/" + site : site,
                   python.site_packages);
  }
}

// A value from pyvenv.cfg, or "".
std::string Setting(const std::string& config, absl::string_view key) {
  for (const std::string& line : SplitOn(WithoutBom(config), "\r\n")) {
    if (absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(line.substr(0, line.find('='))), key)) {
      return std::string(absl::StripAsciiWhitespace(Between(line, "=", "")));
    }
  }
  return "";
}

// Its variable comes first, then the nearest .python-version, then its own default.
std::string PyenvChoice(const std::string& root, Search& search) {
  if (std::string named = search.Variable("PYENV_VERSION").value_or(""); !named.empty()) {
    return named;
  }
  for (std::string folder = RealPath(".");; folder = DirName(folder)) {
    const absl::StatusOr<std::string> local = ReadFile(JoinPath(folder, ".python-version"));
    if (local.ok()) return std::string(WithoutBom(*local));
    if (folder == DirName(folder)) return ReadFile(JoinPath(root, "version")).value_or("");
  }
}

// The folders from `first` on are the interpreter's own.
void AddInterpreter(const std::string& program, std::size_t first, Search& search,
                    PythonEnvironment& python) {
  constexpr Origin::Kind kOrigin = Origin::Kind::kPythonOnPath;
  std::string prefix = DirName(DirName(program));
  if (BaseName(DirName(program)) == "shims") {
    // pyenv's shim runs the version that it has selected.
    const std::vector<std::string> selected = SplitOn(PyenvChoice(prefix, search), ": \r\n");
    // "3.12" stands for the latest 3.12.
    const std::string versions = JoinPath(prefix, "versions");
    const std::vector<std::string> latest =
        selected.empty() ? selected : Glob(versions, selected[0] + ".[0-9]*");
    if (!selected.empty()) prefix = JoinPath(versions, selected[0]);
    if (!latest.empty() && !Stat(prefix).is_folder) prefix = latest[0];
  }
  const absl::StatusOr<std::string> venv = ReadFile(JoinPath(prefix, "pyvenv.cfg"));
  const std::optional<Version> version = PythonVersionIn(BaseName(RealPath(program)));
  AddPrefix({prefix, kOrigin}, search, python, version);
  if (venv.ok() &&
      !absl::EqualsIgnoreCase(Setting(*venv, "include-system-site-packages"), "true")) {
    return;
  }
  std::vector<Place>& sites = python.site_packages;
  const auto own_end = static_cast<std::ptrdiff_t>(sites.size());
  AddUserSite(search, python);
  // Only a virtual environment's packages come before the user's.
  if (!venv.ok()) {
    std::rotate(sites.begin() + static_cast<std::ptrdiff_t>(first), sites.begin() + own_end,
                sites.end());
  }
  // The interpreter that a virtual environment was made from has the system's packages.
  const std::string home = venv.ok() ? Setting(*venv, "home") : "";
  const bool is_in_image = !home.empty() && Stat(search.System(home)).is_folder;
  const std::string base =
      is_in_image ? DirName(search.System(home)) : DirName(DirName(RealPath(program)));
  if (base != prefix && base != DirName(DirName(program))) {
    AddPrefix({base, kOrigin}, search, python, version);
  }
}

std::string InterpreterIn(const std::vector<Place>& folders) {
  for (const Place& folder : folders) {
    for (const char* name : {"python3", "python"}) {
      // In an image, a virtual environment's link to its interpreter may lead nowhere from here.
      const std::string path = JoinPath(folder.path, name);
      if (Stat(path).executable ||
          (ReadLink(path) && Stat(DirName(folder.path) + "/pyvenv.cfg").is_file)) {
        return path;
      }
    }
  }
  return "";
}

// Of several active environments, a virtual one is the innermost.
void AddActive(Search& search, PythonEnvironment& python) {
  std::string on_path = InterpreterIn(search.Folders("PATH"));
  // An image's own interpreter comes before this machine's.
  if (search.HasSysroot() && !absl::StartsWith(on_path, search.System(""))) {
    std::vector<Place> folders;
    for (const char* bin : {"/opt/venv/bin", "/opt/conda/bin", "/usr/local/bin", "/usr/bin"}) {
      folders.push_back({search.System(bin), Origin::Kind::kPythonOnPath});
    }
    if (const std::string own = InterpreterIn(folders); !own.empty()) on_path = own;
  }
  bool activated = false;
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    for (const Place& prefix : search.Folders(variable)) {
      // A shell goes on naming an environment that has been deleted, and runs the Python on PATH.
      if (!Stat(prefix.path).is_folder) continue;
      const std::size_t first = python.site_packages.size();
      AddPrefix(prefix, search, python);
      if (std::exchange(activated, true)) continue;
      python.interpreter = InterpreterIn({{JoinPath(prefix.path, "bin"), prefix.origin}});
      if (!python.interpreter.empty()) AddInterpreter(python.interpreter, first, search, python);
      python.importable = python.site_packages;
    }
  }
  if (!on_path.empty() && on_path != python.interpreter) {
    AddInterpreter(on_path, python.site_packages.size(), search, python);
  }
  if (activated) return;
  python.interpreter = on_path;
  python.importable = python.site_packages;
}

// An interpreter, its environment, or a folder of packages.
void AddNamed(const std::string& named, Search& search, PythonEnvironment& python) {
  const Place prefix{PythonPrefix(named), Origin::Kind::kEmbedder};
  python.interpreter = Stat(named).is_file
                           ? AbsolutePath(named)
                           : InterpreterIn({{JoinPath(prefix.path, "bin"), prefix.origin}});
  if (!python.interpreter.empty()) {
    AddInterpreter(python.interpreter, python.site_packages.size(), search, python);
  } else {
    AddPrefix(prefix, search, python);
    python.site_packages.push_back(prefix);
  }
  python.importable = python.site_packages;
}

}  // namespace

PythonEnvironment FindPython(const Options& options, Search& search) {
  PythonEnvironment python;
  for (const std::string& folder : options.site_packages) {
    if (options.python.empty()) {
      python.site_packages.push_back({AbsolutePath(folder), Origin::Kind::kEmbedder});
    }
  }
  for (Place& folder : search.Folders("PYTHONPATH")) {
    python.site_packages.push_back(std::move(folder));
  }
  options.python.empty() ? AddActive(search, python) : AddNamed(options.python, search, python);
  python.site_packages = DistinctFolders(python.site_packages, search);
  return python;
}

}  // namespace isaprobe::internal
