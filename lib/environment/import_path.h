// Where Python would import from, worked out without running it.

#ifndef ISAPROBE_LIB_ENVIRONMENT_IMPORT_PATH_H_
#define ISAPROBE_LIB_ENVIRONMENT_IMPORT_PATH_H_

#include <map>
#include <string>
#include <vector>

#include "lib/model/finding.h"
#include "lib/system/python.h"
#include "lib/system/search.h"

namespace isaprobe::internal {

struct ImportPath {
  // As sys.path, less the standard library and the working directory.
  std::vector<std::string> folders;
  // The modules that editable installs map to a folder of their own, by name.
  std::map<std::string, std::string> mapped;
  std::vector<Finding> unknowns;  // What could not be read.

  // The first match of `pattern`, such as "torch/__init__.py", or "".
  std::string Find(const std::string& pattern) const;
};

// Adds to the interpreter's own folders what their .pth files name.
ImportPath ReadImportPath(const PythonEnvironment& python, Search& search);

// The finding for a file or folder that cannot be read.
Finding Unreadable(const absl::Status& why);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_ENVIRONMENT_IMPORT_PATH_H_
