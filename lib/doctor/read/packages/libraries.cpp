#include "lib/doctor/read/packages/libraries.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "isaprobe/version.h"
#include "lib/core/amd/probe/hip_library.h"
#include "lib/core/elf/elf_library.h"
#include "lib/core/elf/image_paths.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/files.h"
#include "lib/core/system/image_scope.h"
#include "lib/core/system/search.h"
#include "lib/doctor/read/binaries/strings.h"
#include "lib/doctor/read/binaries/usual.h"
#include "lib/doctor/read/loader/process.h"
#include "lib/doctor/read/packages/bindings.h"
#include "lib/doctor/read/packages/files.h"
#include "lib/doctor/read/packages/import_order.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/packages/tools.h"
#include "lib/doctor/read/python/distributions.h"
#include "lib/doctor/read/python/import_trace.h"
#include "lib/doctor/read/records/alternatives.h"
#include "lib/doctor/read/records/image.h"
#include "lib/doctor/read/records/loading.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {
namespace {

class LibraryReader {
 public:
  LibraryReader(Installation& installation, std::map<std::string, Subject>& subjects)
      : installation_(installation), subjects_(subjects) {
    for (auto& [name, subject] : subjects) {
      for (const std::string& path : subject.libraries) {
        owners_.emplace(BaseName(path), std::pair(&subject, path));
        owner_of_file_.emplace(Stat(path).id, &subject);
      }
    }
  }

  // Null if it has no library that can be tried.
  const ImportedPackage* Read(Subject& subject) {
    const auto [entry, is_new] = imported_.try_emplace(&subject);
    if (is_new && !IsVendorWheel(subject.package->name)) {
      const std::vector<Subject*> hosts = HostsOf(subject);
      for (const Subject* host : hosts) subject.package->hosts.push_back(host->package->name);
      if (!subject.libraries.empty()) entry->second = Import(subject, hosts);
      ReadLooseFiles(subject);
      installation_.libraries().ReleasePages();
    }
    return entry->second ? &*entry->second : nullptr;
  }

  // A vendor's wheel loads as part of its users, so only its largest library with kernels is read.
  void ReadVendorWheel(Subject& wheel) {
    wheel.package->cuda = CudaOfWheel(wheel.package->name);
    const std::string* largest = nullptr;
    for (const std::string& path : wheel.libraries) {
      if (ElfOf(path).has_kernels &&
          (largest == nullptr || ElfOf(path).size > ElfOf(*largest).size)) {
        largest = &path;
      }
    }
    if (largest == nullptr) return;
    Library& library = wheel.package->libraries.emplace_back(
        Describe(*largest, *wheel.package, kEnoughContainers));
    // cuFFT shows one old target, and keeps its real kernels among its data.
    library.has_unread_code |= UsualContainer(library.containers).size() < 2;
  }

  const Subject* OwnerOf(const std::string& path) const {
    const auto found = owner_of_file_.find(Stat(path).id);
    return found != owner_of_file_.end() ? found->second : nullptr;
  }

 private:
  const ElfLibrary& ElfOf(const std::string& path) {
    return **installation_.libraries().Read(path);
  }

  static void NoteUnreadKernels(const std::string& path, const absl::Status& why,
                                Package& package) {
    const bool is_closed = absl::IsUnavailable(why) || absl::IsPermissionDenied(why);
    NoteFileFault({is_closed ? FileFault::Kind::kUnreadable : FileFault::Kind::kDamaged, path,
                   FileFault::Role::kCompiled, Reach::kUnseen, std::string(why.message())},
                  package);
  }

  Library Describe(const std::string& path, Package& package, std::size_t limit = SIZE_MAX) {
    const ElfLibrary& elf = ElfOf(path);
    Library library{path};
    library.is_module = IsPythonModule(path, elf);
    library.has_kernels = elf.has_kernels;
    if (!elf.has_kernels) return library;
    absl::StatusOr<Containers> containers =
        SampleContainers(FollowLinks(path, installation_.search()), limit);
    if (!containers.ok()) NoteUnreadKernels(path, containers.status(), package);
    library.containers = std::move(containers).value_or(Containers());
    library.has_unread_code =
        library.containers.empty() && absl::c_any_of(elf.needed, IsAmdLibrary);
    return library;
  }

