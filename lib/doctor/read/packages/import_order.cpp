#include "lib/doctor/read/packages/import_order.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/core/elf/elf_library.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/system/files.h"
#include "lib/doctor/read/loader/process.h"
#include "lib/doctor/read/packages/bindings.h"
#include "lib/doctor/read/packages/files.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/python/distributions.h"
#include "lib/doctor/read/python/import_trace.h"
#include "lib/doctor/read/python/source.h"
#include "lib/doctor/read/records/alternatives.h"
#include "lib/doctor/read/records/loading.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {
namespace {

using Runs = Statement::Runs;

class PackageImport {
 public:
  PackageImport(Installation& installation, const LibraryOwners& owners, Subject& subject,
                const std::vector<Subject*>& hosts, Process process)
      : installation_(installation),
        owners_(owners),
        subject_(subject),
        package_(*subject.package),
        hosts_(hosts),
        required_(installation.RequiredBy(package_, /*any_extra=*/true)),
        process_(std::move(process)),
        result_{process_, process_} {
    for (const std::string& path : subject.libraries) {
      if (ElfOf(path).machine != process_.machine()) continue;
      libraries_.push_back(path);
      own_.emplace(Stat(path).id, path);
      ++alternatives_[AlternativesKey(path)];
      for (const std::string& name : ElfOf(path).needed) linked_.insert(BaseName(name));
    }
  }

  ImportedPackage Run() && {
    // A framework's own reader knows how it starts, and a program has no Python to follow.
    if (subject_.is_framework || package_.installer.empty()) {
      OpenTogether();
      result_.imported = process_;
    } else {
      trace_ = &installation_.TraceOf(package_);
      RequireWhatLoadersDo();
      FollowImport();
      result_.imported = process_;
      OpenTheRest();
    }
    return std::move(result_);
  }

 private:
  const ElfLibrary& ElfOf(const std::string& path) {
    return **installation_.libraries().Read(path);
  }

  // Another package's loader takes its libraries from the packages that that one requires.
  void RequireWhatLoadersDo() {
    const auto is_followed = [&](const std::string& root) { return trace_->HasFollowed(root); };
    std::vector<std::string> pending(required_.begin(), required_.end());
    while (!pending.empty()) {
      const Distribution* other = installation_.Find(pending.back());
      pending.pop_back();
      if (other == nullptr || absl::c_none_of(other->roots, is_followed)) continue;
      for (const std::string& name : installation_.RequiredBy(*other, /*any_extra=*/true)) {
        if (required_.insert(name).second) pending.push_back(name);
      }
    }
  }

  // The file of that name in this package, or in one that it requires or imports.
  std::string CopyWithinReach(const std::string& name) {
    for (auto [entry, end] = owners_.equal_range(name); entry != end; ++entry) {
      const auto& [owner, path] = entry->second;
      if (owner == &subject_ || required_.count(owner->package->name) > 0 ||
          Contains(hosts_, owner)) {
        return path;
      }
      // Several packages may fill one folder, of which only one has the Python code.
      if (!IsVendorLibrary(name) && owner->package->roots == package_.roots) return path;
    }
    if (IsVendorLibrary(name)) return installation_.WheelCopy(name);
    for (const std::string& each : required_) {
      const Distribution* other = installation_.Find(each);
      if (other == nullptr) continue;
      for (const ListedFile& file : other->compiled) {
        if (BaseName(file.path) == name) return file.path;
      }
    }
    return "";
  }

  static bool Names(const HandLoad& load, const std::string& library) {
    const std::string word = LibraryWord(library);
    if (!load.given.empty()) return load.given.count(word) > 0;
    if (!load.argument.empty()) return LibraryWord(BaseName(load.argument)) == word;
    return load.source->words.count(word) > 0;
  }

  static bool BuildsPath(const HandLoad& load) {
    return load.argument.empty() ? load.source->builds_paths
                                 : absl::EndsWith(load.function, "load_nvidia_dynamic_lib");
  }

  // The path from which the calls so far load `name`, or "".
  std::string LoadedByHand(const std::string& name, bool beforehand) {
    const bool is_loaded = absl::c_any_of(loads_, [&](const ImportStep& step) {
      const HandLoad& load = *step.load;
      const bool takes_all = !beforehand && load.source->lists_folders &&
                             (!IsVendorLibrary(name) || load.source->words.count("nvidia") > 0);
      return (step.runs != Runs::kOnError || !beforehand) && BuildsPath(load) &&
             (Names(load, name) || takes_all);
    });
    // Compiled modules ask NVIDIA's cuda-pathfinder, which looks in the wheels first.
    const bool asks_pathfinder = IsVendorLibrary(name) && required_.count("cuda-pathfinder") > 0;
    std::string copy = is_loaded || asks_pathfinder || !beforehand ? CopyWithinReach(name) : "";
    if (copy.empty() || is_loaded || asks_pathfinder) return copy;
    // The names that a loader is given may stand in another of the package's files.
    return ComesWithAnImport(name) || (has_unfollowed_load_ && IsMentioned(name)) ? copy : "";
  }

