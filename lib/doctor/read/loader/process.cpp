#include "lib/doctor/read/loader/process.h"

#include <cstddef>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/core/elf/elf_library.h"
#include "lib/core/elf/library_search.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/system/files.h"
#include "lib/doctor/read/records/loading.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {
namespace {

bool IsDriverSymbol(absl::string_view name) {
  return absl::StartsWith(name, "nvml") || absl::StartsWith(name, "cuvid") ||
         absl::StartsWith(name, "NvEncodeAPI") ||
         (absl::ConsumePrefix(&name, "cu") && !name.empty() && absl::ascii_isupper(name[0]));
}

bool IsPythonSymbol(absl::string_view name) {
  return absl::StartsWith(absl::StripPrefix(name, "_"), "Py");
}

// The copy that the file's own folders hold, or "".
std::string OwnChoice(const std::string& name, const LoadedLibrary& by) {
  return FirstFileIn(by.folders.runpath.empty() ? by.folders.rpath : by.folders.runpath, name);
}

std::vector<std::string> NeededBy(const LoadedLibrary& library) {
  std::vector<std::string> names = library.elf->needed;
  for (std::string& name : names) {
    const std::string origin = name[0] == '$' ? DirName(library.path) : "";
    if (!origin.empty()) {
      name = absl::StrReplaceAll(name, {{"$ORIGIN", origin}, {"${ORIGIN}", origin}});
    }
  }
  return names;
}

}  // namespace

Process::Process(LibrarySearch& search, const std::string& interpreter, const std::string& machine)
    : search_(&search), machine_(machine) {
  // Every Python links the last of these, so a module may use them without saying so.
  std::vector<std::string> first = search.preloads();
  if (const auto& python = search.Read(interpreter); python.ok()) {
    machine_ = (*python)->machine;
    // conda's Python names its environment's libraries for all that it loads.
    interpreter_rpath_ = search.FoldersOf(**python, interpreter, {}).rpath;
    first.insert(first.end(), (*python)->needed.begin(), (*python)->needed.end());
  }
  first.insert(first.end(),
               {"libm.so.6", "libc.so.6", "libpthread.so.0", "libdl.so.2", "libutil.so.1"});
  for (const std::string& name : first) {
    const std::string path = Find(name);
    std::vector<const LoadedLibrary*> fresh;
    if (path.empty() || Map(path, {}, fresh)) continue;
    MakeGlobal(path);
  }
}

void Process::MakeGlobal(const std::string& path) {
  for (const LoadedLibrary* library : Closure(path)) AddOnce(global_, library->elf);
}

std::string Process::Find(const std::string& name, const std::string& from) const {
  if (const auto known = loaded_.find(name); known != loaded_.end()) return known->second->path;
  if (const auto caller = loaded_.find(from); caller != loaded_.end()) {
    return search_->Find(name, caller->second->folders, machine_);
  }
  const auto& caller = search_->Read(from);
  return search_->Find(name,
                       caller.ok() ? search_->FoldersOf(**caller, from, interpreter_rpath_)
                                   : OwnFolders{interpreter_rpath_, {}},
                       machine_);
}

void Process::Merge(const Process& other) {
  for (const auto& [name, library] : other.loaded_) Know(name, library);
  for (const ElfLibrary* library : other.global_) AddOnce(global_, library);
}

void Process::Know(const std::string& name, const std::shared_ptr<const LoadedLibrary>& library) {
  if (loaded_.emplace(name, library).second) journal_.push_back(name);
}

void Process::RollBack(std::size_t mark) {
  for (; journal_.size() > mark; journal_.pop_back()) loaded_.erase(journal_.back());
}

// Breadth first, as the loader goes.
std::optional<LoadFailure> Process::Map(const std::string& path, const LoaderHelp& help,
                                        std::vector<const LoadedLibrary*>& fresh) {
  std::optional<LoadFailure> failure;
  const auto add = [&](const std::string& file, const std::string& name, const LoadedLibrary* user,
                       bool replaces_own_copy) {
    const auto& elf = search_->Read(file);
    if (!elf.ok()) {
      failure = {absl::IsDataLoss(elf.status()) ? LoadFailure::Kind::kDamaged
                                                : LoadFailure::Kind::kUnreadable,
                 {std::string(elf.status().message())},
                 user != nullptr ? user->path : "",
                 file};
      return;
    }
    // The loader knows a file by its inode, whichever link leads to it.
    const FileId id = Stat(file).id;
    const std::string key = id == FileId() ? file : absl::StrCat("#", id.first, ":", id.second);
    if (loaded_.count(key) == 0) {
      Know(key, std::make_shared<LoadedLibrary>(LoadedLibrary{
                    file, elf->get(),
                    search_->FoldersOf(**elf, file,
                                       user != nullptr ? user->folders.rpath : interpreter_rpath_),
                    replaces_own_copy}));
      fresh.push_back(loaded_[key].get());
    }
    for (const std::string& alias : {file, name, (*elf)->soname}) {
      if (!alias.empty()) Know(alias, loaded_[key]);
    }
  };
  add(path, path, nullptr, false);
  LoadFailure missing;
  for (std::size_t next = 0; next < fresh.size() && !failure; ++next) {
    const LoadedLibrary& user = *fresh[next];
    for (const std::string& name : NeededBy(user)) {
      if (loaded_.count(name) > 0 || IsDriverLibrary(name)) continue;
      std::string file = help.beforehand ? help.beforehand(name) : "";
      bool replaces_own_copy = false;
      if (file.empty()) {
        file = search_->Find(name, user.folders, machine_);
        const std::string own = user.folders.runpath.empty() ? "" : OwnChoice(name, user);
        replaces_own_copy = !own.empty() && own != file && Stat(own).id != Stat(file).id;
      }
      if (file.empty() && help.on_failure) file = help.on_failure(name);
      if (!file.empty()) {
        add(file, name, &user, replaces_own_copy);
        continue;
      }
      if (missing.what.empty()) missing.by = user.path;
      AddOnce(missing.what, name);
    }
  }
  return failure || missing.what.empty() ? failure : missing;
}

