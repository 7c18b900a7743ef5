// The GPU libraries that a framework opens by name while it runs, which no ELF file tells of.

#ifndef ISAPROBE_LIB_DOCTOR_READ_FRAMEWORKS_LIBRARIES_H_
#define ISAPROBE_LIB_DOCTOR_READ_FRAMEWORKS_LIBRARIES_H_

#include <string>
#include <vector>

#include "lib/doctor/read/loader/process.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/loading.h"

namespace isaprobe::internal {

class LibraryLoad {
 public:
  LibraryLoad(Installation& installation, Framework& framework);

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

  // Notes what is still missing.
  void Finish();

 private:
  void Report(LoadFailure failure);

  Installation& installation_;
  Framework& framework_;
  Process process_;
  std::vector<std::string> missing_;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_FRAMEWORKS_LIBRARIES_H_
