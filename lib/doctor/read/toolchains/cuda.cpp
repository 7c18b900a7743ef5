// Tries nvcc.

#include <iterator>
#include <optional>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "isaprobe/subprocess.h"
#include "isaprobe/version.h"
#include "lib/core/elf/library_search.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/nvidia/probe/tool_output.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/files.h"
#include "lib/core/system/programs.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/packages/tools.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/picked_tool.h"
#include "lib/doctor/read/records/source_build.h"
#include "lib/doctor/read/toolchains/recipe.h"
#include "lib/doctor/read/toolchains/trials.h"
#include "lib/doctor/read/toolchains/workbench.h"

namespace isaprobe::internal {
namespace {

// nvcc has included cuda_runtime.h before this, whose host_config.h judges the host compiler. CCCL
// compares the headers' release with nvcc's. Which C++ it gets is each project's own choice.
constexpr char kCudaHeaders[] = R"(
  #define CCCL_IGNORE_DEPRECATED_CPP_DIALECT
  #define CCCL_IGNORE_DEPRECATED_COMPILER
  #if __has_include(<cuda/std/version>)
  #include <cuda/std/version>
  #endif
)";
constexpr char kCudaPortrait[] = R"(
  isaprobe_runtime CUDART_VERSION
  #if !__has_include(<thrust/version.h>)
  isaprobe_lacks_cccl 1
  #endif
)";
constexpr char kKernel[] = R"(
  #include <cmath>
  #include <string>
  __global__ void Sine(float* x) { *x = sinf(*x); }
  void Launch(float* x) { Sine<<<1, 1>>>(x); }
)";

// glibc 2.41 began to declare C23's math functions, which CUDA's headers had declared otherwise.
constexpr Version kLastQuietGlibc = {2, 40};

// With -v, nvcc prints the settings of its nvcc.profile, and then each command.
std::string Setting(const std::string& log, const char* name) {
  return FirstGroup(log, absl::StrCat(R"((?m)^#\$ )", name, "=(.*)").c_str()).value_or("");
}

std::vector<std::string> FoldersIn(const std::string& setting, const char* flag) {
  std::vector<std::string> folders;
  for (const std::string& word : SplitOn(setting, absl::StrContains(setting, '"') ? "\"" : " ")) {
    absl::string_view folder = word;
    if (absl::ConsumePrefix(&folder, flag) && Stat(std::string(folder)).is_folder) {
      folders.push_back(RealPath(std::string(folder)));
    }
  }
  return folders;
}

std::string FindTool(const std::string& log, const std::string& name) {
  return absl::StrContains(name, '/') ? name
                                      : FirstFileIn(SplitOn(Setting(log, "PATH"), ":"), name);
}

void NoteWheels(Installation& installation, SourceBuild& build) {
  const Package* nvcc = installation.Find("nvidia-cuda-nvcc");
  if (nvcc == nullptr ||
      !absl::StartsWith(RealPath(build.compiler.path), RealPath(nvcc->folder) + "/")) {
    return;
  }
  for (const char* name :
       {"nvidia-cuda-nvcc", "nvidia-cuda-crt", "nvidia-nvvm", "nvidia-cuda-runtime"}) {
    if (const Package* wheel = installation.Find(name)) build.wheels[name] = wheel->version;
  }
}

// Compiling takes a second, so it is left out where NVIDIA's own checks have vouched for the set:
// a gcc that host_config.h allows, with its own C++ library, and a whole toolkit of one release.
bool IsVouchedFor(const SourceBuild& build, const std::string& log) {
  const Version release = Release(build.compiler.version);
  // cicc tells no version, and pip installs it apart from nvcc.
  const bool is_from_pip = absl::StrContains(RealPath(build.compiler.path), "/nvidia/cu1");
  const bool is_one_release =
      build.headers == release && (!is_from_pip || !build.wheels.empty()) &&
      absl::c_all_of(build.wheels, [&](const auto& wheel) {
        return Release(LeadingVersion(wheel.second).value_or(Version{})) == release;
      });
  const bool is_whole =
      absl::c_none_of(std::vector<std::string>{"cicc", "cudafe++", "ptxas", "fatbinary"},
                      [&](const std::string& name) { return FindTool(log, name).empty(); }) &&
      Stat(JoinPath(Setting(log, "NVVMIR_LIBRARY_DIR"), "libdevice.10.bc")).is_file;
  return is_one_release && is_whole && build.host.name == "gcc" &&
         build.host.version.major == build.libstdcxx && build.glibc &&
         *build.glibc <= kLastQuietGlibc && !absl::StrContains(log, "__NV_NO_HOST_COMPILER_CHECK");
}

