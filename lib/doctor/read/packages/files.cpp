#include "lib/doctor/read/packages/files.h"

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "lib/core/elf/elf_library.h"
#include "lib/core/elf/image_paths.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/elf.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/system/files.h"
#include "lib/doctor/read/binaries/read.h"
#include "lib/doctor/read/packages/bindings.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/python/distributions.h"
#include "lib/doctor/read/python/import_path.h"
#include "lib/doctor/read/python/import_trace.h"
#include "lib/doctor/read/python/source.h"
#include "lib/doctor/read/records/builders.h"
#include "lib/doctor/read/records/known_frameworks.h"
#include "lib/doctor/read/records/loading.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/requirement.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {
namespace {

using Kind = FileFault::Kind;
using Role = FileFault::Role;

// For a file that is named as a library, but that the loader would refuse.
bool IsShippedSo(const ListedFile& file) {
  const std::string start = ReadRange(file.path, 0, 256);
  // Its makers may have put a linker's script there, or a library for another system. What stands
  // for a file in Git LFS was never meant to be shipped.
  return IsLinkerScript(start) ||
         (Stat(file.path).size == file.size && !IsElf(start) && !IsGitLfsPointer(start) &&
          start.find_first_not_of('\0') != std::string::npos);
}

// Why the library cannot be used, if so.
std::optional<FileFault> FaultOfLibrary(const ListedFile& file, const absl::Status& status) {
  if (status.ok() || absl::IsUnimplemented(status)) return std::nullopt;  // That one is of 32 bits.
  if (absl::IsNotFound(status)) return FileFault{Kind::kMissing, file.path};
  if (!absl::IsDataLoss(status)) {
    return FileFault{Kind::kUnreadable, file.path, Role::kCompiled, Reach::kUnseen,
                     std::string(status.message())};
  }
  return IsShippedSo(file) ? std::nullopt : std::optional(FileFault{Kind::kDamaged, file.path});
}

// A library that is lost, half written or closed to us may have had GPU code.
bool MayHoldGpuCode(Installation& installation, const Distribution& package,
                    const ListedFile& file) {
  if (IsForDevelopers(file.path, package)) return false;
  if (!IsLibraryName(file.path)) return true;
  const auto library = ElfLibrary::Open(FollowLinks(file.path, installation.search()));
  if (!library.ok()) {
    // conda's recipes move files after their list is written.
    return (package.installer != "conda" || !package.conda_name.empty()) &&
           FaultOfLibrary(file, library.status()).has_value();
  }
  return (*library)->has_kernels || LinksGpuLibrary(**library) ||
         !NeededByName(installation, file.path, **library).empty();
}

void CountOtherFile(Installation& installation, const ListedFile& file, Distribution& package) {
  const FileInfo info = Stat(FollowLinks(file.path, installation.search()));
  const bool is_source = absl::EndsWith(file.path, ".py");
  // People edit sources, so only an empty one is taken for damaged. Some images keep just the .pyc.
  const bool is_emptied = is_source && info.Exists() && info.size == 0 && file.size > 0;
  if ((info.Exists() && !is_emptied) || (is_source && Stat(file.path + "c").is_file)) return;
  // NVIDIA's wheels share an empty __init__.py, which goes with the first that is uninstalled.
  // Python imports the folder without it.
  if (IsVendorWheel(package.name) && file.size == 0 && BaseName(file.path) == "__init__.py" &&
      Stat(DirName(file.path)).is_folder && info.error != EACCES) {
    return;
  }
  FileFault fault{is_emptied ? Kind::kDamaged : Kind::kMissing, file.path, Role::kOther};
  if (info.error == EACCES) {
    fault.kind = Kind::kUnreadable;
    fault.detail = std::string(FileError(file.path, info.error).message());
  }
  if (is_source) {
    const ImportTrace& trace = installation.TraceOf(package);
    const std::optional<Statement::Runs> runs = trace.RunsOf(ModuleOfFile(file.path, package));
    fault.reach = runs ? ReachOf(*runs) : Reach::kUnseen;
    if (runs || !IsForDevelopers(file.path, package)) fault.role = Role::kSource;
  }
  ++package.lost_count;
  NoteFileFault(std::move(fault), package);
}

// The packages that list each compiled file, with the size that they give it.
using Claims = std::multimap<std::string, std::pair<const Package*, std::int64_t>>;

void CountCompiledFile(Installation& installation, const ListedFile& file, const Claims& claims,
                       Subject& subject) {
  Distribution& package = *subject.package;
  const FileInfo info = Stat(FollowLinks(file.path, installation.search()));
  for (auto [claim, end] = claims.equal_range(file.path);
       claim != end && file.size >= 0 && info.size != file.size; ++claim) {
    const auto& [other, size] = claim->second;
    if (size != info.size) continue;
    NoteFileFault({Kind::kOverwritten, file.path, Role::kCompiled, Reach::kUnseen, other->name},
                  package);
  }
  std::optional<FileFault> fault;
  if (IsLibraryName(file.path)) {
    const absl::Status status = installation.libraries().Read(file.path).status();
    if (status.ok()) subject.libraries.push_back(file.path);
    fault = FaultOfLibrary(file, status);
  } else if (info.is_file) {
    subject.loose.push_back(file.path);
  } else {
    fault = {Kind::kMissing, file.path};
  }
  if (!fault) return;
  ++package.lost_count;
  NoteFileFault(*std::move(fault), package);
}

// With no list of its files, only its imports show what is lost, as in a source tree not yet built.
std::vector<std::string> LostModules(Installation& installation, const Distribution& package) {
  if (package.HasList() && !package.is_editable) return {};
  return installation.TraceOf(package).LostModules();
}

// A package that was built here has no list of its files. One that lacks a module, or a library
// that it links, may have lost just the file that had its kernels.
bool MayHaveLostGpuCode(Installation& installation, const Distribution& package) {
  if (!package.is_editable && !package.IsBuiltBySetupPy()) return false;
  const auto is_inner = [](const std::string& module) { return absl::StrContains(module, '.'); };
  const auto is_own = [&](const std::string& name) {
    return absl::c_any_of(package.compiled,
                          [&](const ListedFile& file) { return BaseName(file.path) == name; });
  };
  const auto lacks_library = [&](const ListedFile& file) {
    const std::optional<LoadFailure> failure = installation.NewProcess().Open(file.path, {});
    return failure && failure->kind == LoadFailure::Kind::kMissing && !is_own(failure->what[0]);
  };
  return absl::c_any_of(LostModules(installation, package), is_inner) ||
         absl::c_any_of(package.compiled, lacks_library);
}

void NoteOwnModules(Installation& installation, Distribution& package) {
  const ImportPath& path = installation.import_path();
  for (const std::string& module : LostModules(installation, package)) {
    // A wheel for any system may well be a list of requirements alone.
    const bool has_no_module = package.roots.count(module) > 0;
    if (has_no_module && FrameworkOfPackage(package.name) != nullptr) {
      continue;  // Its reader tells.
    }
    if (has_no_module && !package.is_editable &&
        (package.tags.empty() || absl::EndsWith(package.tags[0], "-any"))) {
      continue;
    }
    NoteFileFault({Kind::kMissing, "the module " + module, Role::kSource, Reach::kTried}, package);
  }
  for (const std::string& root : package.roots) {
    const std::string file = path.FindModule(root).path;
    const ModuleFile own = path.FindModuleIn({package.folder}, root);
    const bool is_there = !own.path.empty() || !own.folders.empty();
    const bool is_main = package.roots.size() == 1 || NormalPackageName(root) == package.name;
    if (is_main && is_there && !file.empty() && file != own.path && !package.is_editable &&
        !IsVendorWheel(package.name)) {
      package.hidden_by = file;
    }
  }
}

void NoteUnmetImports(Installation& installation, Distribution& package) {
  for (const Requirement& need : package.requirements) {
    const Distribution* other = installation.Find(need.name);
    if ((other != nullptr && need.Accepts(other->version)) || IsVendorWheel(need.name) ||
        !need.AppliesTo(installation.markers())) {
      continue;
    }
    for (const auto& [module, runs] : installation.TraceOf(package).foreign()) {
      const bool is_its = other != nullptr ? other->roots.count(module) > 0
                                           : NormalPackageName(module) == need.name;
      if (runs != Statement::Runs::kAlways || !is_its) continue;
      // A module may be there with no metadata.
      const ModuleFile found = installation.import_path().FindModule(module);
      if (other != nullptr || (found.path.empty() && found.folders.empty())) {
        AddOnce(package.imported_needs, need.name);
      }
      if (other != nullptr && !other->compiled.empty()) AddOnce(package.compiled_needs, need.name);
    }
  }
}

// Whether `module` has no file, in a package that shows no sign of making its modules up.
bool IsAbsent(const ImportPath& path, const std::string& module) {
  const std::vector<std::string> names = SplitOn(module, ".");
  ModuleFile parent = path.FindModule(names[0]);
  for (std::size_t i = 1; i < names.size() && !parent.folders.empty(); ++i) {
    ModuleFile next = path.FindModuleIn(parent.folders, names[i]);
    if (next.path.empty() && next.folders.empty()) {
      const std::string init = ReadFile(parent.path).value_or("");
      return !init.empty() && !absl::StrContains(init, names[i]) &&
             !absl::StrContains(init, "sys.modules[") && !absl::StrContains(init, "__path__");
    }
    parent = std::move(next);
  }
  return false;
}

// A release of a framework may have dropped a module that an older package still imports.
void NoteAbsentModules(Installation& installation, Distribution& package) {
  if (FrameworkOfPackage(package.name) != nullptr || IsVendorWheel(package.name)) return;
  for (const auto& [module, runs] : installation.TraceOf(package).foreign()) {
    if (runs == Statement::Runs::kAlways && IsKnownGpuPackage(module.substr(0, module.find('.'))) &&
        IsAbsent(installation.import_path(), module)) {
      package.absent_modules.push_back(module);
    }
  }
}

void AccountForFiles(Installation& installation, const Claims& claims, Subject& subject) {
  Distribution& package = *subject.package;
  if (!package.fault.ok()) {
    NoteFileFault({Kind::kUnreadable, package.metadata, Role::kCompiled, Reach::kUnseen,
                   std::string(package.fault.message())},
                  package);
  }
  for (const ListedFile& file : package.compiled) {
    if (IsForDevelopers(file.path, package)) continue;
    ++package.file_count;
    package.has_tagged_module |= absl::StrContains(BaseName(file.path), ".cpython-");
    CountCompiledFile(installation, file, claims, subject);
  }
  package.ForEachFile([&](const ListedFile& file) {
    if (IsCompiledName(file.path) && !IsForDevelopers(file.path, package)) return;
    ++package.file_count;
    CountOtherFile(installation, file, package);
  });
  NoteOwnModules(installation, package);
  NoteUnmetImports(installation, package);
  NoteAbsentModules(installation, package);
  installation.libraries().ReleasePages();
}

}  // namespace

