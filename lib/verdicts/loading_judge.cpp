#include "lib/verdicts/loading_judge.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "lib/amd/probe/hip_library.h"
#include "lib/binaries/package_verdict.h"
#include "lib/binaries/usual.h"
#include "lib/elf/image_paths.h"
#include "lib/environment/vendor_libraries.h"
#include "lib/model/codes.h"
#include "lib/support/containers.h"
#include "lib/support/paths.h"
#include "lib/support/shell.h"
#include "lib/support/strings.h"
#include "lib/support/unicode.h"
#include "lib/support/versions.h"
#include "lib/verdicts/load_findings.h"
#include "lib/verdicts/pins_judge.h"

namespace isaprobe::internal {
namespace {

bool IsVendorLibrary(const std::string& name) {
  return IsNvidiaLibrary(name) || IsAmdLibrary(name);
}

// One of a package's libraries, and what came of opening it.
struct Opened {
  std::string path;
  const ElfLibrary* elf;
  std::optional<LoadFailure> failure;
};

class LoadingJudge {
 public:
  LoadingJudge(Environment& environment, Subjects& subjects)
      : environment_(environment), subjects_(subjects) {
    for (Subject& subject : subjects.all) {
      for (const std::string& path : subject.libraries) owners_.emplace(BaseName(path), &subject);
    }
  }

  // Its process once it has been imported, or null if it has none.
  const Process* Judge(Subject& subject) {
    const auto [entry, is_new] = processes_.try_emplace(&subject);
    if (is_new && !subject.libraries.empty() && !IsVendorWheel(subject.facts.name)) {
      entry->second = Import(subject);
      environment_.libraries().ReleasePages();
    }
    return entry->second ? &*entry->second : nullptr;
  }

  // A vendor's wheel loads as part of its users, so only its kernels are read: the start of its
  // largest library is enough to tell its targets.
  void FinishVendorWheel(Subject& wheel) {
    constexpr std::size_t kEnoughContainers = 64;
    wheel.facts.cuda = CudaOfWheel(wheel.facts.name);
    const std::string* largest = nullptr;
    for (const std::string& path : wheel.libraries) {
      if (ElfOf(path).has_kernels &&
          (largest == nullptr || ElfOf(path).size > ElfOf(*largest).size)) {
        largest = &path;
      }
    }
    if (largest == nullptr) return;
    KernelFile& file = AddKernels(*largest, wheel, kEnoughContainers);
    // cuFFT shows one old target, and keeps its real kernels among its data.
    file.has_unread_code |= UsualContainer(file.containers).size() < 2;
  }

 private:
  const ElfLibrary& ElfOf(const std::string& path) { return **environment_.libraries().Read(path); }

  KernelFile& AddKernels(const std::string& path, Subject& subject, std::size_t limit = SIZE_MAX) {
    absl::StatusOr<Containers> containers =
        SampleContainers(FollowLinks(path, environment_.search()), limit);
    KernelFile& file =
        subject.facts.kernels.emplace_back(KernelFile{path, containers.value_or(Containers())});
    file.has_unread_code =
        file.containers.empty() && absl::c_any_of(ElfOf(path).needed, IsAmdLibrary);
    if (absl::IsUnavailable(containers.status())) {
      subject.facts.unknowns.push_back(Unreadable(containers.status()));
    } else if (!containers.ok()) {
      file.fault = NotInstalledWhole(subject.facts.name, subject.facts.version,
                                     absl::StrCat(path, ": ", containers.status().message()));
    }
    return file;
  }

  // The packages that are imported before it: frameworks that it requires, or whose libraries it
  // links.
  std::vector<Subject*> HostsOf(const Subject& subject) {
    std::vector<Subject*> hosts;
    for (const std::string& name :
         RequiredBy(environment_, *subject.package, /*any_extra=*/false)) {
      Subject* other = subjects_.Find(name);
      if (other != nullptr && other->is_framework && !subject.is_framework) hosts.push_back(other);
    }
    for (const std::string& path : subject.libraries) {
      for (const std::string& name : ElfOf(path).needed) {
        const auto [first, end] = owners_.equal_range(name);
        if (std::any_of(first, end, [&](const auto& owner) { return owner.second == &subject; })) {
          continue;
        }
        if (first != end && !IsVendorWheel(first->second->facts.name) && !subject.is_framework) {
          AddOnce(hosts, first->second);
        }
      }
    }
    // The one with the most code is the one that it extends.
    std::vector<Subject*> ordered;
    for (const bool with_kernels : {true, false}) {
      absl::c_copy_if(hosts, std::back_inserter(ordered),
                      [&](const Subject* host) { return HasKernels(*host) == with_kernels; });
    }
    return ordered;
  }

