#include "lib/doctor/read/packages/bindings.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "isaprobe/version.h"
#include "lib/core/elf/elf_library.h"
#include "lib/core/elf/image_paths.h"
#include "lib/core/elf/library_search.h"
#include "lib/core/model/gpu.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/files.h"
#include "lib/core/system/search.h"
#include "lib/doctor/read/binaries/strings.h"
#include "lib/doctor/read/binaries/usual.h"
#include "lib/doctor/read/loader/process.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/python/source.h"
#include "lib/doctor/read/records/image.h"
#include "lib/doctor/read/records/loading.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {
namespace {

// A program that names one of these has no GPU path without it. NCCL, nvJPEG and the like serve
// only some uses.
constexpr const char* kNeededLibraries[] = {"libcudart.so", "libcublas.so", "libcudnn.so",
                                            "libamdhip64.so"};
// cuDNN is a small front, which opens these when they are first used.
constexpr char kNeededCudnnParts[] =
    "libcudnn_graph.so* libcudnn_ops.so* libcudnn_cnn.so* libcudnn_*_infer.so*";
// The first kernels of these show every GPU that the release serves.
constexpr char kTellingLibraries[] =
    "libcublasLt.so* libcudnn_ops.so* libcudnn_ops_infer.so* libcurand.so*";

// auditwheel renames a copy, as in "libcudnn-74a4c495.so.9.1.0".
bool IsCudnnFront(const std::string& path) { return MatchesAny(BaseName(path), "libcudnn[.-]*"); }

std::string LoadedWithStem(const Process& process, const std::string& stem) {
  for (const auto& [name, library] : process.loaded()) {
    if (absl::StartsWith(name, stem)) return library->path;
  }
  return "";
}

// The entry of LD_LIBRARY_PATH that holds `file`, as the user spelt it, or "".
std::string LibraryPathEntry(const Installation& installation, const std::string& file) {
  for (const std::string& entry :
       SplitOn(installation.search().Variable("LD_LIBRARY_PATH").value_or(""), ":;")) {
    if (!file.empty() && RealPath(entry) == DirName(file)) return entry;
  }
  return "";
}

void NoteReplacement(const Installation& installation, const std::string& path,
                     const std::string& part_of, Bindings& bindings) {
  if (absl::c_any_of(bindings.replaced,
                     [&](const Replacement& each) { return each.path == path; })) {
    return;
  }
  const std::string entry = LibraryPathEntry(installation, path);
  bindings.replaced.push_back({path, entry.empty() ? DirName(path) : entry, part_of});
}

bool IsInWheel(const Installation& installation, const std::string& path) {
  const std::string copy = installation.WheelCopy(BaseName(path));
  return !copy.empty() && Stat(copy).id == Stat(path).id;
}

// From glibc 2.41, dlopen() no longer makes the stack executable, unless a tunable says so.
bool RefusesExecutableStack(Installation& installation, const Process& process) {
  const auto& glibc = installation.libraries().Read(process.Find("libc.so.6"));
  return glibc.ok() && (*glibc)->HasVersion("GLIBC_2.41") &&
         !absl::StrContains(installation.search().Variable("GLIBC_TUNABLES").value_or(""),
                            "glibc.rtld.execstack=2");
}

}  // namespace

bool Imports(const ElfLibrary& library, absl::string_view function) {
  return absl::c_any_of(library.Imports(),
                        [&](const Import& each) { return each.name == function; });
}

bool LinksGpuLibrary(const ElfLibrary& library) {
  return absl::c_any_of(library.needed, [](const std::string& name) {
    return IsVendorLibrary(name) || name == "libcuda.so.1";
  });
}

