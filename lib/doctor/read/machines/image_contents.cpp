#include "lib/doctor/read/machines/image_contents.h"

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "isaprobe/version.h"
#include "lib/core/elf/elf_library.h"
#include "lib/core/elf/library_search.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/system/files.h"
#include "lib/core/system/programs.h"
#include "lib/core/system/search.h"
#include "lib/doctor/read/python/distributions.h"
#include "lib/doctor/read/records/container_facts.h"

namespace isaprobe::internal {
namespace {

constexpr char kWithoutPrograms[] =
    "/proc /sys /dev /tmp /var/cache /var/lib /var/log /var/tmp /usr/include /usr/share "
    "/usr/src/linux* /usr/lib/debug /usr/lib/gcc "
    "/usr/local/cuda /usr/local/cuda-[0-9]* /usr/lib/cuda /usr/lib/nvidia-cuda-toolkit /opt/cuda "
    "/opt/nvidia /opt/rocm /opt/rocm-[0-9]* */.git */__pycache__";

class Walker {
 public:
  // Python's own files are judged with their packages, so `has_binaries` is false among them.
  void Walk(const std::string& folder, bool has_binaries) {
    const absl::StatusOr<std::vector<std::string>> names = ListFolder(folder);
    if (!names.ok()) {
      if (folder != "/root" && !absl::StartsWith(folder, "/etc/") &&
          !absl::StartsWith(folder, "/var/")) {
        tree_.unread.emplace_back(names.status().message());
      }
      return;
    }
    if (MatchesAny(BaseName(folder), "site-packages dist-packages") ||
        absl::c_any_of(
            *names, [](const std::string& name) { return absl::EndsWith(name, ".dist-info"); })) {
      return AddOnce(tree_.pythons, PrefixOf(folder));
    }
    has_binaries &= !Contains(*names, "__init__.py");
    const bool is_condas = Contains(*names, "conda-meta");
    has_binaries &= !is_condas || !Stat(folder + "/bin/python").Exists();
    for (const std::string& name : *names) {
      const std::string path = JoinPath(folder, name);
      if (ReadLink(path)) continue;
      const FileInfo info = Stat(path);
      if (info.is_folder) {
        // Poetry keeps its environments among the caches.
        const bool is_cache =
            (is_condas && name == "pkgs") || (BaseName(folder) == ".cache" && name != "pypoetry");
        if (!is_cache && !MatchesAny(path, kWithoutPrograms)) Walk(path, has_binaries);
      } else if (has_binaries && info.is_file && (info.executable || IsLibraryName(name))) {
        tree_.binaries.push_back(path);
      }
    }
  }

  ImageTree Take() { return std::move(tree_); }

 private:
  // Debian's Python in /usr takes packages from /usr/local too.
  static std::string PrefixOf(const std::string& site) {
    std::string prefix = DirName(DirName(DirName(site)));
    if (!MatchesAny(site, "*/lib*/python3*/*-packages")) return site;
    const auto has_python = [](const std::string& each) {
      return !Glob(each, "bin/python*").empty();
    };
    if (Stat(prefix + "/pyvenv.cfg").is_file) return prefix;
    if (prefix == "/usr/local" && !has_python(prefix)) prefix = "/usr";
    // A second release of Python has only a name with its number.
    std::string numbered = JoinPath(prefix + "/bin", BaseName(DirName(site)));
    if (Stat(numbered).is_file && RealPath(numbered) != RealPath(prefix + "/bin/python3")) {
      return numbered;
    }
    return has_python(prefix) ? prefix : site;
  }

  ImageTree tree_;
};

std::string ReleaseOfDriver(const std::string& path) {
  return FirstGroup(RealPath(path), R"(libcuda\.so\.(\d{3}\.[\d.]+)$)").value_or("");
}

// The folders that the loader tries before the system's own, where the runtime puts the driver.
std::vector<std::string> FoldersBeforeTheDriver(Search& search) {
  std::vector<std::string> folders;
  for (const Place& place : search.Folders("LD_LIBRARY_PATH")) folders.push_back(place.path);
  for (std::string& folder : FoldersOfLdconfig()) folders.push_back(std::move(folder));
  const auto is_systems = [](const std::string& folder) {
    return MatchesAny(JoinPath(RealPath(folder), ""),
                      "/usr/lib64 /usr/lib/*-linux-gnu /lib/*-linux-gnu");
  };
  folders.erase(absl::c_find_if(folders, is_systems), folders.end());
  return folders;
}

}  // namespace

ImageTree WalkImage() {
  Walker walker;
  walker.Walk("/", /*has_binaries=*/true);
  return walker.Take();
}

std::string LibcOfImage() {
  for (const char* pattern :
       {"usr/lib/*-linux-gnu/libc.so.6", "lib/*-linux-gnu/libc.so.6", "usr/lib64/libc.so.6",
        "lib64/libc.so.6", "usr/lib/libc.so.6", "lib/libc.so.6", "lib/ld-musl-*"}) {
    for (const std::string& path : Glob("/", pattern)) {
      // An image may have a second one, of 32 bits.
      if (!absl::IsUnimplemented(ElfLibrary::Open(path).status())) return path;
    }
  }
  return "";
}

std::optional<Version> GlibcOfImage() {
  const auto libc = ElfLibrary::Open(LibcOfImage());
  if (!libc.ok() || (*libc)->HasVersion("GLIBC_0")) return std::nullopt;
  for (Version version = {2, 99}; version.minor > 0; --version.minor) {
    if ((*libc)->HasVersion("GLIBC_" + version.ToString())) return version;
  }
  return std::nullopt;
}

std::string HomeOf(const std::string& user) {
  const std::string name = user.substr(0, user.find(':'));
  if (name.empty() || MatchesAny(name, "root 0")) return "/root";
  for (const std::string& line : SplitOn(ReadFile("/etc/passwd").value_or(""), "\r\n")) {
    const std::vector<std::string> fields = absl::StrSplit(line, ':');
    if (fields.size() > 5 && (fields[0] == name || fields[2] == name)) return fields[5];
  }
  return "/";
}

void ReadRuntimeFacts(Search& search, ContainerFacts& facts) {
  const std::string disabled =
      absl::AsciiStrToLower(search.Variable("NVIDIA_DISABLE_REQUIRE").value_or(""));
  for (const auto& [name, value] : search.environment()) {
    // JetPack's variables of this form are lists of files.
    if (absl::StartsWith(name, "NVIDIA_REQUIRE_") &&
        !absl::StartsWith(name, "NVIDIA_REQUIRE_JETPACK") && !MatchesAny(disabled, "1 t true")) {
      facts.requirements[name] = value;
    }
  }
  const std::vector<std::string> compat = Glob("/usr/local/cuda/compat", "libcuda.so.*.*");
  if (compat.size() == 1) facts.compat = ReleaseOfDriver(compat[0]);
  const std::string own = FirstFileIn(FoldersBeforeTheDriver(search), "libcuda.so.1");
  facts.own_driver_release = ReleaseOfDriver(own);
  // A driver is over 20 MB, and the stub under 0.2 MB.
  constexpr std::int64_t kLargestStub = 1 << 20;
  if (!facts.own_driver_release.empty() || Stat(own).size < kLargestStub) facts.own_driver = own;
  facts.capabilities = search.Variable("NVIDIA_DRIVER_CAPABILITIES").value_or("");
}

}  // namespace isaprobe::internal