  bool HasKernels(const Subject& subject) {
    return absl::c_any_of(subject.libraries,
                          [&](const std::string& path) { return ElfOf(path).has_kernels; });
  }

  // A package that depends on a wheel of libraries is taken to load them before its own.
  std::string Preloaded(const Subject& subject, const std::set<std::string>& required,
                        const std::string& name) {
    for (auto [owner, end] = owners_.equal_range(name); owner != end; ++owner) {
      if (required.count(owner->second->facts.name) == 0 &&
          (owner->second != &subject || !subject.is_framework)) {
        continue;
      }
      return *absl::c_find_if(owner->second->libraries,
                              [&](const std::string& path) { return BaseName(path) == name; });
    }
    return subject.is_framework ? environment_.WheelCopy(name) : "";
  }

  // The same among the required packages that have no GPU code.
  std::string InOtherPackages(const std::set<std::string>& required, const std::string& name) {
    for (const std::string& each : required) {
      const Package* package = subjects_.Find(each) == nullptr ? environment_.Find(each) : nullptr;
      if (package == nullptr) continue;
      for (const ListedFile& file :
           package->Libraries(environment_.import_path()).value_or(std::vector<ListedFile>())) {
        if (BaseName(file.path) == name) return file.path;
      }
    }
    return "";
  }

  std::vector<Opened> OpenAll(const Subject& subject, Process& process) {
    std::vector<Opened> all;
    std::vector<const ElfLibrary*> around;
    for (const std::string& path : subject.libraries) {
      all.push_back({path, &ElfOf(path), {}});
      around.push_back(all.back().elf);
    }
    for (const auto& [name, library] : process.loaded()) AddOnce(around, library->elf);
    for (Opened& each : all) {
      // A plugin's loader may have shared its own symbols with it. Python shares none with a
      // module.
      process.SetHosts(IsModule(each) ? std::vector<const ElfLibrary*>() : around);
      each.failure = process.Open(each.path);
      if (subject.retries_with_wheels && each.failure && !each.failure->hidden.empty() &&
          !process.Open(each.failure->hidden)) {
        each.failure = process.Open(each.path);
      }
    }
    // One library may need another of the package's that only an earlier dlopen() makes known.
    for (Opened& each : all) {
      process.SetHosts(IsModule(each) ? std::vector<const ElfLibrary*>() : around);
      if (each.failure && each.failure->kind == LoadFailure::Kind::kMissing) {
        each.failure = process.Open(each.path);
      }
    }
    return all;
  }

  static bool IsModule(const Opened& library) {
    const std::string name = BaseName(library.path);
    return library.elf->Defines("PyInit_" + name.substr(0, name.find('.')));
  }

  // Whether the package cannot do without a library that holds no kernels. That is so of the
  // modules that lead to its kernels, or in a package with none, of its largest library.
  bool IsEssential(const Opened& library, const std::vector<Opened>& all) {
    std::vector<const Opened*> reached = {&library};
    for (std::size_t next = 0; next < reached.size(); ++next) {
      if (reached[next]->elf->has_kernels) return IsModule(library);
      for (const Opened& other : all) {
        if (Contains(reached[next]->elf->needed, BaseName(other.path))) AddOnce(reached, &other);
      }
    }
    return absl::c_all_of(all, [&](const Opened& other) {
      return &other == &library ||
             (!other.elf->has_kernels && other.elf->size <= library.elf->size &&
              AlternativesKey(other.path) != AlternativesKey(library.path));
    });
  }

