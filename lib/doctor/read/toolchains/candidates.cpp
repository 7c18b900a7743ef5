#include "lib/doctor/read/toolchains/candidates.h"

#include <cstddef>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "isaprobe/subprocess.h"
#include "isaprobe/version.h"
#include "lib/core/amd/probe/install.h"
#include "lib/core/elf/library_search.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/files.h"
#include "lib/core/system/programs.h"
#include "lib/core/system/run_tools.h"
#include "lib/core/system/search.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/builders.h"
#include "lib/doctor/read/records/source_build.h"
#include "lib/doctor/read/toolchains/recipe.h"

namespace isaprobe::internal {
namespace {

std::string Value(Search& search, const char* name) { return search.Variable(name).value_or(""); }

// Without those that lack `file`, or that lead to the same one as an earlier folder.
std::vector<std::string> FoldersWith(const std::vector<std::string>& folders, const char* file) {
  std::vector<std::string> kept;
  std::set<std::string> seen;
  for (const std::string& folder : folders) {
    const std::string path = JoinPath(folder, file);
    if (!folder.empty() && Stat(path).is_file && seen.insert(RealPath(path)).second) {
      kept.push_back(folder);
    }
  }
  return kept;
}

std::vector<std::string> RootsOf(Installation& installation, const SourceBuild& current) {
  std::vector<std::string> roots = {current.home};
  for (const Place& root : installation.session().Installs(current.vendor())) {
    roots.push_back(root.path);
  }
  for (const Place& bin : installation.search().Folders("PATH")) roots.push_back(DirName(bin.path));
  // nvcc looks for its parts beside the name that it was started by, so a link to it finds none.
  for (std::string& root : roots) {
    const std::string nvcc = JoinPath(root, "bin/nvcc");
    if (ReadLink(nvcc) && !Stat(nvcc + ".profile").Exists() &&
        Stat(RealPath(nvcc) + ".profile").Exists()) {
      root = DirName(DirName(RealPath(nvcc)));
    }
  }
  return roots;
}

std::vector<std::string> CompilerFolders(Installation& installation,
                                         const std::vector<std::string>& roots) {
  Search& search = installation.search();
  std::vector<std::string> folders;
  for (const Place& bin : search.Folders("PATH")) folders.push_back(bin.path);
  for (const std::string& root : roots) folders.push_back(JoinPath(root, "bin"));
  for (const std::vector<Place>& prefixes :
       {search.PackagePrefixes(), search.SpackInstalls("gcc")}) {
    for (const Place& prefix : prefixes) folders.push_back(JoinPath(prefix.path, "bin"));
  }
  for (const char* pattern :
       {"usr/bin", "usr/local/bin", "opt/rh/*toolset-*/root/usr/bin", "usr/lib/llvm-*/bin"}) {
    absl::c_copy(Glob(search.System("/"), pattern), std::back_inserter(folders));
  }
  return folders;
}

// The C compiler that goes with a C++ compiler.
std::string CDriverOf(const std::string& cxx) {
  return JoinPath(
      DirName(cxx),
      absl::StrReplaceAll(BaseName(cxx), {{"clang++", "clang"}, {"g++", "gcc"}, {"c++", "cc"}}));
}

// gcc comes before clang. A gcc that is newer than the system's may need a newer libstdc++ than the
// program that loads its code has, so those come after the older ones.
std::vector<std::string> HostCompilers(Installation& installation,
                                       const std::vector<std::string>& roots,
                                       const SourceBuild& current) {
  Search& search = installation.search();
  std::vector<std::string> paths = {
      JoinPath(DirName(current.host.path),
               absl::StrReplaceAll(
                   BaseName(current.host.path),
                   {{"clang++", "clang++"}, {"clang", "clang++"}, {"gcc", "g++"}, {"cc", "c++"}})),
      ProgramOnPath(Value(search, "CXX"), search), search.System("/usr/bin/g++")};
  const std::string current_host = paths[0];
  const std::string system = RealPath(paths[2]);
  for (const std::string& folder : CompilerFolders(installation, roots)) {
    for (const char* pattern :
         {"g++", "g++-[0-9]*", "*-conda-linux-gnu-g++", "clang++", "clang++-[0-9]*"}) {
      absl::c_copy(Glob(folder, pattern), std::back_inserter(paths));
    }
  }
  std::set<std::string> seen;
  std::vector<ToolCall> calls;
  for (const std::string& path : paths) {
    // ccache's links all lead to one file, and are found again in their own folders.
    if (Stat(path).executable && Stat(path).is_file && Stat(CDriverOf(path)).executable &&
        seen.insert(RealPath(path)).second) {
      calls.push_back(Question({path, "-dumpversion"}, installation.session().options().timeout));
    }
  }
  const std::vector<ToolResult> results = RunTools(calls, &search.environment());
  const auto major_of = [&](std::size_t i) {
    return LeadingVersion(results[i].out).value_or(Version{}).major;
  };
  int usual = 0;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    if (RealPath(calls[i].argv[0]) == system) usual = major_of(i);
  }
  std::multimap<std::tuple<bool, bool, bool, int>, std::string> ranked;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const std::string& path = calls[i].argv[0];
    const bool is_clang = absl::StrContains(BaseName(path), "clang");
    const bool is_newer = usual > 0 && major_of(i) > usual && !is_clang;
    if (major_of(i) == 0) continue;
    ranked.emplace(
        std::tuple(path != current_host, is_clang, is_newer, is_newer ? major_of(i) : -major_of(i)),
        path);
  }
  paths.clear();
  for (const auto& [rank, path] : ranked) paths.push_back(path);
  return paths;
}

