// Words a failure to load, and works out its fix.

#ifndef ISAPROBE_LIB_VERDICTS_LOAD_FINDINGS_H_
#define ISAPROBE_LIB_VERDICTS_LOAD_FINDINGS_H_

#include <optional>
#include <string>

#include "isaprobe/version.h"
#include "lib/environment/environment.h"
#include "lib/environment/loader.h"
#include "lib/model/finding.h"

namespace isaprobe::internal {

// Who tried to load it.
struct Importer {
  std::string label;
  const Package* package;            // May be null.
  std::optional<Version> cuda = {};  // The CUDA major that it is known to be for.
  const Package* host = nullptr;     // The framework that it extends.
  std::optional<Version> host_cuda = {};
  std::string host_library = {};  // The largest of that framework's.
  bool is_python = true;
};

// Its code is kNotExamined if the failure is not certain.
Finding ExplainFailure(Environment& environment, const Importer& importer,
                       const LoadFailure& failure);

// The note for a process in which LD_LIBRARY_PATH replaced libraries, to no harm that can be seen.
std::optional<Finding> ReplacedLibrariesNote(const Environment& environment,
                                             const std::string& label, const Process& process);

// cuDNN opens its parts by name when they are first used. Tells if one comes from another build.
std::optional<Finding> MixedCudnn(const Environment& environment, const std::string& label,
                                  const Process& process);

Finding NotInstalledWhole(const std::string& name, const std::string& version,
                          const std::string& what);

// For a missing library that is no part of CUDA, ROCm or a Python package.
Remedy SystemLibraryRemedy(const std::string& library);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_VERDICTS_LOAD_FINDINGS_H_