  // A back end for what is neither the GPU's nor the package's own, such as TensorRT or FFmpeg.
  bool IsOptionalBackEnd(const Opened& library, const std::vector<Opened>& all) {
    const LoadFailure& failure = *library.failure;
    const auto is_foreign = [&](const std::string& name) {
      return !IsVendorLibrary(name) && owners_.count(name) == 0;
    };
    return failure.kind == LoadFailure::Kind::kMissing &&
           absl::c_any_of(failure.what, is_foreign) &&
           absl::c_any_of(all, [&](const Opened& other) {
             return other.elf->size > library.elf->size ||
                    (!other.failure && (other.elf->has_kernels || !library.elf->has_kernels));
           });
  }

  Finding Explain(const Subject& subject, const std::vector<Subject*>& hosts,
                  const LoadFailure& failure) {
    Importer importer{subject.package->Label(), subject.package, subject.facts.cuda};
    importer.is_python = !subject.is_program;
    if (!hosts.empty()) {
      importer.host = hosts[0]->package;
      importer.host_cuda = hosts[0]->facts.cuda;
      for (const std::string& path : hosts[0]->libraries) {
        if (importer.host_library.empty() || ElfOf(path).size > ElfOf(importer.host_library).size) {
          importer.host_library = path;
        }
      }
      if (hosts[0]->Owns(failure.by) || hosts[0]->Owns(failure.provider) ||
          !hosts[0]->facts.faults.empty()) {
        if (std::optional<Finding> cause = FirstFault(hosts[0]->facts)) {
          return {cause->code,
                  absl::StrCat(importer.label, " needs ", importer.host->Label(),
                               ", which does not load"),
                  cause->remedy};
        }
      }
    }
    Finding finding = ExplainFailure(environment_, importer, failure);
    // What a broken pin or file has caused goes away with that.
    for (const Subject& other : subjects_.all) {
      const bool has_lost_it =
          failure.kind == LoadFailure::Kind::kMissing && Contains(other.lost, failure.what[0]);
      const bool is_cause = &other == &subject || other.Owns(failure.provider) || has_lost_it;
      if (is_cause && !other.facts.faults.empty() && finding.code != Code::kLibraryShadowed &&
          other.facts.faults[0].code != Code::kLibraryMissing) {
        finding.remedy = other.facts.faults[0].remedy;
        if (other.facts.faults[0].code == Code::kFileOverwritten) {
          absl::StrAppend(&finding.message, ", since ", other.facts.faults[0].message);
        }
      }
    }
    return finding;
  }

  static std::optional<Finding> FirstFault(const PackageFacts& facts) {
    if (!facts.faults.empty()) return facts.faults[0];
    for (const KernelFile& file : facts.kernels) {
      if (file.fault) return file.fault;
    }
    return std::nullopt;
  }

  // From glibc 2.41, dlopen() no longer makes the stack executable, unless a tunable says so.
  void NoteExecutableStack(const std::string& path, const Process& process, Subject& subject) {
    const std::string tunables = environment_.search().Variable("GLIBC_TUNABLES").value_or("");
    const auto& glibc = environment_.libraries().Read(process.Find("libc.so.6"));
    if (!glibc.ok() || !(*glibc)->HasVersion("GLIBC_2.41") ||
        absl::StrContains(tunables, "glibc.rtld.execstack=2")) {
      return;
    }
    SayOnce(subject.facts.faults,
            {Code::kWrongPlatform,
             absl::StrCat(subject.package->Label(), " loads ", Printable(path),
                          ", which asks for an executable stack. glibc 2.41 and later refuse that"),
             absl::StrCat(
                 "Set GLIBC_TUNABLES=glibc.rtld.execstack=2, or run patchelf --clear-execstack ",
                 PrintableShellWord(path)),
             "",
             {BaseName(path)}});
  }

  void NoteNeeds(const Opened& library, const Process& process, Subject& subject) {
    PackageFacts& facts = subject.facts;
    for (const VersionNeeded& need : library.elf->VersionsNeeded()) {
      absl::string_view version = need.version;
      // An image brings its own glibc to any node.
      if (absl::ConsumePrefix(&version, "GLIBC_") && !environment_.libraries().is_image()) {
        facts.glibc = std::max(facts.glibc, ParseVersion(version));
      }
    }
    for (const LoadedLibrary* each : process.Closure(library.path)) {
      if (each->elf->needs_executable_stack) NoteExecutableStack(each->path, process, subject);
      const std::string name = BaseName(each->path);
      // conda keeps a package's large libraries in the environment's own folder.
      const bool is_known = absl::c_any_of(
          facts.kernels, [&](const KernelFile& file) { return file.path == each->path; });
      if (each->elf->has_kernels && owners_.count(name) == 0 && !IsVendorLibrary(name) &&
          !is_known) {
        AddKernels(each->path, subject);
      }
    }
  }

