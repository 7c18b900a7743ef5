#include "lib/environment/loader.h"

#include <cstddef>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "lib/support/containers.h"
#include "lib/support/strings.h"
#include "lib/system/files.h"

namespace isaprobe::internal {
namespace {

// The driver is the node's, and is judged by its release.
bool IsDriverLibrary(const std::string& name) {
  return absl::StartsWith(name, "libnvidia-") || absl::StartsWith(name, "libcuda.so") ||
         absl::StartsWith(name, "libnvcuvid.so");
}

bool IsDriverSymbol(absl::string_view name) {
  return absl::StartsWith(name, "nvml") || absl::StartsWith(name, "cuvid") ||
         absl::StartsWith(name, "NvEncodeAPI") ||
         (absl::ConsumePrefix(&name, "cu") && !name.empty() && absl::ascii_isupper(name[0]));
}

bool IsPythonSymbol(absl::string_view name) {
  return absl::StartsWith(absl::StripPrefix(name, "_"), "Py");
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
    if (path.empty() || Map(path, "", fresh)) continue;
    for (const LoadedLibrary* library : Closure(path)) AddOnce(global_, library->elf);
  }
}

std::string Process::Find(const std::string& name, const std::string& from) const {
  if (const auto known = loaded_.find(name); known != loaded_.end()) return known->second->path;
  const auto& caller = search_->Read(from);
  return search_->Find(name,
                       caller.ok() ? search_->FoldersOf(**caller, from, interpreter_rpath_)
                                   : OwnFolders{interpreter_rpath_, {}},
                       machine_);
}

void Process::Merge(const Process& other) {
  loaded_.insert(other.loaded_.begin(), other.loaded_.end());
}

// Breadth first, as the loader goes.
std::optional<LoadFailure> Process::Map(const std::string& path, const std::string& by,
                                        std::vector<const LoadedLibrary*>& fresh) {
  std::optional<LoadFailure> failure;
  const auto add = [&](const std::string& file, const std::string& name, const std::string& user,
                       const std::vector<std::string>& inherited) {
    const auto& elf = search_->Read(file);
    if (!elf.ok()) {
      failure = {absl::IsDataLoss(elf.status()) ? LoadFailure::Kind::kDamaged
                                                : LoadFailure::Kind::kUnreadable,
                 {std::string(elf.status().message())},
                 user,
                 file};
      return;
    }
    std::shared_ptr<const LoadedLibrary>& library = loaded_[file];
    if (library == nullptr) {
      library = std::make_shared<LoadedLibrary>(
          LoadedLibrary{file, elf->get(), search_->FoldersOf(**elf, file, inherited)});
      fresh.push_back(library.get());
    }
    loaded_.emplace(name, library);
    if (!(*elf)->soname.empty()) loaded_.emplace((*elf)->soname, library);
  };
  add(path, path, by, interpreter_rpath_);
  LoadFailure missing{LoadFailure::Kind::kMissing, {}, ""};
  for (std::size_t next = 0; next < fresh.size() && !failure; ++next) {
    const LoadedLibrary& user = *fresh[next];
    for (const std::string& name : user.elf->needed) {
      if (loaded_.count(name) > 0 || IsDriverLibrary(name)) continue;
      std::string file = search_->Find(name, user.folders, machine_);
      if (preloader_ &&
          (file.empty() || (preloads_ == Preloads::kBeforehand && OwnChoice(name, user).empty()))) {
        if (std::string by_hand = preloader_(name); !by_hand.empty()) file = std::move(by_hand);
      }
      if (file.empty()) {
        if (missing.what.empty()) missing.by = user.path;
        AddOnce(missing.what, name);
        continue;
      }
      add(file, name, user.path, user.folders.rpath);
      const std::string own = user.folders.runpath.empty() ? "" : OwnChoice(name, user);
      if (!own.empty() && own != file && Stat(own).id != Stat(file).id) AddOnce(replaced_, file);
    }
  }
  return failure || missing.what.empty() ? failure : missing;
}

// The copy that the file's own folders hold, or "".
std::string Process::OwnChoice(const std::string& name, const LoadedLibrary& by) const {
  return FirstFileIn(by.folders.runpath.empty() ? by.folders.rpath : by.folders.runpath, name);
}

std::vector<const LoadedLibrary*> Process::Closure(const std::string& path) const {
  std::vector<const LoadedLibrary*> all = {loaded_.at(path).get()};
  for (std::size_t next = 0; next < all.size(); ++next) {
    for (const std::string& name : all[next]->elf->needed) {
      if (const auto found = loaded_.find(name); found != loaded_.end()) {
        AddOnce(all, found->second.get());
      }
    }
  }
  return all;
}

void Process::FindCulprit(const LoadedLibrary& library, const Import& symbol,
                          LoadFailure& failure) const {
  for (const std::string& name : library.elf->needed) {
    const auto used = loaded_.find(name);
    if (used == loaded_.end()) continue;
    std::string own = OwnChoice(name, library);
    if (own.empty() && preloader_) own = preloader_(name);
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
                                         const std::vector<const LoadedLibrary*>& scope) const {
  const std::vector<Import> imports = library.elf->Imports();
  for (const VersionNeeded& need : library.elf->VersionsNeeded()) {
    const auto provider = loaded_.find(need.library);
    if (provider == loaded_.end() || provider->second->elf->HasVersion(need.version)) continue;
    LoadFailure failure{
        LoadFailure::Kind::kVersion, {need.version}, library.path, provider->second->path};
    const auto user =
        absl::c_find_if(imports, [&](const Import& each) { return each.version == need.version; });
    if (user != imports.end()) FindCulprit(library, *user, failure);
    return failure;
  }
  const bool uses_driver = absl::c_any_of(scope, [](const LoadedLibrary* each) {
    return absl::c_any_of(each->elf->needed, IsDriverLibrary);
  });
  for (const Import& symbol : imports) {
    const auto defines = [&](const ElfLibrary* each) { return each->Defines(symbol); };
    if (IsPythonSymbol(symbol.name) || (uses_driver && IsDriverSymbol(symbol.name)) ||
        absl::c_any_of(global_, defines) ||
        absl::c_any_of(scope, [&](const LoadedLibrary* each) { return defines(each->elf); }) ||
        absl::c_any_of(hosts_, defines)) {
      continue;
    }
    LoadFailure failure{LoadFailure::Kind::kSymbol, {std::string(symbol.name)}, library.path};
    FindCulprit(library, symbol, failure);
    return failure;
  }
  return std::nullopt;
}

std::optional<LoadFailure> Process::Open(const std::string& path) {
  if (loaded_.count(path) > 0) return std::nullopt;
  auto before = loaded_;
  std::vector<const LoadedLibrary*> fresh;
  std::optional<LoadFailure> failure = Map(path, "", fresh);
  if (!failure) {
    // The loader binds the deepest library first.
    const std::vector<const LoadedLibrary*> scope = Closure(path);
    for (auto library = fresh.rbegin(); library != fresh.rend() && !failure; ++library) {
      failure = Bind(**library, scope);
    }
  }
  if (failure) loaded_ = std::move(before);
  return failure;
}

}  // namespace isaprobe::internal
