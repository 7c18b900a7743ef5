#include "lib/doctor/read/machines/programs.h"

#include <algorithm>
#include <cstddef>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "lib/core/elf/elf_library.h"
#include "lib/core/elf/library_search.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/system/files.h"
#include "lib/doctor/read/machines/read_environment.h"
#include "lib/doctor/read/packages/files.h"
#include "lib/doctor/read/packages/import_order.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/packages/libraries.h"
#include "lib/doctor/read/python/distributions.h"
#include "lib/doctor/read/records/alternatives.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {
namespace {

class ProgramFinder {
 public:
  ProgramFinder(Installation& installation, const std::vector<std::string>& binaries,
                const Environment& environment)
      : installation_(installation) {
    std::set<FileId> known;
    for (const Package& package : environment.packages) {
      for (const Library& library : package.libraries) known.insert(Stat(library.path).id);
    }
    std::vector<std::string> callers;
    for (const std::string& path : binaries) {
      const auto file = ElfLibrary::Open(path);
      if (!file.ok() || IsVendorLibrary(BaseName(path)) || IsDriverLibrary(BaseName(path))) {
        continue;
      }
      const ElfLibrary& elf = **file;
      // An extension of Python's or of torch's loads only after those.
      if (IsPythonModule(path, elf) || !known.insert(Stat(path).id).second) continue;
      sonames_[path] = elf.soname.empty() ? BaseName(path) : elf.soname;
      for (const std::string& name : elf.needed) users_.emplace(name, path);
      if (elf.has_kernels) {
        holders_[AlternativesKey(path)].push_back(path);
      } else if (absl::c_any_of(elf.needed, IsVendorLibrary)) {
        callers.push_back(path);
      }
    }
    // A library that only calls a GPU's counts once a program links it. Else it may be a spare
    // plugin.
    for (const std::string& path : callers) {
      if (!ProgramsThatLink({path}).empty()) holders_[AlternativesKey(path)].push_back(path);
    }
  }

  std::map<std::string, Subject> Subjects(const std::vector<std::string>& started) {
    std::map<std::string, Subject> subjects;
    for (const auto& [key, holders] : holders_) {
      std::vector<std::string> programs = ProgramsThatLink(holders);
      // The rest may be tests and examples.
      const auto is_idle = [&](const std::string& path) { return !Contains(started, path); };
      if (!absl::c_all_of(programs, is_idle)) {
        programs.erase(std::remove_if(programs.begin(), programs.end(), is_idle), programs.end());
      }
      const std::string& main = programs.size() == 1 ? programs[0] : holders[0];
      const std::string name = subjects.count(BaseName(main)) > 0 &&
                                       subjects[BaseName(main)].package->folder != DirName(main)
                                   ? main
                                   : BaseName(main);
      Subject& subject = subjects[name];
      if (subject.package == nullptr) {
        subject.package =
            &packages_.emplace_back(Distribution{{name, "in " + DirName(main), DirName(main)}});
      }
      for (const std::string& path : programs) {
        AddOnce(subject.libraries, path);
        AddOnce(subject.suspects, path);
      }
      for (const std::string& path : holders) {
        if (programs.empty()) AddWhatItsHostLoads(path, subject.libraries);
        AddOnce(subject.libraries, path);
      }
      if (programs.empty() && holders.size() == 1) subject.suspects = holders;
    }
    return subjects;
  }

 private:
  std::vector<std::string> ProgramsThatLink(std::vector<std::string> files) const {
    std::vector<std::string> programs;
    std::set<std::string> seen(files.begin(), files.end());
    for (std::size_t next = 0; next < files.size(); ++next) {
      if (!IsLibraryName(files[next])) programs.push_back(files[next]);
      for (auto [user, end] = users_.equal_range(sonames_.at(files[next])); user != end; ++user) {
        if (seen.insert(user->second).second) files.push_back(user->second);
      }
    }
    return programs;
  }

  // A back end that nothing links is opened by a program which has loaded the libraries around it.
  void AddWhatItsHostLoads(const std::string& plugin, std::vector<std::string>& libraries) const {
    const auto& elf = installation_.libraries().Read(plugin);
    for (const std::string& name : elf.ok() ? (*elf)->needed : std::vector<std::string>()) {
      const std::string path = FirstFileIn({DirName(plugin), DirName(DirName(plugin))}, name);
      if (!path.empty() && !IsVendorLibrary(name) && installation_.libraries().Read(path).ok() &&
          installation_.NewProcess().Find(name, plugin).empty()) {
        AddOnce(libraries, path);
      }
    }
  }

  Installation& installation_;
  std::map<std::string, std::string> sonames_;     // By path.
  std::multimap<std::string, std::string> users_;  // By the name that they link.
  std::map<std::string, std::vector<std::string>>
      holders_;  // Builds for several releases go together.
  std::deque<Distribution> packages_;
};

}  // namespace

std::vector<Package> ReadPrograms(Installation& installation,
                                  const std::vector<std::string>& binaries,
                                  const std::vector<std::string>& started,
                                  const Environment& environment) {
  ProgramFinder finder(installation, binaries, environment);
  std::map<std::string, Subject> subjects = finder.Subjects(started);
  ReadLibraries(installation, subjects, {});
  return EnvironmentOf(installation, subjects, {}).packages;
}

}  // namespace isaprobe::internal
