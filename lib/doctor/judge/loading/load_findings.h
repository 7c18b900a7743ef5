// Words a failure to load, and works out its fix.

#ifndef ISAPROBE_LIB_DOCTOR_JUDGE_LOADING_LOAD_FINDINGS_H_
#define ISAPROBE_LIB_DOCTOR_JUDGE_LOADING_LOAD_FINDINGS_H_

#include <optional>
#include <string>

#include "isaprobe/version.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/remedy.h"
#include "lib/doctor/read/records/loading.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"

namespace isaprobe::internal {

// Who tried to load it.
struct Importer {
  std::string label;
  const Package* package;            // May be null.
  std::optional<Version> cuda = {};  // The CUDA major that it is known to be for.
  const Package* host = nullptr;     // The framework that it extends.

  bool IsPython() const { return package == nullptr || !package->installer.empty(); }
  std::optional<Version> HostCuda() const { return host != nullptr ? host->cuda : std::nullopt; }
};

// Its code is kNotExamined if the failure is not certain.
Finding ExplainFailure(const Machine& machine, const Importer& importer,
                       const LoadFailure& failure);

// For a missing library that is no part of CUDA, ROCm or a Python package.
Remedy SystemLibraryRemedy(const std::string& library);

// For a library of which the system has another release.
inline constexpr char kOtherReleaseRemedy[] =
    "Use a build that is made for this system, or put the release that it needs on LD_LIBRARY_PATH";

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_JUDGE_LOADING_LOAD_FINDINGS_H_
