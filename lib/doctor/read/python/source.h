// What a Python file does when it is imported, as far as can be seen without running it: the
// modules that it imports, and the libraries that it loads by hand.

#ifndef ISAPROBE_LIB_DOCTOR_READ_PYTHON_SOURCE_H_
#define ISAPROBE_LIB_DOCTOR_READ_PYTHON_SOURCE_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace isaprobe::internal {

struct Statement {
  enum class Kind { kImport, kCall };
  // From the least sure: in an `except`; under another condition or a `try`; whatever happens.
  enum class Runs { kOnError, kMaybe, kAlways };
  Kind kind;
  Runs runs;
  // The module, with its leading dots; or the function, as in "ctypes.CDLL".
  std::string name;
  // The names that are imported from it; or the first argument, if that is a plain string.
  std::vector<std::string> more = {};
  std::set<std::string> words = {};  // For a call, those in the strings of its line.
};

struct PythonSource {
  std::vector<Statement> top_level;
  // The rest is filled in only if the file has a call that loads a library.
  std::map<std::string, std::vector<Statement>> functions;  // A class stands for its __init__.
  std::set<std::string> words;  // Those in its strings, each as from LibraryWord().
  bool loads_globally = false;  // It speaks of RTLD_GLOBAL.
  bool loads_lazily = false;
  bool builds_paths = false;   // So a library that it names need not be on the loader's path.
  bool lists_folders = false;  // So it need not name a library to load it.
};

PythonSource ScanPython(absl::string_view text);

// Whether a call of `function`, as in "ctypes.CDLL", loads a library.
bool IsLoaderCall(absl::string_view function);

// How code may speak of a library: "cudnn" for "libcudnn.so.9", and "k_cuda" for "libk_cuda124.so".
std::string LibraryWord(absl::string_view name);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_PYTHON_SOURCE_H_
