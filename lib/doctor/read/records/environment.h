// The software of a machine: its GPU packages, and what they would find around them.

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_ENVIRONMENT_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_ENVIRONMENT_H_

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "lib/core/model/gpu.h"
#include "lib/doctor/read/records/container_facts.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/requirement.h"
#include "lib/doctor/read/records/source_build.h"

namespace isaprobe::internal {

// One of conda's GPU packages, whether or not Python sees it.
struct CondaPackage {
  std::string name = {};
  std::string version = {};
  std::string build = {};
  std::vector<std::string> depends = {};  // "libtorch 2.6.0 cuda126_*"
};

struct Environment {
  // Older snapshots tell less.
  enum class Known { kNothing, kFrameworks, kConclusions, kFacts };
  Known known = Known::kNothing;
  // Those that hold or need GPU code, or that are damaged and so might. They are sorted by name.
  std::vector<Package> packages = {};
  // The versions of the other packages that those require.
  std::map<std::string, std::string> others = {};
  std::vector<Framework> frameworks = {};
  // JAX's packages, with only their tags and what they require of each other. Even the first
  // release's snapshots have these.
  std::vector<Package> jax_wheels = {};
  std::vector<CondaPackage> conda = {};
  std::vector<SourceBuild> builds = {};  // One for each package that compiles while it runs.
  MarkerValues markers = {};
  // Of the variables that can turn a GPU or a compiler off, those that are set.
  std::map<std::string, std::string> variables = {};
  std::vector<std::string> unread = {};  // An error for each place that could not be read.
  Concluded concluded = {};
  std::string lock = {};  // The lock file that lists these packages, if they are not installed.
  std::optional<Version> oldest_python = {};  // That the lock takes, if it says.
  std::optional<ContainerFacts> image = {};   // The one that they are in.

  const Package* Find(absl::string_view name) const;
  // Of a package or one of `others`. Null if it is not installed.
  const std::string* VersionOf(const std::string& name) const;
  std::optional<std::string> Variable(const std::string& name) const;
  // The one that the package is part of, if possible for this vendor; or null.
  const Framework* FrameworkOf(const std::string& package, Vendor vendor) const;
};

bool IsPartOf(const std::string& package, const Framework& framework);

// As in Environment::jax_wheels.
Package JaxWheelOf(const Package& package);

// Finds an installed package by name, or gives null.
using PackageFinder = absl::FunctionRef<const Package*(const std::string&)>;

// The requirements that come with the extras which `asked` names of another package.
std::vector<Requirement> RequirementsOfExtras(const Requirement& asked, const MarkerValues& markers,
                                              PackageFinder find);

// The names that `package` requires, with what those require that only bundle others, as
// cuda-toolkit does. With `any_extra`, also those that one of its extras would bring.
std::set<std::string> RequiredBy(const Package& package, bool any_extra,
                                 const MarkerValues& markers, PackageFinder find);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_ENVIRONMENT_H_