  // They are the package's kernels only if its libraries have none. One of each kind is kept.
  void ReadLooseFiles(Subject& subject) {
    Package& package = *subject.package;
    if (subject.is_framework ||
        absl::c_any_of(package.libraries, [](const Library& each) { return each.has_kernels; })) {
      return;
    }
    std::set<Containers> seen;
    for (const std::string& path : subject.loose) {
      const absl::StatusOr<Containers> containers =
          LooseContainers(FollowLinks(path, installation_.search()));
      if (!containers.ok()) {
        NoteUnreadKernels(path, containers.status(), package);
      } else if (seen.insert(*containers).second) {
        package.libraries.push_back(
            {path, *containers, /*has_kernels=*/true, false, /*is_loose=*/true});
      }
    }
  }

  bool HasKernels(const Subject& subject) {
    return absl::c_any_of(subject.libraries,
                          [&](const std::string& path) { return ElfOf(path).has_kernels; });
  }

  // In a namespace that several packages share, only the one whose own folder is named is imported.
  bool IsImported(const Distribution& package, const ImportTrace& trace) const {
    if (IsVendorWheel(package.name)) return false;
    return absl::c_any_of(installation_.EntryModules(package), [&](const std::string& entry) {
      const auto next = trace.foreign().lower_bound(entry);
      return next != trace.foreign().end() && absl::StartsWith(next->first + ".", entry + ".");
    });
  }

  // The packages that are imported before it: frameworks that it requires or links, since their
  // users import them first; and any that its own code imports.
  std::vector<Subject*> HostsOf(const Subject& subject) {
    std::vector<Subject*> hosts;
    if (subject.is_framework) return hosts;
    for (const std::string& name :
         installation_.RequiredBy(*subject.package, /*any_extra=*/false)) {
      const auto other = subjects_.find(name);
      if (other != subjects_.end() && other->second.is_framework) hosts.push_back(&other->second);
    }
    for (const std::string& path : subject.libraries) {
      for (const std::string& name : ElfOf(path).needed) {
        const auto [first, end] = owners_.equal_range(name);
        const auto is_ours = [&](const auto& owner) { return owner.second.first == &subject; };
        for (auto owner = first; owner != end && std::none_of(first, end, is_ours); ++owner) {
          if (owner->second.first->is_framework) AddOnce(hosts, owner->second.first);
        }
      }
    }
    if (by_root_.empty()) {
      for (auto& [name, other] : subjects_) {
        for (const std::string& root : other.package->roots) by_root_.emplace(root, &other);
      }
    }
    for (const auto& [root, runs] : installation_.TraceOf(*subject.package).foreign()) {
      for (auto [other, end] = by_root_.equal_range(root); other != end; ++other) {
        if (IsImported(*other->second->package, installation_.TraceOf(*subject.package))) {
          AddOnce(hosts, other->second);
        }
      }
    }
    // The one that it extends is a framework with kernels, if there is one.
    std::multimap<std::pair<bool, bool>, Subject*> ranked;
    for (Subject* host : hosts) {
      ranked.emplace(std::pair(!host->is_framework, !HasKernels(*host)), host);
    }
    hosts.clear();
    for (const auto& [rank, host] : ranked) hosts.push_back(host);
    return hosts;
  }

  // The libraries from which others of the package lead to kernels.
  std::set<std::string> LeadingToKernels(const Subject& subject) {
    std::multimap<std::string, std::string> users;  // By the name that they link.
    std::vector<std::string> reached;
    for (const std::string& path : subject.libraries) {
      for (const std::string& name : ElfOf(path).needed) users.emplace(BaseName(name), path);
      if (ElfOf(path).has_kernels) reached.push_back(path);
    }
    for (const auto& [name, user] : users) {
      const auto owner = owners_.find(name);
      const Subject* other = owner != owners_.end() ? owner->second.first : &subject;
      // A framework is judged by itself, and its extensions need not all be for the GPU.
      if (other != &subject && !other->is_framework && !IsVendorLibrary(name) &&
          ElfOf(owner->second.second).has_kernels) {
        reached.push_back(owner->second.second);
      }
    }
    std::set<std::string> leading;
    for (std::size_t next = 0; next < reached.size(); ++next) {
      for (const std::string& name : {BaseName(reached[next]), ElfOf(reached[next]).soname}) {
        for (auto [user, end] = users.equal_range(name); user != end; ++user) {
          if (leading.insert(user->second).second) reached.push_back(user->second);
        }
      }
    }
    return leading;
  }

