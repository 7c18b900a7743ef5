// What conda has installed, from its own records in conda-meta.

#ifndef ISAPROBE_LIB_DOCTOR_READ_PYTHON_CONDA_H_
#define ISAPROBE_LIB_DOCTOR_READ_PYTHON_CONDA_H_

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "isaprobe/version.h"
#include "lib/doctor/read/python/distributions.h"
#include "lib/doctor/read/records/environment.h"

namespace isaprobe::internal {

// Returns the GPU packages of the environment at `prefix`. A package with GPU code gets conda's
// list of its files, which has those outside site-packages too. One that Python does not know of is
// added.
std::vector<CondaPackage> ReadCondaRecords(const std::string& prefix,
                                           std::deque<Distribution>& distributions);

// The CUDA major that the environment is solved for, if any.
std::optional<Version> CudaOfConda(const std::vector<CondaPackage>& packages);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_PYTHON_CONDA_H_