// torch keeps a table of its own, which it applies to $CXX. It takes any path for a gcc.
void NoteTorchLimit(Installation& installation, const Recipe& recipe, SourceBuild& build) {
  const std::string source =
      ReadFile(installation.Module("torch/utils/cpp_extension.py")).value_or("");
  const absl::string_view table = Between(
      source, recipe.is_cxx_bare_clang ? "\nCUDA_CLANG_VERSIONS" : "\nCUDA_GCC_VERSIONS", "}");
  const std::string row =
      absl::StrCat("'", Release(build.compiler.version).ToString(), R"(': .*, \((\d\d), 0\)\))");
  build.torch->first_refused_cxx =
      ParseNumber(FirstGroup(table, row.c_str()).value_or("")).value_or(0);
}

}  // namespace

void TryCuda(Recipe& recipe, Workbench& bench, Installation& installation) {
  SourceBuild& build = recipe.build;
  const std::string portrait =
      bench.Write(absl::StrCat(kCudaHeaders, kSelfPortrait, kCudaPortrait), ".cu");
  std::vector<Workbench::Command> commands = {{{build.compiler.path}, {"--version"}},
                                              {recipe.compile, {"-v", "-E", portrait}}};
  absl::c_copy(CxxCommands(recipe, bench), std::back_inserter(commands));
  if (recipe.cxx.empty()) {
    commands.push_back(
        {recipe.compile, {bench.Write("int main() {}", ".cpp"), "-o", bench.Write("", ".out")}});
  }
  const std::vector<ToolResult> results = bench.Run(commands);
  const std::optional<Banner> banner = ParseCudaBanner(results[0].out);
  if (!banner) {
    if (absl::StrContains(results[0].out, "clang version")) build.host.name = "clang";
    build.compiler.problem = NoAnswer(build.compiler.path, results[0], "its version");
    build.compiler.interrupted =
        ErrorOf(results[0]).value_or(BuildError()).kind == BuildError::Kind::kNoAnswer;
    return;
  }
  build.compiler.version = banner->version;
  const std::string& output = results[1].out;
  const std::string& log = results[1].err;
  const std::string host = FirstGroup(log, R"((?m)^#\$ (.*?) -(?:std=|D|E ))").value_or("");
  build.host = CompilerIn(output, FindTool(log, absl::StrReplaceAll(host, {{"\"", ""}})));
  NoteSystemHeaders(output, build);
  if (const std::optional<Version> number = Told(output, "runtime")) {
    build.headers = Version{number->major / 1000, number->major % 1000 / 10};
  }
  if (Told(output, "lacks_cccl")) build.absent_headers.emplace_back("thrust/version.h");
  build.include_folders = FoldersIn(Setting(log, "INCLUDES"), "-I");
  build.library_folders = FoldersIn(Setting(log, "LIBRARIES"), "-L");
  NoteWheels(installation, build);
  if (build.torch) NoteTorchLimit(installation, recipe, build);
  // nvcc lists no target with a suffix, but its ptxas does.
  const PickedTool ptxas = AskTool(installation, kPtxas, FindTool(log, "ptxas"));
  if (Release(ptxas.version) == Release(build.compiler.version)) {
    build.compiler.targets = ptxas.targets;
  }
  build.error = ErrorOf(results[1]);
  if (!build.error && !IsVouchedFor(build, log)) {
    build.was_compiled = true;
    build.error = ErrorOf(
        bench.Run(recipe.compile, {"-c", bench.Write(absl::StrCat(kCudaHeaders, kKernel), ".cu"),
                                   "-o", bench.Write("", ".o")}));
  }
  if (!recipe.cxx.empty()) {
    NoteCxxResults(absl::MakeConstSpan(results).subspan(2), build);
  } else if (!build.error) {
    build.error = ErrorOf(results[2]);
  }
}

}  // namespace isaprobe::internal
