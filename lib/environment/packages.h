// Installed Python packages, as their installers described them.

#ifndef ISAPROBE_LIB_ENVIRONMENT_PACKAGES_H_
#define ISAPROBE_LIB_ENVIRONMENT_PACKAGES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "isaprobe/version.h"
#include "lib/environment/import_path.h"
#include "lib/environment/requirement.h"
#include "lib/support/paths.h"

namespace isaprobe::internal {

struct ListedFile {
  std::string path;
  std::int64_t size = -1;  // As the installer recorded it, if it did.
};

struct Package {
  std::string name;  // Lower case, with hyphens.
  std::string version;
  std::string metadata;  // Its .dist-info or .egg-info folder.
  std::vector<Requirement> requirements = {};
  absl::Status fault = {};  // Why its metadata cannot be read.

  std::string Site() const { return DirName(metadata); }
  std::string Label() const;  // Fit to be shown.
  // "cp312-cp312-manylinux_2_28_x86_64", ...
  std::vector<std::string> Tags() const;
  // "pip", "uv" or "conda"
  std::string Installer() const;
  // Its shared libraries. Those of an editable install, or of one with no list of its files, are
  // looked for in its modules' folders.
  absl::StatusOr<std::vector<ListedFile>> Libraries(const ImportPath& path) const;
  bool IsEditable() const;
  // Whether its list of files has this one, as in "torch/__init__.py".
  bool Lists(absl::string_view file) const;
};

// In import order, those that an earlier one hides included.
std::vector<Package> FindPackages(const ImportPath& path);

// Whether a wheel with these tags can be imported by this Python.
bool TagsFitPython(const std::vector<std::string>& tags, Version python);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_ENVIRONMENT_PACKAGES_H_
