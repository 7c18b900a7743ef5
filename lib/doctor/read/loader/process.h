// What glibc's loader would do in a Python process, worked out without loading anything.

#ifndef ISAPROBE_LIB_DOCTOR_READ_LOADER_PROCESS_H_
#define ISAPROBE_LIB_DOCTOR_READ_LOADER_PROCESS_H_

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/core/elf/elf_library.h"
#include "lib/core/elf/library_search.h"
#include "lib/doctor/read/records/loading.h"

namespace isaprobe::internal {

struct LoadedLibrary {
  std::string path;
  const ElfLibrary* elf;
  OwnFolders folders;
  bool replaces_own_copy = false;  // LD_LIBRARY_PATH put it in the place of its user's own.
};

// What the code around a dlopen() does for it.
struct LoaderHelp {
  // These give the path from which a library is loaded by hand, or "". Some code does so
  // beforehand, and other code only after the loader has failed.
  std::function<std::string(const std::string&)> beforehand = {};
  std::function<std::string(const std::string&)> on_failure = {};
  // Libraries that a plugin may take symbols from without linking them.
  std::vector<const ElfLibrary*> hosts = {};
};

// The libraries of one process. A copy goes on from the same state.
class Process {
 public:
  // It starts with what LD_PRELOAD names, and what the interpreter links. That may be "".
  Process(LibrarySearch& search, const std::string& interpreter, const std::string& machine);

  const std::string& machine() const { return machine_; }

  // As dlopen() with RTLD_NOW, which Python uses. A failure leaves the process as it was.
  std::optional<LoadFailure> Open(const std::string& path, const LoaderHelp& help = {});
  // Adds RTLD_GLOBAL, for a file that is loaded.
  void MakeGlobal(const std::string& path);
  // What dlopen(name) would open for the file `from`, which may be "". The result may be "" too.
  std::string Find(const std::string& name, const std::string& from = "") const;
  // Takes in what another process has loaded, where this one has nothing of that name.
  void Merge(const Process& other);

  // RollBack() unloads all that was loaded after Mark().
  std::size_t Mark() const { return journal_.size(); }
  void RollBack(std::size_t mark);

  // By each name that they are known by.
  const std::map<std::string, std::shared_ptr<const LoadedLibrary>>& loaded() const {
    return loaded_;
  }
  // The file at `path`, which must be loaded, and all that it needs.
  std::vector<const LoadedLibrary*> Closure(const std::string& path) const;

 private:
  void Know(const std::string& name, const std::shared_ptr<const LoadedLibrary>& library);
  std::optional<LoadFailure> Map(const std::string& path, const LoaderHelp& help,
                                 std::vector<const LoadedLibrary*>& fresh);
  std::optional<LoadFailure> Bind(const LoadedLibrary& library,
                                  const std::vector<const LoadedLibrary*>& scope, bool uses_driver,
                                  const LoaderHelp& help) const;
  void FindCulprit(const LoadedLibrary& library, const Import& symbol, const LoaderHelp& help,
                   LoadFailure& failure) const;

  LibrarySearch* search_;
  std::string machine_;
  std::vector<std::string> interpreter_rpath_;
  std::vector<const ElfLibrary*> global_;
  std::map<std::string, std::shared_ptr<const LoadedLibrary>> loaded_;
  std::vector<std::string> journal_;  // The keys of `loaded_`, in the order in which they came.
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_LOADER_PROCESS_H_