std::vector<const LoadedLibrary*> Process::Closure(const std::string& path) const {
  std::vector<const LoadedLibrary*> all = {loaded_.at(path).get()};
  std::set<const LoadedLibrary*> seen = {all[0]};
  for (std::size_t next = 0; next < all.size(); ++next) {
    for (const std::string& name : NeededBy(*all[next])) {
      const auto found = loaded_.find(name);
      if (found != loaded_.end() && seen.insert(found->second.get()).second) {
        all.push_back(found->second.get());
      }
    }
  }
  return all;
}

void Process::FindCulprit(const LoadedLibrary& library, const Import& symbol,
                          const LoaderHelp& help, LoadFailure& failure) const {
  for (const std::string& name : library.elf->needed) {
    const auto used = loaded_.find(name);
    if (used == loaded_.end()) continue;
    std::string own = OwnChoice(name, library);
    if (own.empty() && help.on_failure) own = help.on_failure(name);
    if (const auto& other = search_->Read(own); other.ok() && (*other)->Defines(symbol)) {
      failure.provider = used->second->path;
      failure.hidden = own;
      return;
    }
    // A C library's functions start with its name, as ncclMemFree of libnccl does.
    const absl::string_view stem = Between(name, "lib", ".");
    if (failure.provider.empty() && stem.size() > 2 && absl::StartsWith(symbol.name, stem)) {
      failure.provider = used->second->path;
    }
    for (const VersionNeeded& need : library.elf->VersionsNeeded()) {
      if (need.library == name && need.version == symbol.version) {
        failure.provider = used->second->path;
      }
    }
  }
}

std::optional<LoadFailure> Process::Bind(const LoadedLibrary& library,
                                         const std::vector<const LoadedLibrary*>& scope,
                                         bool uses_driver, const LoaderHelp& help) const {
  const std::vector<Import> imports = library.elf->Imports();
  for (const VersionNeeded& need : library.elf->VersionsNeeded()) {
    // glibc expands $ORIGIN in what a file links, but not in the versions that it needs, and stops.
    if (absl::StartsWith(need.library, "$")) {
      return LoadFailure{LoadFailure::Kind::kVersion, {need.version}, library.path};
    }
    const auto provider = loaded_.find(need.library);
    if (provider == loaded_.end() || provider->second->elf->HasVersion(need.version)) continue;
    LoadFailure failure{
        LoadFailure::Kind::kVersion, {need.version}, library.path, provider->second->path};
    const auto user =
        absl::c_find_if(imports, [&](const Import& each) { return each.version == need.version; });
    if (user != imports.end()) FindCulprit(library, *user, help, failure);
    return failure;
  }
  // Only whether some library has a symbol matters, and those that it links itself most often do.
  std::vector<const ElfLibrary*> linked;
  for (const std::string& name : library.elf->needed) {
    if (const auto found = loaded_.find(name); found != loaded_.end()) {
      linked.push_back(found->second->elf);
    }
  }
  for (const Import& symbol : imports) {
    const auto defines = [&](const ElfLibrary* each) { return each->Defines(symbol); };
    if (IsPythonSymbol(symbol.name) || (uses_driver && IsDriverSymbol(symbol.name)) ||
        absl::c_any_of(linked, defines) || absl::c_any_of(global_, defines) ||
        absl::c_any_of(scope, [&](const LoadedLibrary* each) { return defines(each->elf); }) ||
        absl::c_any_of(help.hosts, defines)) {
      continue;
    }
    LoadFailure failure{LoadFailure::Kind::kSymbol, {std::string(symbol.name)}, library.path};
    FindCulprit(library, symbol, help, failure);
    return failure;
  }
  return std::nullopt;
}

std::optional<LoadFailure> Process::Open(const std::string& path, const LoaderHelp& help) {
  if (loaded_.count(path) > 0) return std::nullopt;
  const std::size_t mark = Mark();
  std::vector<const LoadedLibrary*> fresh;
  std::optional<LoadFailure> failure = Map(path, help, fresh);
  if (!failure) {
    const std::vector<const LoadedLibrary*> scope = Closure(path);
    const bool uses_driver = absl::c_any_of(scope, [](const LoadedLibrary* each) {
      return absl::c_any_of(each->elf->needed, IsDriverLibrary);
    });
    // The loader binds the deepest library first.
    for (auto library = fresh.rbegin(); library != fresh.rend() && !failure; ++library) {
      failure = Bind(**library, scope, uses_driver, help);
    }
  }
  if (failure) RollBack(mark);
  return failure;
}

}  // namespace isaprobe::internal
