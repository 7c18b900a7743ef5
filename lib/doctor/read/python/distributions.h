// Installed packages, as their installers described them.

#ifndef ISAPROBE_LIB_DOCTOR_READ_PYTHON_DISTRIBUTIONS_H_
#define ISAPROBE_LIB_DOCTOR_READ_PYTHON_DISTRIBUTIONS_H_

#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "lib/doctor/read/python/import_path.h"
#include "lib/doctor/read/records/package.h"

namespace isaprobe::internal {

struct ListedFile {
  std::string path;
  std::int64_t size = -1;  // As the installer recorded it, if it did.
};

// A package while it is being read: its record, and where its files are.
struct Distribution : Package {
  // Its .dist-info, .egg-info or EGG-INFO. Empty if no installer described it to Python.
  std::string metadata = {};
  absl::Status fault = {};  // Why that cannot be read.
  bool is_editable = false;
  std::set<std::string> roots = {};       // Its top-level modules.
  std::vector<ListedFile> compiled = {};  // Its shared libraries, and its files of GPU code alone.
  // Its installer's list of files, as text or taken apart. If it has none, its modules are
  // searched.
  std::string record = {};
  std::vector<ListedFile> listed = {};
  std::vector<ListedFile> sources = {};  // The Python files that such a search found.

  bool HasList() const { return !record.empty() || !listed.empty(); }
  bool IsBuiltBySetupPy() const;  // An egg, or a source tree after `setup.py develop`.
  void ForEachFile(absl::FunctionRef<void(const ListedFile&)> visit) const;
};

// In import order, those that an earlier one hides included. A module with compiled code that no
// installer has described is one too, with no version.
std::deque<Distribution> FindDistributions(const ImportPath& path);

// Finds the compiled files in the folders of its modules.
void SearchModules(const ImportPath& path, Distribution& distribution);

// The module that a file is, as in "torch.nn" for torch/nn/__init__.py.
std::string ModuleOfFile(absl::string_view path, const Distribution& package);

// Tests, headers and the like. Images are often made smaller by deleting these.
bool IsForDevelopers(absl::string_view path, const Package& package);

// "libx.so" or "libx.so.12.1", but not "libx.so.py".
bool IsLibraryName(absl::string_view path);
bool IsCompiledName(absl::string_view path);  // The same, or a file of GPU code alone.

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_PYTHON_DISTRIBUTIONS_H_
