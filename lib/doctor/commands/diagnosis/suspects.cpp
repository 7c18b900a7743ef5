#include "lib/doctor/commands/diagnosis/suspects.h"

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "lib/core/elf/elf_library.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/system/explicit_choice.h"
#include "lib/core/system/files.h"
#include "lib/doctor/commands/common/describe.h"
#include "lib/doctor/commands/diagnosis/clues.h"
#include "lib/doctor/commands/diagnosis/faults.h"
#include "lib/doctor/read/machines/read_environment.h"
#include "lib/doctor/read/packages/files.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/packages/libraries.h"
#include "lib/doctor/read/python/distributions.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/machine.h"

namespace isaprobe::internal {

namespace {

bool IsPointedAt(const ElfLibrary& library, const Clues& clues) {
  if (absl::c_any_of(clues.missing,
                     [&](const std::string& name) { return Contains(library.needed, name); })) {
    return true;
  }
  return !clues.symbols.empty() && absl::c_any_of(library.Imports(), [&](const Import& symbol) {
    return Contains(clues.symbols, std::string(symbol.name)) ||
           Contains(clues.symbols, std::string(symbol.version));
  });
}

// A program, with the GPU back ends that it may open from beside itself, as llama.cpp and ollama
// do.
std::vector<std::string> FilesOfProgram(Installation& installation, const std::string& path) {
  std::vector<std::string> files = {path};
  const std::string folder = DirName(path);
  const std::string own = JoinPath(DirName(folder), "lib/" + BaseName(path));
  const bool is_program = !absl::StrContains(BaseName(path), ".so");
  for (const auto& [base, pattern] :
       {std::pair(folder, "lib*.so*"), {own, "lib*.so*"}, {own, "*/lib*.so*"}}) {
    for (const std::string& file : is_program ? Glob(base, pattern) : std::vector<std::string>()) {
      const auto& library = installation.libraries().Read(file);
      if (library.ok() && (*library)->has_kernels) files.push_back(file);
    }
  }
  return files;
}

}  // namespace

std::vector<Fault> FaultsOfSuspects(Installation& installation, const Clues& clues,
                                    Machine machine) {
  std::vector<std::string> unread;
  std::map<std::string, Subject> subjects = FindSubjects(installation, unread);
  std::map<FileId, std::pair<Subject*, std::string>> owners;
  for (auto& [name, subject] : subjects) {
    for (const std::string& path : subject.libraries) {
      owners.emplace(Stat(path).id, std::pair(&subject, path));
      if (IsPointedAt(**installation.libraries().Read(path), clues)) {
        subject.suspects.push_back(path);
      }
    }
    installation.libraries().ReleasePages();
  }
  std::deque<Distribution> programs;
  for (const std::string& name : clues.files) {
    const std::string path = RealPath(LocateProgram(name, installation.search()));
    if (!installation.libraries().Read(path).ok()) continue;
    if (const auto owner = owners.find(Stat(path).id); owner != owners.end()) {
      AddOnce(owner->second.first->suspects, owner->second.second);
    } else if (subjects.count(BaseName(path)) == 0) {
      Subject& subject = subjects[BaseName(path)];
      subject.package = &programs.emplace_back(
          Distribution{{BaseName(path), "in " + DirName(path), DirName(path)}});
      subject.libraries = FilesOfProgram(installation, path);
      subject.suspects = {path};
    }
  }
  ReadSuspects(installation, subjects);
  machine.environment = std::make_shared<Environment>(EnvironmentOf(installation, subjects, {}));
  std::vector<Fault> faults;
  for (Fault& fault : FaultsOf(JudgeMachine(std::move(machine)))) {
    const auto subject = subjects.find(fault.package);
    if (subject == subjects.end() || subject->second.suspects.empty()) continue;
    fault.is_suspect = true;
    faults.push_back(std::move(fault));
  }
  return faults;
}

}  // namespace isaprobe::internal
