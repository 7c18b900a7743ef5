// An environment's packages, and the libraries that they would load.

#ifndef ISAPROBE_LIB_ENVIRONMENT_ENVIRONMENT_H_
#define ISAPROBE_LIB_ENVIRONMENT_ENVIRONMENT_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "lib/elf/library_search.h"
#include "lib/environment/import_path.h"
#include "lib/environment/loader.h"
#include "lib/environment/packages.h"
#include "lib/session/session.h"
#include "lib/system/search.h"

namespace isaprobe::internal {

class Environment {
 public:
  // `search` has the variables that the packages would see.
  Environment(Session& session, Search& search);
  // One of which only these names and versions are known.
  Environment(Session& session, Search& search, std::vector<Package> packages);

  Session& session() const { return session_; }
  Search& search() const { return search_; }
  const ImportPath& import_path() const { return path_; }
  const std::vector<Package>& packages() const { return packages_; }
  const MarkerValues& marker_values() const { return values_; }
  // The folders of NVIDIA's and AMD's wheels that hold libraries.
  const std::vector<std::string>& wheel_folders() const { return wheel_folders_; }
  LibrarySearch& libraries() { return libraries_; }

  // The one that Python would import, or null.
  const Package* Find(absl::string_view name) const;
  // The first match of `pattern` in a folder that Python imports from, or "".
  std::string Module(const std::string& pattern) const { return path_.Find(pattern); }
  // Whether the package's own list of files has a module that is not there.
  bool HasLostModule(const Package& package, absl::string_view module) const;
  // The copy of the library `name` among NVIDIA's and AMD's wheels, or "".
  std::string WheelCopy(const std::string& name) const;
  // A Python process that has imported nothing yet.
  Process NewProcess();

  // Counts a module that no installer described, such as a build on PYTHONPATH, as a package.
  void AddBareModule(const std::string& name, const std::string& version,
                     const std::string& folder);

 private:
  Session& session_;
  Search& search_;
  ImportPath path_;
  std::vector<Package> packages_;
  MarkerValues values_;
  LibrarySearch libraries_;
  std::vector<std::string> wheel_folders_;
  std::optional<Process> started_;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_ENVIRONMENT_ENVIRONMENT_H_