  void NoteGlibc(const ElfLibrary& library, Package& package) {
    for (const VersionNeeded& need : library.VersionsNeeded()) {
      absl::string_view version = need.version;
      // An image brings its own glibc to any node.
      if (absl::ConsumePrefix(&version, "GLIBC_") && !IsInImage()) {
        package.glibc = std::max(package.glibc, ParseVersion(version));
      }
    }
  }

  void NoteOldNumpy(const std::string& path, Reach reach, Package& package) {
    const Package* numpy = installation_.Find("numpy");
    if (numpy == nullptr || LeadingVersion(numpy->version) < Version{2} || package.needs_numpy_1 ||
        !Imports(ElfOf(path), "PyCapsule_GetPointer")) {
      return;
    }
    const OldNumpy use = ReadOldNumpy(FollowLinks(path, installation_.search()));
    if (use == OldNumpy::kNo) return;
    package.numpy_1_module = path;
    package.needs_numpy_1 =
        use == OldNumpy::kDirectly && reach != Reach::kUnseen && IsPythonModule(path, ElfOf(path));
  }

  void DescribeOwnLibraries(Subject& subject, ImportedPackage& imported) {
    Package& package = *subject.package;
    const std::set<std::string> leading = LeadingToKernels(subject);
    std::set<std::string> failing;
    for (const auto& [path, attempt] : imported.attempts) {
      if (attempt.failure) failing.insert(AlternativesKey(path));
    }
    const std::string* largest = nullptr;
    for (auto& [path, attempt] : imported.attempts) {
      const ElfLibrary& elf = ElfOf(path);
      const bool is_suspect = Contains(subject.suspects, path);
      if (largest == nullptr || elf.size > ElfOf(*largest).size) largest = &path;
      if (!attempt.failure) ++package.loaded_count;
      if (!attempt.failure) NoteOldNumpy(path, attempt.reach, package);
      // A vendor's library that the package carries is judged with the others that it binds.
      if (IsVendorLibrary(BaseName(path)) && !is_suspect) continue;
      const bool calls_gpu_code =
          LinksGpuLibrary(elf) ||
          (!subject.is_framework && !NeededByName(installation_, path, elf).empty());
      // A module need not link the library whose symbols its package has made global.
      const bool leads_to_kernels =
          leading.count(path) > 0 ||
          (imported.shares_kernels && attempt.failure &&
           attempt.failure->kind == LoadFailure::Kind::kSymbol && IsPythonModule(path, elf));
      const bool has_no_gpu_part = !elf.has_kernels && !leads_to_kernels && !calls_gpu_code;
      if (!attempt.failure && (attempt.reach != Reach::kUnseen || !has_no_gpu_part)) {
        NoteGlibc(elf, package);
      }
      if (has_no_gpu_part && failing.count(AlternativesKey(path)) == 0) continue;
      Library& library = package.libraries.emplace_back(Describe(path, package));
      library.links_gpu_code = calls_gpu_code;
      library.leads_to_kernels = leads_to_kernels;
      library.reach = is_suspect ? Reach::kImported : attempt.reach;
      if (elf.has_kernels) {
        library.cuda =
            subject.is_framework ? LinkedCuda(elf) : CudaOfFile(installation_, path, elf);
      }
      library.failure = std::move(attempt.failure);
      if (library.failure) {
        LookAround(installation_, *library.failure);
        const Subject* provider = OwnerOf(library.failure->provider);
        if (provider != nullptr) library.failure->provider_package = provider->package->name;
      }
      if (!library.failure && !subject.is_framework) NoteNvrtc(elf, imported.everything, package);
    }
    if (largest != nullptr && subject.is_framework) package.cxx_abi = CxxAbiOf(ElfOf(*largest));
  }

  void NoteNvrtc(const ElfLibrary& library, const Process& process, Package& package) {
    for (const std::string& name : library.needed) {
      if (!absl::StartsWith(name, "libnvrtc.so") || package.nvrtc) continue;
      std::set<absl::string_view> calls;
      for (const internal::Import& symbol : library.Imports()) calls.insert(symbol.name);
      if (calls.count("nvrtcGetPTX") == 0 && calls.count("nvrtcGetCUBIN") == 0) continue;
      package.nvrtc = AskTool(installation_, kNvrtc, process.Find(name));
      package.takes_only_ptx = calls.count("nvrtcGetCUBIN") == 0;
    }
  }

