// What glibc's loader would do in a Python process, worked out without loading anything.

#ifndef ISAPROBE_LIB_ENVIRONMENT_LOADER_H_
#define ISAPROBE_LIB_ENVIRONMENT_LOADER_H_

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lib/elf/elf_library.h"
#include "lib/elf/library_search.h"

namespace isaprobe::internal {

struct LoadedLibrary {
  std::string path;
  const ElfLibrary* elf;
  OwnFolders folders;
};

// Why a dlopen() fails.
struct LoadFailure {
  enum class Kind { kMissing, kDamaged, kUnreadable, kVersion, kSymbol };
  Kind kind;
  // The libraries that are missing; else the one error, version or symbol.
  std::vector<std::string> what;
  std::string by;  // The file that needs it.
  // The file that should have had the version or the symbol, if one can be told.
  std::string provider = {};
  // The copy of that file which has it, but which LD_LIBRARY_PATH or an earlier load hides.
  std::string hidden = {};
};

// The libraries of one process. A copy goes on from the same state.
class Process {
 public:
  // It starts with what LD_PRELOAD names, and what the interpreter links. That may be "".
  Process(LibrarySearch& search, const std::string& interpreter, const std::string& machine);

  const std::string& machine() const { return machine_; }
  // `preloader` gives the path from which Python code loads a library by hand, or "". Some code
  // does so beforehand, and other code only after the loader has failed.
  enum class Preloads { kBeforehand, kOnFailure };
  void SetPreloader(std::function<std::string(const std::string&)> preloader,
                    Preloads when = Preloads::kOnFailure) {
    preloader_ = std::move(preloader);
    preloads_ = when;
  }
  // Libraries that a plugin may take symbols from without linking them.
  void SetHosts(std::vector<const ElfLibrary*> hosts) { hosts_ = std::move(hosts); }

  // As dlopen() with RTLD_NOW, which Python uses. A failure leaves the process as it was.
  std::optional<LoadFailure> Open(const std::string& path);
  // What dlopen(name) would open for the file `from`, which may be "". The result may be "" too.
  std::string Find(const std::string& name, const std::string& from = "") const;
  // Takes in what another process has loaded, where this one has nothing of that name.
  void Merge(const Process& other);

  // By each name that they are known by.
  const std::map<std::string, std::shared_ptr<const LoadedLibrary>>& loaded() const {
    return loaded_;
  }
  // The file at `path`, which must be loaded, and all that it needs.
  std::vector<const LoadedLibrary*> Closure(const std::string& path) const;
  // The libraries that LD_LIBRARY_PATH put in the place of a file's own.
  const std::vector<std::string>& replaced() const { return replaced_; }

 private:
  std::optional<LoadFailure> Map(const std::string& path, const std::string& by,
                                 std::vector<const LoadedLibrary*>& fresh);
  std::optional<LoadFailure> Bind(const LoadedLibrary& library,
                                  const std::vector<const LoadedLibrary*>& scope) const;
  void FindCulprit(const LoadedLibrary& library, const Import& symbol, LoadFailure& failure) const;
  std::string OwnChoice(const std::string& name, const LoadedLibrary& by) const;

  LibrarySearch* search_;
  std::string machine_;
  std::vector<std::string> interpreter_rpath_;
  std::vector<const ElfLibrary*> global_;
  std::vector<const ElfLibrary*> hosts_;
  std::function<std::string(const std::string&)> preloader_;
  Preloads preloads_ = Preloads::kOnFailure;
  std::map<std::string, std::shared_ptr<const LoadedLibrary>> loaded_;
  std::vector<std::string> replaced_;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_ENVIRONMENT_LOADER_H_
