#include "lib/doctor/read/machines/read_environment.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "lib/core/support/paths.h"
#include "lib/doctor/read/frameworks/reading.h"
#include "lib/doctor/read/packages/files.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/packages/libraries.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/image.h"
#include "lib/doctor/read/records/known_frameworks.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/requirement.h"
#include "lib/doctor/read/records/switches.h"
#include "lib/doctor/read/records/vendor_libraries.h"
#include "lib/doctor/read/toolchains/source_builds.h"

namespace isaprobe::internal {
namespace {

// A framework's own reader knows which library has the kernels for every GPU.
void Connect(Package& package, Framework& framework) {
  if (!package.hip.path.empty() && !package.rocm) package.rocm = framework.runtime;
  for (const Library& library : package.libraries) {
    if (BaseName(library.path) == BaseName(framework.kernel_file) && framework.kernels.empty()) {
      framework.kernels = UsualContainer(library.containers);
    }
  }
  framework.bindings.paths.insert(package.bindings.paths.begin(), package.bindings.paths.end());
}

}  // namespace

Environment EnvironmentOf(Installation& installation,
                          const std::map<std::string, Subject>& subjects,
                          std::vector<Framework> frameworks) {
  Environment environment{Environment::Known::kFacts};
  environment.frameworks = std::move(frameworks);
  environment.markers = installation.markers();
  environment.conda = installation.conda();
  const auto note_other = [&](const std::string& name) {
    const Package* other = subjects.count(name) == 0 ? installation.Find(name) : nullptr;
    if (other != nullptr) environment.others[name] = other->version;
  };
  for (const auto& [name, subject] : subjects) {
    Package& package =
        environment.packages.emplace_back(static_cast<const Package&>(*subject.package));
    // Most requirements are of extras that have nothing to do with a GPU.
    const auto is_idle = [&](const Requirement& need) {
      return !need.AppliesTo(environment.markers) && subjects.count(need.name) == 0 &&
             !IsVendorWheel(need.name);
    };
    std::vector<Requirement>& needs = package.requirements;
    needs.erase(std::remove_if(needs.begin(), needs.end(), is_idle), needs.end());
    for (const Requirement& need : needs) note_other(need.name);
    for (const FileFault& fault : package.file_faults) {
      if (fault.kind == FileFault::Kind::kOverwritten) note_other(fault.detail);
    }
    for (Framework& framework : environment.frameworks) {
      if (IsPartOf(name, framework)) Connect(package, framework);
    }
    if (FrameworkOfPackage(name) == FrameworkOfPackage("jax") &&
        !subject.package->metadata.empty()) {
      environment.jax_wheels.push_back(JaxWheelOf(package));
    }
  }
  for (const Framework& framework : environment.frameworks) {
    for (const Requirement& need : framework.demands) note_other(need.name);
  }
  return environment;
}

Environment ReadEnvironment(Installation& installation) {
  std::vector<Framework> frameworks;
  for (FrameworkReader* read :
       {ReadTriton, ReadJax, ReadTorch, ReadTensorflow, ReadNumba, ReadCupy, ReadJulia}) {
    read(installation, frameworks);
  }
  ChooseBitsandbytesBuild(installation, frameworks);
  std::vector<std::string> unread = installation.import_path().unread;
  std::map<std::string, Subject> subjects = FindSubjects(installation, unread);
  std::vector<std::string> opened;
  for (const Framework& framework : frameworks) {
    for (const auto& [name, path] : framework.bindings.paths) opened.push_back(path);
    const auto subject = subjects.find(framework.package);
    if (subject != subjects.end()) {
      subject->second.retries_with_wheels = framework.retries_with_wheels;
    }
  }
  ReadLibraries(installation, subjects, opened);
  Environment environment = EnvironmentOf(installation, subjects, std::move(frameworks));
  environment.unread = std::move(unread);
  environment.builds = ReadPackageBuilds(installation, installation.search(), environment);
  for (const absl::Status& change : installation.libraries().Changes()) {
    environment.unread.emplace_back(change.message());
  }
  NoteVariables(installation, environment);
  return environment;
}

void NoteVariables(Installation& installation, Environment& environment) {
  if (environment.packages.empty()) return;
  const auto note = [&](const char* name) {
    if (const std::optional<std::string> value = installation.search().Variable(name)) {
      environment.variables[name] = *value;
    }
  };
  absl::c_for_each(kJudgedVariables, note);
  for (const Switch& each : kSwitches) note(each.variable);
}

}  // namespace isaprobe::internal
