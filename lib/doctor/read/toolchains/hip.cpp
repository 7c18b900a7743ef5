// Tries hipcc, or the clang that it would start.

#include <iterator>
#include <optional>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "isaprobe/subprocess.h"
#include "isaprobe/version.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/core/system/programs.h"
#include "lib/doctor/read/records/source_build.h"
#include "lib/doctor/read/toolchains/recipe.h"
#include "lib/doctor/read/toolchains/trials.h"
#include "lib/doctor/read/toolchains/workbench.h"

namespace isaprobe::internal {
namespace {

// Every clang that builds HIP knows this processor, and so do all device libraries.
constexpr char kTrialTarget[] = "--offload-arch=gfx906";

constexpr char kHipPortrait[] = R"(
  #include <hip/hip_runtime.h>
  isaprobe_runtime HIP_VERSION_MAJOR HIP_VERSION_MINOR
)";
// With no header to read, this goes through the device libraries and both linkers in no time.
constexpr char kDeviceFunction[] = R"(
  extern "C" __attribute__((device)) float __ocml_sin_f32(float);
  __attribute__((device, used)) float Sine(float x) { return __ocml_sin_f32(x); }
  int main() {}
)";
constexpr char kHipKernel[] = R"(
  #include <hip/hip_runtime.h>
  #include <array>
  #include <memory>
  __global__ void Sine(float* x) { x[threadIdx.x] = sinf(*x) + warpSize; }
)";

std::vector<std::string> ProcessorsOf(const ToolResult& listing, const std::string& device_libs) {
  std::vector<std::string> processors;
  for (const std::string& word : SplitOn(listing.out + listing.err, " \t\n")) {
    if (!absl::StartsWith(word, "gfx")) continue;
    if (device_libs.empty() ||
        Stat(JoinPath(device_libs, absl::StrCat("oclc_isa_version_", word.substr(3), ".bc")))
            .is_file) {
      AddOnce(processors, word);
    }
  }
  return processors;
}

}  // namespace

void TryHip(Recipe& recipe, Workbench& bench) {
  SourceBuild& build = recipe.build;
  const std::string portrait = bench.Write(absl::StrCat(kSelfPortrait, kHipPortrait), ".hip");
  std::vector<Workbench::Command> commands = {
      {recipe.compile,
       {kTrialTarget, "-v", "--cuda-device-only", "-nogpulib", "-E", "-x", "hip", portrait, "-o",
        "-"}},
      {recipe.compile,
       {kTrialTarget, "-v", "-nogpuinc", "--hip-link", "-x", "hip",
        bench.Write(kDeviceFunction, ".hip"), "-o", bench.Write("", ".out")}}};
  absl::c_copy(CxxCommands(recipe, bench), std::back_inserter(commands));
  const std::vector<ToolResult> results = bench.Run(commands);
  const std::string log = results[0].err + results[1].err;
  const std::optional<Version> clang =
      FirstVersion(log, R"(clang version (\d{1,3}\.\d{1,3}\.\d{1,3}))");
  if (!clang) {
    const BuildError error = ErrorOf(results[0]).value_or(BuildError());
    build.compiler.problem =
        Printable(absl::StrCat(build.compiler.path, " starts no clang: ", error.line));
    build.compiler.interrupted = error.kind == BuildError::Kind::kNoAnswer;
    return;
  }
  build.compiler.kind = "clang";
  build.compiler.version = *clang;
  build.compiler.path = JoinPath(FirstGroup(log, "InstalledDir: (.*)").value_or(""), "clang++");
  build.compiler.steered = false;
  build.home = FirstGroup(log, "Found HIP installation: (.*), version").value_or(build.home);
  build.gcc_folder = RealPath(FirstGroup(log, "Selected GCC installation: (.*)").value_or(""));
  build.device_libs =
      FirstGroup(log, R"(-mlink-builtin-bitcode "?(/[^"]*?)/(?:hip|ocml)\.bc)").value_or("");
  // A clang that links no such file writes version 4.
  build.code_object =
      ParseNumber(FirstGroup(log, R"(oclc_abi_version_(\d)00)").value_or("4")).value_or(0);
  build.host = CompilerIn(results[0].out, build.compiler.path);
  build.headers = Told(results[0].out, "runtime");
  NoteSystemHeaders(results[0].out, build);
  build.error = ErrorOf(results[0]);
  if (!build.error) build.error = ErrorOf(results[1]);
  NoteCxxResults(absl::MakeConstSpan(results).subspan(2), build);

  // Nothing says which clang and C++ library go with HIP's headers, so they are always compiled.
  commands = {{{build.compiler.path},
               {"--target=amdgcn-amd-amdhsa", "-nogpulib", "--print-supported-cpus"}}};
  if (!build.error) {
    commands.push_back({recipe.compile,
                        {kTrialTarget, "--cuda-device-only", "-fsyntax-only", "-x", "hip",
                         bench.Write(kHipKernel, ".hip")}});
  }
  const std::vector<ToolResult> more = bench.Run(commands);
  build.processors = ProcessorsOf(more[0], build.device_libs);
  build.was_compiled = more.size() > 1;
  if (build.was_compiled) build.error = ErrorOf(more[1]);
}

}  // namespace isaprobe::internal
