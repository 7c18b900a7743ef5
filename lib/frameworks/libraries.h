// The GPU libraries that a framework opens by name while it runs, which no ELF file tells of.

#ifndef ISAPROBE_LIB_FRAMEWORKS_LIBRARIES_H_
#define ISAPROBE_LIB_FRAMEWORKS_LIBRARIES_H_

#include <map>
#include <string>
#include <vector>

#include "lib/environment/environment.h"
#include "lib/environment/loader.h"
#include "lib/model/finding.h"
#include "lib/model/framework.h"

namespace isaprobe::internal {

class LibraryLoad {
 public:
  LibraryLoad(Environment& environment, Framework& framework);

  // Loads the file at `path`, and what it needs.
  void Open(const std::string& path);
  // The same for a dlopen() of `name` by the file `from`.
  void OpenByName(const std::string& name, const std::string& from);
  // The same for one that it can do without. Returns its path, or "".
  std::string OpenIfThere(const std::string& name, const std::string& from);

  // As cuda-pathfinder looks: pip, conda, the loader, then CUDA_PATH or CUDA_HOME. "" if there is
  // none.
  std::string FindAsPathfinder(const std::string& name) const;
  void NoteMissing(const std::string& name);

  // Gives the framework its findings.
  void Finish();

 private:
  void Report(const LoadFailure& failure);

  Environment& environment_;
  Framework& framework_;
  Process process_;
  std::vector<std::string> missing_;
};

// Each of NVIDIA's pip packages that an extra of `package` requires, and that is installed in
// another version. They are by name.
std::map<std::string, Finding> UnmetNvidiaPins(const Environment& environment,
                                               const Package& package);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_FRAMEWORKS_LIBRARIES_H_