std::vector<std::string> ClangFolders(Installation& installation,
                                      const std::vector<std::string>& roots,
                                      const SourceBuild& current) {
  std::vector<std::string> folders = {DirName(current.compiler.path)};
  for (const std::string& root : roots) {
    absl::c_copy(RocmInstall(root).UsualBins(), std::back_inserter(folders));
  }
  for (const std::string& folder : CompilerFolders(installation, roots)) {
    folders.push_back(DirName(RealPath(JoinPath(folder, "clang++"))));
  }
  return FoldersWith(folders, "clang++");
}

// `flags` without an option that matches one of `names`, and without its value.
std::string WithoutOption(const std::string& flags, const char* names) {
  std::vector<std::string> kept;
  bool is_value = false;
  for (const std::string& word : SplitOn(flags, " \t\n")) {
    const bool is_option = MatchesAny(word.substr(0, word.find('=')), names);
    if (!is_option && !is_value) kept.push_back(word);
    is_value = is_option && !absl::StrContains(word, '=');
  }
  return absl::StrJoin(kept, " ");
}

std::string WithOption(const std::string& flags, const char* name, const std::string& value) {
  const std::string quote = absl::StrContains(value, ' ') ? "\"" : "";
  return absl::StrCat(flags, flags.empty() ? "" : " ", name, "=", quote, value, quote);
}

// Puts `bin` just before the first folder that has the program, so that it hides as little as it
// can. PATH is left alone if that would change which Python runs.
void AddToPath(const std::string& bin, const char* program, Search& search, Variables& variables) {
  const std::string now = ProgramOnPath(program, search);
  if (!Stat(JoinPath(bin, program)).executable ||
      (!now.empty() && RealPath(DirName(now)) == RealPath(bin))) {
    return;
  }
  std::vector<std::string> folders = Without(SplitOn(Value(search, "PATH"), ":"), {bin});
  folders.insert(absl::c_find_if(folders,
                                 [&](const std::string& folder) {
                                   return Stat(JoinPath(folder, program)).executable;
                                 }),
                 bin);
  const std::string path = absl::StrJoin(folders, ":");
  Search changed = search.With("PATH", path);
  const std::string python = ProgramOnPath("python3", search);
  if (python.empty() || python == ProgramOnPath("python3", changed)) {
    variables.emplace_back("PATH", path);
  }
}

void ReplaceIfSet(const char* name, const std::string& value, Search& search,
                  Variables& variables) {
  if (!Value(search, name).empty()) variables.emplace_back(name, value);
}

Variables CudaVariables(const std::string& root, const std::string& cxx, Search& search) {
  constexpr char kHostOptions[] = "-ccbin --compiler-bindir";
  const std::string nvcc = JoinPath(root, "bin/nvcc");
  // Of nvcc's variables, only NVCC_PREPEND_FLAGS is read by every release.
  Variables variables = {
      {"CUDA_HOME", root},
      {"CUDA_PATH", root},
      {"CUDACXX", nvcc},
      {"CC", CDriverOf(cxx)},
      {"CXX", cxx},
      {"CUDAHOSTCXX", cxx},
      {"NVCC_PREPEND_FLAGS",
       WithOption(WithoutOption(Value(search, "NVCC_PREPEND_FLAGS"), kHostOptions), "-ccbin",
                  cxx)}};
  AddToPath(DirName(nvcc), "nvcc", search, variables);
  ReplaceIfSet("NVCC_CCBIN", cxx, search, variables);
  for (const char* name : {"NVCC_APPEND_FLAGS", "CUDAFLAGS"}) {
    ReplaceIfSet(name, WithoutOption(Value(search, name), kHostOptions), search, variables);
  }
  ReplaceIfSet(kTorchBuilder.variable, nvcc, search, variables);
  for (const Builder& builder : kCompilingPackages) {
    if (!builder.is_extension) ReplaceIfSet(builder.variable, nvcc, search, variables);
  }
  return variables;
}