Reach ReachOf(Statement::Runs runs) {
  return runs == Statement::Runs::kAlways ? Reach::kImported : Reach::kTried;
}

void NoteFileFault(FileFault fault, Package& package) {
  constexpr int kEnough = 8;
  int alike = 0;
  for (const FileFault& known : package.file_faults) {
    if (known.path == fault.path && known.kind == fault.kind) return;
    alike += static_cast<int>(known.kind == fault.kind && known.role == fault.role &&
                              known.reach == fault.reach);
  }
  if (alike < kEnough) package.file_faults.push_back(std::move(fault));
}

std::map<std::string, Subject> FindSubjects(Installation& installation,
                                            std::vector<std::string>& unread) {
  Claims claims;
  std::set<std::string> holders;
  for (const auto& [name, each] : installation.chosen()) {
    const Distribution& package = *each;
    for (const ListedFile& file : package.compiled) {
      claims.emplace(file.path, std::pair(&package, file.size));
    }
    if (name == "isaprobe") continue;  // It has the names of GPU libraries only as data.
    if (FrameworkOfPackage(name) != nullptr || IsVendorWheel(name) ||
        absl::c_any_of(
            package.compiled,
            [&](const ListedFile& file) { return MayHoldGpuCode(installation, package, file); }) ||
        MayHaveLostGpuCode(installation, package)) {
      holders.insert(name);
    }
  }
  std::map<std::string, Subject> subjects;
  for (const auto& [name, each] : installation.chosen()) {
    Distribution& package = *each;
    const bool needs_gpu_code = absl::c_any_of(package.requirements, [&](const Requirement& need) {
      return (holders.count(need.name) > 0 || IsKnownGpuPackage(need.name) ||
              IsVendorWheel(need.name)) &&
             (need.AppliesTo(installation.markers()) ||
              absl::StartsWith(package.name, "cuda-toolkit"));
    });
    const bool compiles = absl::c_any_of(
        kCompilingPackages, [&](const Builder& builder) { return package.name == builder.name; });
    if (holders.count(name) > 0 || needs_gpu_code || compiles) {
      Subject& subject = subjects[name] = {&package, FrameworkOfPackage(name) != nullptr};
      AccountForFiles(installation, claims, subject);
    } else if (absl::IsPermissionDenied(package.fault)) {
      unread.emplace_back(package.fault.message());
    }
  }
  return subjects;
}

}  // namespace isaprobe::internal