  // A package that carries a HIP runtime, or gets one from a wheel, is judged by that copy.
  void NoteOwnRuntime(const Process& process, Subject& subject) {
    std::string hip;
    std::string rocr;
    for (const auto& [name, library] : process.loaded()) {
      const std::string file = BaseName(library->path);
      if (owners_.count(file) == 0 || !owners_.find(file)->second->Owns(library->path)) continue;
      if (absl::StartsWith(file, "libamdhip64")) hip = library->path;
      if (absl::StartsWith(file, "libhsa-runtime64")) rocr = library->path;
    }
    if (!hip.empty()) {
      subject.facts.hip = ReadHipLibrary(hip, rocr);
      if (MatchesAny(BaseName(RealPath(hip)), "*.so.*.*")) {
        subject.facts.rocm = RocmOfHipLibrary(hip);
      }
    }
    Search& search = environment_.search();
    const bool is_wsl =
        Stat(search.System("/dev/dxg")).Exists() && !Stat(search.System("/dev/kfd")).Exists();
    if (is_wsl && subject.Owns(rocr) && !RocrKnowsWsl(rocr)) {
      subject.facts.faults.push_back(
          {Code::kRuntimeLacksWsl,
           absl::StrCat(subject.package->Label(), " loads its own ", Printable(rocr),
                        ", which cannot use a GPU under WSL"),
           absl::StrCat("cp /opt/rocm/lib/libhsa-runtime64.so.1 ", PrintableShellWord(rocr))});
    }
  }

  // Where alternatives are built for several majors, it has none of its own.
  static std::optional<Version> CudaOf(const std::vector<Opened>& all) {
    std::set<Version> majors;
    for (const Opened& library : all) {
      for (const std::string& name : library.elf->needed) {
        if (const std::optional<Version> cuda = CudaOfLibrary(name);
            cuda && library.elf->has_kernels) {
          majors.insert(*cuda);
        }
      }
    }
    return majors.size() == 1 ? std::optional(*majors.begin()) : std::nullopt;
  }