std::vector<std::vector<std::string>> NeededByName(Installation& installation,
                                                   const std::string& path,
                                                   const ElfLibrary& library) {
  std::vector<std::vector<std::string>> needed;
  if ((IsVendorLibrary(BaseName(path)) && !IsCudnnFront(path)) || !Imports(library, "dlopen")) {
    return needed;
  }
  const TellingStrings& strings = installation.StringsOf(path);
  if (IsCudnnFront(path)) {
    const std::string major =
        absl::StrCat(LeadingVersion(Between(library.soname, ".so.", "")).value_or(Version{}).major);
    for (const std::string& name : strings.libraries) {
      if (!MatchesAny(name, kNeededCudnnParts) || absl::StartsWith(name, "libcudnn_adv")) continue;
      needed.push_back({name});
      if (absl::EndsWith(name, ".so")) {
        needed.back().insert(needed.back().begin(), absl::StrCat(name, ".", major));
      }
    }
    return needed;
  }
  for (const char* family : kNeededLibraries) {
    const auto is_of_family = [&](const std::string& name) {
      return LibraryWord(name) == LibraryWord(family);
    };
    if (absl::c_any_of(library.needed, is_of_family)) continue;
    std::vector<std::string> names;
    // The newest comes first, and the name with no number last.
    std::copy_if(strings.libraries.rbegin(), strings.libraries.rend(), std::back_inserter(names),
                 is_of_family);
    if (names.empty() && strings.looks_up_cudnn && is_of_family("libcudnn") &&
        !Imports(library, "cudnnCreate")) {
      names = {"libcudnn.so.9", "libcudnn.so", "libcudnn.so.8"};  // In onnxruntime's order.
      // PaddlePaddle asks only for the plain name, which its users put on the path.
      const std::vector<std::string> folders =
          SplitOn(installation.search().Variable("LD_LIBRARY_PATH").value_or(""), ":");
      if (FirstFileIn(folders, names[0]).empty() && !FirstFileIn(folders, names[1]).empty()) {
        std::swap(names[0], names[1]);
      }
    }
    // A file that names the runtimes of both vendors picks one, and a runtime inside it needs none.
    const bool is_a_choice =
        (is_of_family("libcudart") && strings.static_cuda) ||
        (is_of_family("libamdhip64") && absl::c_any_of(strings.libraries, IsNvidiaLibrary));
    if (!names.empty() && !is_a_choice) needed.push_back(std::move(names));
  }
  return needed;
}

std::optional<LoadFailure> OpenNamedLibraries(Installation& installation,
                                              const LoadedLibrary& library, const LoaderHelp& help,
                                              Process& process, Bindings& bindings,
                                              std::vector<std::string>& opened) {
  const auto find = [&](const std::string& name) {
    std::string path =
        help.beforehand && process.loaded().count(name) == 0 ? help.beforehand(name) : "";
    if (path.empty()) path = process.Find(name, library.path);
    return path.empty() && help.on_failure ? help.on_failure(name) : path;
  };
  LoadFailure missing{LoadFailure::Kind::kMissing, {}, library.path};
  missing.is_by_name = true;
  for (const std::vector<std::string>& names :
       NeededByName(installation, library.path, *library.elf)) {
    std::string path;
    for (const std::string& name : names) path = path.empty() ? find(name) : path;
    if (const std::string stem = names.back() + ".";
        path.empty() && installation.StringsOf(library.path).stems.count(stem) > 0) {
      path = LoadedWithStem(process, stem);
    }
    if (path.empty()) {
      missing.what.push_back(names[0]);
      continue;
    }
    if (std::optional<LoadFailure> failure = process.Open(path, help)) return failure;
    opened.push_back(path);
  }
  if (!missing.what.empty()) return missing;
  if (IsVendorLibrary(BaseName(library.path)) || !Imports(*library.elf, "dlopen")) {
    return std::nullopt;
  }
  for (const std::string& name : installation.StringsOf(library.path).libraries) {
    if (absl::StrContains(name, ".so.") && find(name).empty()) AddOnce(bindings.absent, name);
  }
  return std::nullopt;
}

