// Follows an `import` through a package's own Python files, without running them.

#ifndef ISAPROBE_LIB_DOCTOR_READ_PYTHON_IMPORT_TRACE_H_
#define ISAPROBE_LIB_DOCTOR_READ_PYTHON_IMPORT_TRACE_H_

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "lib/core/elf/elf_library.h"
#include "lib/doctor/read/python/import_path.h"
#include "lib/doctor/read/python/source.h"

namespace isaprobe::internal {

// A call that loads a library.
struct HandLoad {
  const PythonSource* source;  // The file that it is in.
  std::string function;        // As in "ctypes.CDLL", or "libcudf.load_library".
  // For a call of one of the package's own functions that load libraries, the words that it is
  // given.
  std::set<std::string> given;
  std::string argument;  // If that is a plain string.
};

struct ImportStep {
  Statement::Runs runs;
  // Exactly one is set.
  std::string extension = {};  // The path of a compiled module.
  std::optional<HandLoad> load = {};
};

class ImportTrace {
 public:
  // `roots` are the top-level modules whose files are followed.
  ImportTrace(const ImportPath& path, std::set<std::string> roots)
      : path_(path), roots_(std::move(roots)) {}

  // Adds the steps of `import module`, less those that earlier imports have taken.
  void Import(const std::string& module, Statement::Runs runs);

  // Adds those of calling each function of an imported module, if its strings have `word`.
  void CallLoaders(const std::string& module, const std::string& word);

  const std::vector<ImportStep>& steps() const { return steps_; }
  // The other packages' modules that are imported, each also with its top-level one.
  const std::map<std::string, Statement::Runs>& foreign() const { return foreign_; }
  // Whether some code of this top-level module of another package has been followed too.
  bool HasFollowed(const std::string& root) const {
    return roots_.count(root) == 0 && modules_.count(root) > 0;
  }
  // How surely one of the package's own modules is imported, whether or not it has a file.
  std::optional<Statement::Runs> RunsOf(const std::string& module) const;
  // Those that are imported whatever happens, and are not there.
  std::vector<std::string> LostModules() const;

  // Whether a file that has been followed has this text.
  bool Mentions(const std::string& text) const;

  // A function that loads libraries, in a file that speaks of `word`; or "".
  std::string LoaderFunctionFor(const std::string& word) const;

 private:
  const ModuleFile& Enter(const std::string& name, Statement::Runs runs);
  void Run(const std::vector<Statement>& statements, const PythonSource& source,
           const std::string& package, Statement::Runs runs);
  void RunImport(const Statement& statement, const std::string& package, Statement::Runs runs);
  void FollowForeignLoader(const std::string& function, Statement::Runs runs);

  struct Module {
    ModuleFile file;
    std::optional<Statement::Runs> entered;
    PythonSource source;
  };
  struct Function {
    const PythonSource* source;
    std::string package;
    std::optional<Statement::Runs> entered;
  };

  const ImportPath& path_;
  const std::set<std::string> roots_;
  std::map<std::string, Module> modules_;
  std::multimap<std::string, Function> functions_;  // Those of the files that load libraries.
  std::vector<ImportStep> steps_;
  std::map<std::string, Statement::Runs> foreign_;
  std::set<std::string> followed_;        // Those of them whose loader is called.
  std::set<std::string> surely_modules_;  // A name after `from a import` may also be an attribute.
  int depth_ = 0;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_PYTHON_IMPORT_TRACE_H_