  std::optional<Process> Import(Subject& subject) {
    PackageFacts& facts = subject.facts;
    Process process = environment_.NewProcess();
    const bool has_our_cpu = absl::c_any_of(subject.libraries, [&](const std::string& path) {
      return ElfOf(path).machine == process.machine();
    });
    facts.machine = has_our_cpu ? process.machine() : ElfOf(subject.libraries[0]).machine;
    if (!has_our_cpu) {
      for (const std::string& path : subject.libraries) {
        if (ElfOf(path).has_kernels) AddKernels(path, subject);
      }
      facts.unknowns.push_back({Code::kNotExamined,
                                absl::StrCat(subject.package->Label(), " is for ", facts.machine,
                                             ", whose system libraries are not here"),
                                {"Name the image's root with ", Use{Control::kSysroot}}});
      return std::nullopt;
    }
    const std::vector<Subject*> hosts = HostsOf(subject);
    for (Subject* host : hosts) {
      if (const Process* theirs = Judge(*host)) process.Merge(*theirs);
    }
    const std::set<std::string> required =
        RequiredBy(environment_, *subject.package, /*any_extra=*/true);
    process.SetPreloader(
        [&](const std::string& name) {
          std::string path = Preloaded(subject, required, name);
          for (const Subject* host : hosts) {
            if (path.empty() && owners_.count(name) > 0 && owners_.find(name)->second == host) {
              path = Preloaded(*host, {host->facts.name}, name);
            }
          }
          if (path.empty() && !IsVendorLibrary(name) && process.Find(name).empty()) {
            path = InOtherPackages(required, name);
          }
          return path;
        },
        subject.is_framework ? Process::Preloads::kOnFailure : Process::Preloads::kBeforehand);
    std::vector<Opened> all = OpenAll(subject, process);
    all.erase(
        std::remove_if(all.begin(), all.end(),
                       [&](const Opened& each) { return each.elf->machine != process.machine(); }),
        all.end());
    facts.cuda = CudaOf(all);
    for (Subject* host : hosts) {
      if (host->is_framework && facts.cuda) AddOnce(host->facts.pinned_by, facts.name);
    }
    NoteOwnRuntime(process, subject);
    for (const Opened& library : all) {
      const bool is_suspect = Contains(subject.suspects, library.path);
      if (library.failure && !is_suspect && IsOptionalBackEnd(library, all)) continue;
      const bool vendors_clash =
          library.failure && library.failure->kind != LoadFailure::Kind::kMissing &&
          IsVendorLibrary(BaseName(library.failure->by)) && !subject.Owns(library.failure->by);
      const bool counts = library.elf->has_kernels || vendors_clash || IsEssential(library, all);
      const bool has_better_twin =
          library.failure && absl::c_any_of(all, [&](const Opened& other) {
            return !other.failure && AlternativesKey(other.path) == AlternativesKey(library.path);
          });
      if (!is_suspect && (!counts || has_better_twin)) continue;
      // A vendor's library that the package carries is judged by its release, as in a wheel of its
      // own.
      if (library.elf->has_kernels && !is_suspect && IsVendorLibrary(BaseName(library.path))) {
        continue;
      }
      KernelFile* file = library.elf->has_kernels ? &AddKernels(library.path, subject) : nullptr;
      if (!library.failure) {
        NoteNeeds(library, process, subject);
      } else if (Finding why = Explain(subject, hosts, *library.failure);
                 why.code == Code::kNotExamined) {
        SayOnce(facts.unknowns, std::move(why));
      } else if (file != nullptr) {
        file->fault = std::move(why);
      } else if (FindFinding(facts.faults, why.code) == nullptr) {
        facts.faults.push_back(std::move(why));
      }
    }
    if (std::optional<Finding> note =
            ReplacedLibrariesNote(environment_, subject.package->Label(), process);
        note && !FirstFault(facts)) {
      facts.notes.push_back(*std::move(note));
    }
    process.SetPreloader({});
    if (std::optional<Finding> mixed = MixedCudnn(environment_, subject.package->Label(), process);
        mixed && hosts.empty()) {
      facts.unknowns.push_back(*std::move(mixed));
    }
    return process;
  }

  Environment& environment_;
  Subjects& subjects_;
  std::multimap<std::string, Subject*> owners_;  // By a library's file name.
  std::map<const Subject*, std::optional<Process>> processes_;
};

}  // namespace

std::map<std::string, std::map<std::string, std::string>> JudgeLoading(
    Environment& environment, Subjects& subjects, const std::vector<std::string>& also_loaded) {
  LoadingJudge judge(environment, subjects);
  std::map<std::string, std::map<std::string, std::string>> loaded;
  std::set<std::string> paths(also_loaded.begin(), also_loaded.end());
  std::set<std::string> used;
  for (Subject& subject : subjects.all) {
    if (!IsVendorWheel(subject.facts.name)) {
      used.merge(RequiredBy(environment, *subject.package, /*any_extra=*/false));
    }
    const Process* process = judge.Judge(subject);
    if (process == nullptr) continue;
    for (const auto& [name, library] : process->loaded()) {
      if (!IsVendorLibrary(BaseName(library->path)) && !library->elf->has_kernels) continue;
      loaded[subject.facts.name][BaseName(library->path)] = library->path;
      paths.insert(library->path);
    }
  }
  for (Subject& subject : subjects.all) {
    if (!IsVendorWheel(subject.facts.name)) continue;
    subject.facts.is_spare |=
        FindFinding(subject.facts.faults, Code::kToolUnfit) == nullptr &&
        used.count(subject.facts.name) == 0 &&
        absl::c_none_of(paths, [&](const std::string& path) { return subject.Owns(path); });
    judge.FinishVendorWheel(subject);
  }
  return loaded;
}

void JudgeSuspects(Environment& environment, Subjects& subjects) {
  LoadingJudge judge(environment, subjects);
  for (Subject& subject : subjects.all) {
    if (!subject.suspects.empty()) judge.Judge(subject);
  }
}

}  // namespace isaprobe::internal