  bool IsMentioned(const std::string& name) const {
    bool is_mentioned = trace_->Mentions(name);
    package_.ForEachFile([&](const ListedFile& file) {
      is_mentioned = is_mentioned || (absl::EndsWith(file.path, ".json") &&
                                      absl::StrContains(ReadFile(file.path).value_or(""), name));
    });
    return is_mentioned;
  }

  // Whether a package that this one requires and imports loads the library, though it has no GPU
  // code.
  bool ComesWithAnImport(const std::string& name) {
    const auto is_imported = [&](const std::string& root) {
      return trace_->foreign().count(root) > 0;
    };
    const auto is_it = [&](const ListedFile& file) { return BaseName(file.path) == name; };
    const auto loads_it = [&](const ImportStep& step) {
      if (step.load) return Names(*step.load, name);
      const auto& module = installation_.libraries().Read(step.extension);
      return module.ok() && Contains((*module)->needed, name);
    };
    return absl::c_any_of(required_, [&](const std::string& each) {
      const Distribution* other = installation_.Find(each);
      return other != nullptr && absl::c_any_of(other->roots, is_imported) &&
             absl::c_any_of(other->compiled, is_it) &&
             absl::c_any_of(installation_.TraceOf(*other).steps(), loads_it);
    });
  }

  LoaderHelp Help() {
    if (trace_ == nullptr) {
      return {{}, [this](const std::string& name) {
                return subject_.is_framework ? CopyWithinReach(name) : "";
              }};
    }
    return {[this](const std::string& name) { return LoadedByHand(name, /*beforehand=*/true); },
            [this](const std::string& name) { return LoadedByHand(name, /*beforehand=*/false); }};
  }

  // The same for a plugin, whose loader may have shared its symbols. Python shares none with a
  // module.
  LoaderHelp HelpFor(const std::string& path) {
    LoaderHelp help = Help();
    if (IsPythonModule(path, ElfOf(path))) return help;
    for (const std::string& each : libraries_) help.hosts.push_back(&ElfOf(each));
    for (const auto& [name, library] : process_.loaded()) {
      if (name == library->path) help.hosts.push_back(library->elf);
    }
    return help;
  }

  // Notes all that the file at `path` has brought in, and opens what those open by name.
  std::optional<LoadFailure> Settle(const std::string& path, Reach reach) {
    // A vendor's library that it carries is needed only where its own code links that.
    const bool is_needed =
        !IsVendorLibrary(BaseName(path)) &&
        (alternatives_[AlternativesKey(path)] <= 1 || BaseName(path) == package_.chosen_build);
    // Code that requires a wheel of libraries can give dlopen() a path into it.
    LoaderHelp help = Help();
    help.on_failure = [&, by_hand = help.on_failure](const std::string& name) {
      const auto owner = owners_.find(name);
      const bool is_required =
          owner != owners_.end() && installation_.RequiredBy(package_, /*any_extra=*/false)
                                            .count(owner->second.first->package->name) > 0;
      return is_required ? owner->second.second : by_hand(name);
    };
    std::optional<LoadFailure> failure;
    std::vector<std::string> opened = {path};
    for (std::size_t next = 0; next < opened.size(); ++next) {
      for (const LoadedLibrary* library : process_.Closure(opened[next])) {
        if (!settled_.emplace(library->path, is_needed).second) continue;
        result_.bound.emplace_back(process_.loaded().at(library->path), is_needed);
        const auto own = own_.find(Stat(library->path).id);
        const bool is_ours = own != own_.end() && !subject_.is_framework;
        std::optional<LoadFailure> by_name;
        if (is_ours || IsVendorLibrary(BaseName(library->path))) {
          by_name = OpenNamedLibraries(installation_, *library, help, process_, package_.bindings,
                                       opened);
        }
        if (own != own_.end()) {
          result_.attempts.try_emplace(own->second, Attempt{Reach::kUnseen, by_name});
        }
        if (by_name && !failure) failure = std::move(by_name);
      }
    }
    result_.everything.Merge(process_);
    if (!failure) result_.attempts[path] = {reach};
    return failure;
  }