  // A package that carries a HIP runtime, or gets one from a wheel, is judged by that copy.
  void NoteOwnRuntime(const Process& process, Subject& subject) {
    Package& package = *subject.package;
    std::string hip;
    std::string rocr;
    for (const auto& [name, library] : process.loaded()) {
      const std::string file = BaseName(library->path);
      const bool is_hip = absl::StartsWith(file, "libamdhip64");
      if ((is_hip || absl::StartsWith(file, "libhsa-runtime64")) &&
          OwnerOf(library->path) != nullptr) {
        (is_hip ? hip : rocr) = library->path;
      }
    }
    if (!hip.empty()) {
      package.hip = ReadHipLibrary(hip, rocr);
      if (MatchesAny(BaseName(RealPath(hip)), "*.so.*.*")) package.rocm = RocmOfHipLibrary(hip);
    }
    Search& search = installation_.search();
    if (OwnerOf(rocr) == &subject && Stat(search.System("/dev/dxg")).Exists() &&
        !Stat(search.System("/dev/kfd")).Exists() && !RocrKnowsWsl(rocr)) {
      package.rocr_without_wsl = rocr;
    }
  }

  std::optional<ImportedPackage> Import(Subject& subject, const std::vector<Subject*>& hosts) {
    Package& package = *subject.package;
    Process process = installation_.NewProcess();
    package.is_for_other_cpu = absl::c_none_of(subject.libraries, [&](const std::string& path) {
      return ElfOf(path).machine == process.machine();
    });
    package.machine =
        package.is_for_other_cpu ? ElfOf(subject.libraries[0]).machine : process.machine();
    if (package.is_for_other_cpu) {
      for (const std::string& path : subject.libraries) {
        if (ElfOf(path).has_kernels) package.libraries.push_back(Describe(path, package));
      }
      return std::nullopt;
    }
    for (Subject* host : hosts) {
      const ImportedPackage* theirs = Read(*host);
      if (theirs != nullptr) process.Merge(theirs->imported);
    }
    ImportedPackage imported =
        ImportPackage(installation_, owners_, subject, hosts, std::move(process));
    DescribeOwnLibraries(subject, imported);
    for (LoadFailure& failure : package.bindings.failures) LookAround(installation_, failure);
    std::set<std::string> added;
    for (const auto& [library, is_needed] : imported.bound) {
      NoteBinding(installation_, *library, imported.everything, is_needed, package.bindings);
      // Its kernels may lie outside of any package, as in a library of the system.
      if (library->elf->has_kernels && is_needed && OwnerOf(library->path) == nullptr &&
          !IsVendorLibrary(BaseName(library->path)) && added.insert(library->path).second) {
        package.libraries.push_back(Describe(library->path, package));
      }
    }
    NoteOwnRuntime(imported.everything, subject);
    // With builds for several majors, it has none of its own.
    std::set<Version> majors;
    for (const Library& library : package.libraries) {
      if (library.cuda) majors.insert(*library.cuda);
    }
    if (majors.size() == 1) package.cuda = *majors.begin();
    return imported;
  }

  Installation& installation_;
  std::map<std::string, Subject>& subjects_;
  LibraryOwners owners_;
  std::map<FileId, const Subject*> owner_of_file_;
  std::multimap<std::string, Subject*> by_root_;
  std::map<const Subject*, std::optional<ImportedPackage>> imported_;
};

}  // namespace

void ReadLibraries(Installation& installation, std::map<std::string, Subject>& subjects,
                   const std::vector<std::string>& also_loaded) {
  LibraryReader reader(installation, subjects);
  std::set<std::string> used;
  const auto use = [&](const std::string& path) {
    if (const Subject* owner = reader.OwnerOf(path)) used.insert(owner->package->name);
  };
  absl::c_for_each(also_loaded, use);
  for (auto& [name, subject] : subjects) {
    if (!IsVendorWheel(name)) {
      used.merge(installation.RequiredBy(*subject.package, /*any_extra=*/false));
    }
    reader.Read(subject);
    for (const auto& [library, path] : subject.package->bindings.paths) use(path);
  }
  for (auto& [name, subject] : subjects) {
    if (!IsVendorWheel(name)) continue;
    subject.package->is_spare = used.count(name) == 0;
    reader.ReadVendorWheel(subject);
  }
}

void ReadSuspects(Installation& installation, std::map<std::string, Subject>& subjects) {
  LibraryReader reader(installation, subjects);
  for (auto& [name, subject] : subjects) {
    if (!subject.suspects.empty()) reader.Read(subject);
  }
}

}  // namespace isaprobe::internal