void NoteBinding(Installation& installation, const LoadedLibrary& library, const Process& process,
                 bool is_needed, Bindings& bindings) {
  const std::string name = BaseName(library.path);
  if (library.replaces_own_copy) NoteReplacement(installation, library.path, "", bindings);
  for (const std::string& own : IsCudnnFront(name) ? Glob(DirName(library.path), "libcudnn_*.so.*")
                                                   : std::vector<std::string>()) {
    const std::string found = process.Find(BaseName(own), library.path);
    if (!found.empty() && Stat(found).size != Stat(own).size) {
      NoteReplacement(installation, found, library.path, bindings);
    }
  }
  if (is_needed && library.elf->needs_executable_stack &&
      RefusesExecutableStack(installation, process)) {
    AddOnce(bindings.executable_stacks, library.path);
  }
  if (!IsVendorLibrary(name) && !library.elf->has_kernels) return;
  bindings.paths.emplace(name, library.path);
  const auto is_known = [&](const OutsideLibrary& each) { return each.path == library.path; };
  if (!is_needed || !IsNvidiaLibrary(name) || absl::c_any_of(bindings.outside, is_known) ||
      IsInWheel(installation, library.path)) {
    return;
  }
  OutsideLibrary outside{library.path, CudaOfLibrary(name)};
  if (!outside.cuda) outside.cuda = LinkedCuda(*library.elf);
  if (MatchesAny(name, kTellingLibraries)) {
    outside.containers =
        SampleContainers(FollowLinks(library.path, installation.search()), kEnoughContainers)
            .value_or(Containers());
    if (!outside.cuda) outside.cuda = CudaOfFile(installation, library.path, *library.elf);
  }
  if (outside.cuda || !outside.containers.empty()) bindings.outside.push_back(std::move(outside));
}

std::optional<Version> LinkedCuda(const ElfLibrary& library) {
  for (const std::string& name : library.needed) {
    if (const std::optional<Version> cuda = CudaOfLibrary(name)) return cuda;
  }
  return std::nullopt;
}

std::optional<Version> CudaOfFile(Installation& installation, const std::string& path,
                                  const ElfLibrary& library) {
  if (const std::optional<Version> cuda = LinkedCuda(library)) return cuda;
  // A runtime that is linked in opens the driver by name.
  return Imports(library, "dlopen") ? installation.StringsOf(path).static_cuda : std::nullopt;
}

std::string CxxAbiOf(const ElfLibrary& library) {
  std::string abi;
  for (const Import& symbol : library.Imports()) {
    if (absl::StartsWith(symbol.name, "_ZNSt7__cxx1112basic_string")) return "1";
    if (absl::StartsWith(symbol.name, "_ZNSs")) abi = "0";
  }
  return abi;
}

void LookAround(Installation& installation, LoadFailure& failure) {
  if (failure.kind != LoadFailure::Kind::kMissing) {
    failure.path_entry = LibraryPathEntry(installation, failure.provider);
    failure.is_preloaded = Contains(installation.libraries().preloads(), failure.provider);
    if (failure.kind != LoadFailure::Kind::kSymbol) return;
    failure.demangled = Demangled(failure.what[0]).substr(0, 200);
    if (const auto& user = installation.libraries().Read(failure.by); user.ok()) {
      failure.cxx_abi = CxxAbiOf(**user);
    }
    return;
  }
  failure.depends_on_working_folder = installation.libraries().has_relative_entry();
  std::vector<std::string> folders;
  for (const Place& root : installation.session().Installs(
           absl::c_any_of(failure.what, IsAmdLibrary) ? Vendor::kAmd : Vendor::kNvidia)) {
    for (const char* name : {"lib", "lib64"}) folders.push_back(JoinPath(root.path, name));
  }
  for (const std::string& library : failure.what) {
    std::string copy = installation.WheelCopy(library);
    if (copy.empty()) copy = FirstFileIn(folders, library);
    if (!copy.empty()) {
      failure.copies.emplace(library, DirName(copy));
    } else if (IsNvidiaLibrary(library) && absl::EndsWith(library, ".so")) {
      copy = installation.NumberedWheelCopy(library);
      if (!copy.empty()) failure.numbered_copies.emplace(library, copy);
    }
  }
  const std::string& first = failure.what[0];
  if (!IsVendorLibrary(first)) {
    failure.other_release = installation.libraries().OtherReleaseOf(first);
  }
  if (!CudaOfLibrary(first) || !FirstFileIn(folders, first).empty()) return;
  for (const std::string& folder : folders) {
    for (const std::string& path : Glob(folder, first.substr(0, first.find(".so")) + ".so.*")) {
      if (!failure.toolkit_cuda) failure.toolkit_cuda = CudaOfLibrary(BaseName(path));
    }
  }
}

}  // namespace isaprobe::internal