  // Returns whether the file is now loaded.
  bool Open(const std::string& path, Reach reach, const LoaderHelp& help) {
    const auto known = result_.attempts.find(path);
    if (known != result_.attempts.end()) reach = std::max(reach, known->second.reach);
    std::optional<LoadFailure> failure = process_.Open(path, help);
    if (subject_.retries_with_wheels && failure && !failure->hidden.empty() &&
        !process_.Open(failure->hidden, help)) {
      failure = process_.Open(path, help);
    }
    const bool is_loaded = !failure;
    if (is_loaded && known != result_.attempts.end() && known->second.failure &&
        known->second.failure->is_by_name) {
      return true;
    }
    if (is_loaded) failure = Settle(path, reach);
    if (failure) {
      NoteHelpNearby(*failure);
      result_.attempts[path] = {reach, std::move(failure)};
    }
    return is_loaded;
  }

  void NoteHelpNearby(LoadFailure& failure) {
    if (failure.kind == LoadFailure::Kind::kSymbol) failure.may_load_by_hand = is_lazy_;
    if (failure.kind != LoadFailure::Kind::kMissing) return;
    for (const std::string& name : failure.what) {
      if (const std::string copy = CopyWithinReach(name); !copy.empty()) {
        failure.copies[name] = DirName(copy);
      }
    }
    if (trace_ == nullptr || failure.copies.size() < failure.what.size()) return;
    failure.loader_function = trace_->LoaderFunctionFor(LibraryWord(failure.what[0]));
    failure.may_load_by_hand = has_unfollowed_load_;
  }

  void OpenTogether() {
    for (const std::string& path : libraries_) Open(path, Reach::kUnseen, HelpFor(path));
    // One library may need another of the package's that only an earlier dlopen() makes known.
    for (const std::string& path : libraries_) {
      if (result_.attempts[path].failure) Open(path, Reach::kUnseen, HelpFor(path));
    }
  }

  void LoadByHand(const ImportStep& step) {
    const HandLoad& load = *step.load;
    if (absl::EndsWith(load.function, "setdlopenflags")) {
      modules_are_global_ |= load.source->loads_globally;
      is_lazy_ |= load.source->loads_lazily;
      return;
    }
    loads_.push_back(step);
    if (step.runs == Runs::kOnError) return;
    if (!BuildsPath(load)) return LoadByName(step);
    if (load.source->loads_globally) ShareVendorLibraries(load);
    std::vector<std::string> named;
    for (const auto& [name, owner] : owners_) {
      const bool is_own = owner.first == &subject_;
      if (Names(load, name) && (is_own || !IsVendorLibrary(name)) &&
          CopyWithinReach(name) == owner.second &&
          ElfOf(owner.second).machine == process_.machine() &&
          !IsPythonModule(owner.second, ElfOf(owner.second))) {
        named.push_back(owner.second);
      }
    }
    has_unfollowed_load_ |= named.empty() && load.given.empty() &&
                            absl::c_none_of(load.source->words, [](const std::string& word) {
                              return IsVendorLibrary(absl::StrCat("lib", word, ".so"));
                            });
    for (const std::string& path : named) {
      const bool is_own = own_.count(Stat(path).id) > 0;
      // Which one of several builds it takes is not known, so none stays for the others to meet.
      if (is_own && alternatives_[AlternativesKey(path)] > 1) {
        OpenApart(path, Reach::kTried, Help());
      } else if ((is_own
                      ? Open(path, named.size() == 1 ? ReachOf(step.runs) : Reach::kTried, Help())
                      : !process_.Open(path, Help())) &&
                 load.source->loads_globally) {
        process_.MakeGlobal(path);
        result_.shares_kernels |= ElfOf(path).has_kernels;
      }
    }
  }

  // A library need not link one of NVIDIA's whose symbols its Python code has made global.
  void ShareVendorLibraries(const HandLoad& load) {
    for (const auto& [name, owner] : owners_) {
      const std::string& path = owner.second;
      if (owner.first != &subject_ && IsVendorLibrary(name) && Names(load, name) &&
          CopyWithinReach(name) == path && !process_.Open(path, Help())) {
        process_.MakeGlobal(path);
      }
    }
  }

  // As in ctypes.CDLL("libcudart.so.12").
  void LoadByName(const ImportStep& step) {
    const std::string& name = step.load->argument;
    if (!IsLibraryName(name) || IsDriverLibrary(name)) return;
    const std::string path = process_.Find(name);
    std::optional<LoadFailure> failure = path.empty()
                                             ? LoadFailure{LoadFailure::Kind::kMissing, {name}}
                                             : process_.Open(path, Help());
    if (!failure && step.load->source->loads_globally) process_.MakeGlobal(path);
    if (failure && step.runs == Runs::kAlways) {
      package_.bindings.failures.push_back(*std::move(failure));
    }
  }