Variables HipVariables(const Toolchain& toolchain, Search& search) {
  const std::string& root = toolchain.at(ToolchainPart::kToolkit);
  const std::string& clang = toolchain.at(ToolchainPart::kClang);
  const std::string& gcc = toolchain.at(ToolchainPart::kHost);
  Variables variables = {{"ROCM_PATH", root},
                         {"HIP_PATH", root},
                         {"HIP_CLANG_PATH", clang},
                         {"HIPCXX", JoinPath(clang, "clang++")},
                         {"HIP_DEVICE_LIB_PATH", toolchain.at(ToolchainPart::kDeviceLibs)}};
  ReplaceIfSet("ROCM_HOME", root, search, variables);
  AddToPath(JoinPath(root, "bin"), "hipcc", search, variables);
  for (const char* name : {"HIPFLAGS", "HIPCC_COMPILE_FLAGS_APPEND", "HIPCC_LINK_FLAGS_APPEND"}) {
    const std::string others = WithoutOption(Value(search, name), "--gcc-install-dir");
    if (gcc.empty()) {
      ReplaceIfSet(name, others, search, variables);
    } else {
      variables.emplace_back(name, WithOption(others, "--gcc-install-dir", gcc));
    }
  }
  return variables;
}

void AddFolders(const char* name, const std::vector<std::string>& folders, Search& search,
                Variables& variables) {
  std::vector<std::string> all = SplitOn(Value(search, name), ":");
  for (const std::string& folder : folders) AddOnce(all, folder);
  if (!folders.empty()) variables.emplace_back(name, absl::StrJoin(all, ":"));
}

}  // namespace

std::map<ToolchainPart, std::vector<std::string>> ToolchainCandidates(Installation& installation,
                                                                      const SourceBuild& current) {
  const std::vector<std::string> roots = RootsOf(installation, current);
  if (!current.is_hip) {
    const std::vector<std::string> toolkits = FoldersWith(roots, "bin/nvcc");
    return {{ToolchainPart::kToolkit, toolkits},
            {ToolchainPart::kHost, HostCompilers(installation, toolkits, current)}};
  }
  std::vector<std::string> bitcode = {current.device_libs};
  for (const DeviceLibs& libs : installation.session().inventory().device_libs) {
    bitcode.push_back(libs.path);
  }
  // The first stands for clang's own choice.
  std::vector<std::string> gccs = {""};
  for (const std::string& file :
       Glob(installation.search().System("/usr/lib/gcc"), "*/*/libstdc++.so")) {
    gccs.push_back(DirName(file));
  }
  return {{ToolchainPart::kToolkit, FoldersWith(roots, "include/hip/hip_runtime.h")},
          {ToolchainPart::kClang, ClangFolders(installation, roots, current)},
          {ToolchainPart::kDeviceLibs, FoldersWith(bitcode, "ocml.bc")},
          {ToolchainPart::kHost, gccs}};
}

Variables VariablesFor(const Toolchain& toolchain, Vendor vendor, Search& search) {
  return vendor == Vendor::kAmd ? HipVariables(toolchain, search)
                                : CudaVariables(toolchain.at(ToolchainPart::kToolkit),
                                                toolchain.at(ToolchainPart::kHost), search);
}

Variables HelpingVariables(const std::vector<SourceBuild>& builds, Installation& installation) {
  std::vector<std::string> headers;
  std::vector<std::string> libraries;
  for (const SourceBuild& build : builds) {
    // conda keeps a toolkit's files in a folder that only nvcc knows, and pip each library's apart.
    std::vector<std::string> places = build.include_folders;
    for (const std::string& folder : installation.wheel_folders()) {
      places.push_back(JoinPath(DirName(folder), "include"));
    }
    for (const std::string& header : build.absent_headers) {
      const std::string found = FirstFileIn(places, header);
      if (!found.empty()) AddOnce(headers, found.substr(0, found.size() - header.size() - 1));
    }
    if (build.error && build.error->kind == BuildError::Kind::kLibraryMissing) {
      const std::string found =
          FirstFileIn(build.library_folders, absl::StrCat("lib", build.error->what, ".so"));
      if (!found.empty()) AddOnce(libraries, DirName(found));
    }
  }
  Variables variables;
  AddFolders("CPATH", headers, installation.search(), variables);
  AddFolders("LIBRARY_PATH", libraries, installation.search(), variables);
  return variables;
}

}  // namespace isaprobe::internal
