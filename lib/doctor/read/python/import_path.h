// Where Python would import from, worked out without running it.

#ifndef ISAPROBE_LIB_DOCTOR_READ_PYTHON_IMPORT_PATH_H_
#define ISAPROBE_LIB_DOCTOR_READ_PYTHON_IMPORT_PATH_H_

#include <map>
#include <string>
#include <vector>

#include "lib/core/system/python.h"
#include "lib/core/system/search.h"

namespace isaprobe::internal {

// Where an import leads.
struct ModuleFile {
  std::string path;                  // Empty for a namespace package, and if nothing is there.
  std::vector<std::string> folders;  // For a package, those that hold its modules.
};

struct ImportPath {
  // As sys.path, less the standard library and the working directory.
  std::vector<std::string> folders;
  // The modules that editable installs map to a folder of their own, by name.
  std::map<std::string, std::string> mapped;
  std::vector<std::string> unread;  // An error for each place that could not be read.
  std::string extension_tag;  // "cpython-311-x86_64-linux-gnu", or "" if the Python is not known.

  // The first match of `pattern`, such as "torch/__init__.py", or "".
  std::string Find(const std::string& pattern) const;

  // A top-level module, and one of a package that has these folders.
  ModuleFile FindModule(const std::string& name) const;
  ModuleFile FindModuleIn(const std::vector<std::string>& places, const std::string& name) const;
};

// Adds to the interpreter's own folders what their .pth files name.
ImportPath ReadImportPath(const PythonEnvironment& python, Search& search);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_PYTHON_IMPORT_PATH_H_