  // Takes the steps that the trace has gained since the last call.
  void FollowImport(Reach at_most = Reach::kImported) {
    for (; next_step_ < trace_->steps().size(); ++next_step_) {
      const ImportStep step = trace_->steps()[next_step_];
      if (step.load) {
        LoadByHand(step);
        continue;
      }
      const auto own = own_.find(Stat(step.extension).id);
      const std::string& path = own != own_.end() ? own->second : step.extension;
      imported_.insert(path);
      const bool is_loaded = own != own_.end()
                                 ? Open(path, std::min(at_most, ReachOf(step.runs)), Help())
                                 : !process_.Open(path, Help());
      if (is_loaded && modules_are_global_) process_.MakeGlobal(path);
    }
  }

  // Leaves the process as it was, so that what loads does so by itself.
  bool OpenApart(const std::string& path, Reach reach, const LoaderHelp& help) {
    const std::size_t mark = process_.Mark();
    const bool is_loaded = Open(path, reach, help);
    process_.RollBack(mark);
    return is_loaded;
  }

  // Imports the package's other modules that speak of these files, and may prepare for them.
  void ImportThoseThatName(const std::vector<std::string>& paths) {
    package_.ForEachFile([&](const ListedFile& file) {
      if (!absl::EndsWith(file.path, ".py")) return;
      const std::string text = ReadFile(file.path).value_or("");
      const auto is_named = [&](const std::string& path) {
        return absl::StrContains(text, LibraryWord(BaseName(path)));
      };
      if (absl::c_none_of(paths, is_named)) return;
      const std::string module = ModuleOfFile(file.path, package_);
      trace_->Import(module, Runs::kMaybe);
      for (const std::string& path : paths) {
        trace_->CallLoaders(module, LibraryWord(BaseName(path)));
      }
    });
    FollowImport(Reach::kUnseen);
  }

  // The user, or code that we have not followed, may open any library that no other one links.
  void OpenTheRest() {
    std::vector<std::string> failed;
    for (const std::string& path : libraries_) {
      const ElfLibrary& elf = ElfOf(path);
      const bool is_linked = linked_.count(BaseName(path)) > 0 || linked_.count(elf.soname) > 0;
      if (result_.attempts.count(path) > 0 || (is_linked && !IsPythonModule(path, elf))) continue;
      if (!OpenApart(path, Reach::kUnseen, HelpFor(path))) failed.push_back(path);
    }
    const auto is_beyond_help = [&](const std::string& path) {
      const LoadFailure& failure = *result_.attempts[path].failure;
      return failure.kind == LoadFailure::Kind::kMissing &&
             failure.copies.size() < failure.what.size();
    };
    failed.erase(std::remove_if(failed.begin(), failed.end(), is_beyond_help), failed.end());
    if (!failed.empty()) ImportThoseThatName(failed);
    for (const std::string& path : failed) {
      if (imported_.count(path) > 0) continue;
      // Compiled code opens a plugin, after whatever else of the package it has loaded.
      if (!IsPythonModule(path, ElfOf(path))) process_.Merge(result_.everything);
      OpenApart(path, Reach::kUnseen, HelpFor(path));
    }
    for (const std::string& path : libraries_) {
      if (result_.attempts.count(path) == 0 && ElfOf(path).has_kernels) {
        OpenApart(path, Reach::kUnseen, HelpFor(path));
      }
    }
  }

  Installation& installation_;
  const LibraryOwners& owners_;
  Subject& subject_;
  Distribution& package_;
  const std::vector<Subject*>& hosts_;
  std::set<std::string> required_;
  Process process_;
  ImportedPackage result_;
  std::vector<std::string> libraries_;  // Those for this CPU.
  std::map<FileId, std::string> own_;
  std::map<std::string, int> alternatives_;  // How many have each AlternativesKey().
  std::set<std::string> linked_;
  std::set<std::string> imported_;  // The modules that an import has come to, in its own order.
  std::set<std::pair<std::string, bool>> settled_;
  ImportTrace* trace_ = nullptr;
  std::size_t next_step_ = 0;
  std::vector<ImportStep> loads_;
  bool has_unfollowed_load_ = false;
  bool modules_are_global_ = false;
  bool is_lazy_ = false;
};

}  // namespace

bool IsPythonModule(const std::string& path, const ElfLibrary& library) {
  const std::string name = BaseName(path);
  return library.Defines("PyInit_" + name.substr(0, name.find('.')));
}

ImportedPackage ImportPackage(Installation& installation, const LibraryOwners& owners,
                              Subject& subject, const std::vector<Subject*>& hosts,
                              Process process) {
  return PackageImport(installation, owners, subject, hosts, std::move(process)).Run();
}

}  // namespace isaprobe::internal
