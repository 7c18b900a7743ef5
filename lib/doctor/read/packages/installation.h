// An environment on disk, while it is being read.

#ifndef ISAPROBE_LIB_DOCTOR_READ_PACKAGES_INSTALLATION_H_
#define ISAPROBE_LIB_DOCTOR_READ_PACKAGES_INSTALLATION_H_

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/core/elf/library_search.h"
#include "lib/core/session/session.h"
#include "lib/core/system/search.h"
#include "lib/doctor/read/binaries/strings.h"
#include "lib/doctor/read/loader/process.h"
#include "lib/doctor/read/python/distributions.h"
#include "lib/doctor/read/python/import_path.h"
#include "lib/doctor/read/python/import_trace.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/requirement.h"

namespace isaprobe::internal {

class Installation {
 public:
  // `search` has the variables that the packages would see.
  Installation(Session& session, Search& search);
  // One of which only these names and versions are known.
  Installation(Session& session, Search& search, std::deque<Distribution> distributions);

  Session& session() const { return session_; }
  Search& search() const { return search_; }
  const ImportPath& import_path() const { return path_; }
  // With those that an earlier one hides.
  std::deque<Distribution>& distributions() { return distributions_; }
  // For each name, the one that Python would import.
  const std::map<std::string, Distribution*>& chosen() const { return chosen_; }
  const std::vector<CondaPackage>& conda() const { return conda_; }
  const MarkerValues& markers() const { return markers_; }
  // The folders of NVIDIA's and AMD's wheels that hold libraries.
  const std::vector<std::string>& wheel_folders() const { return wheel_folders_; }
  LibrarySearch& libraries() { return libraries_; }

  Distribution* Find(const std::string& name) const;  // One of chosen(), or null.
  std::set<std::string> RequiredBy(const Package& package, bool any_extra) const;
  // The first match of `pattern` in a folder that Python imports from, or "".
  std::string Module(const std::string& pattern) const { return path_.Find(pattern); }
  // Whether it is known that its interpreter has no Python.h.
  bool LacksPythonHeaders() const;
  // The copy of the library `name` among NVIDIA's and AMD's wheels, or "".
  std::string WheelCopy(const std::string& name) const;
  // The same for a name with no number: "libcudart.so" finds "libcudart.so.13".
  std::string NumberedWheelCopy(const std::string& name) const;
  // A Python process that has imported nothing yet.
  Process NewProcess();
  // What a user imports: each outermost package among its files, and each module outside of those.
  const std::vector<std::string>& EntryModules(const Distribution& package);
  // These read each file, and follow each package's import, once.
  const TellingStrings& StringsOf(const std::string& library);
  ImportTrace& TraceOf(const Distribution& package);

  // Counts a module that no installer described, such as a build on PYTHONPATH, as a package.
  void AddBareModule(const std::string& name, const std::string& version,
                     const std::string& folder);

 private:
  void Choose();

  Session& session_;
  Search& search_;
  ImportPath path_;
  std::deque<Distribution> distributions_;
  std::map<std::string, Distribution*> chosen_;
  std::vector<CondaPackage> conda_;
  MarkerValues markers_;
  LibrarySearch libraries_;
  std::vector<std::string> wheel_folders_;
  std::optional<Process> started_;
  std::map<std::string, TellingStrings> strings_;
  std::map<const Distribution*, std::vector<std::string>> entry_modules_;
  std::map<const Distribution*, ImportTrace> traces_;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_PACKAGES_INSTALLATION_H_
