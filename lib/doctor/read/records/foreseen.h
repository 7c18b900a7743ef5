// The records that builds from the table would have, once they were installed.

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_FORESEEN_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_FORESEEN_H_

#include <functional>
#include <string>
#include <vector>

#include "lib/doctor/read/records/catalog.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/image.h"
#include "lib/doctor/read/records/loading.h"
#include "lib/doctor/read/records/package.h"

namespace isaprobe::internal {

// What a package would find outside the environment.
struct Outside {
  // Whether the system has the library. If so, it is noted in the bindings.
  std::function<bool(const std::string& library, Bindings& bindings)> has;
  bool wheels_are_on_path = false;  // LD_LIBRARY_PATH leads to NVIDIA's wheels.
};

// `environment` with `entries` in place of its packages of the same names, and without `removed`.
Environment Foresee(Environment environment, const std::vector<const CatalogEntry*>& entries,
                    const std::vector<std::string>& removed, const Catalog& catalog,
                    const Outside& outside);

// The targets that most of the kernels are built for.
Container MainKernels(const std::vector<Library>& libraries);

// Whether a package only serves others: it is a vendor's wheel, or a list of those.
bool IsSupport(const std::string& package);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_FORESEEN_H_
