#include "lib/doctor/read/toolchains/trials.h"

#include <cstddef>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "isaprobe/subprocess.h"
#include "isaprobe/version.h"
#include "lib/core/support/strings.h"
#include "lib/doctor/read/records/source_build.h"
#include "lib/doctor/read/toolchains/recipe.h"
#include "lib/doctor/read/toolchains/workbench.h"

namespace isaprobe::internal {
namespace {

// ATen/cuda/CUDAContext.h includes these, and so do most extensions of torch.
constexpr char kExtensionHeaders[] = R"(
  #if __has_include(<c10/util/C++17.h>) && __cplusplus < 202002L
  #include <c10/util/C++17.h>
  #endif
  #if !__has_include(<cuda_runtime_api.h>)
  isaprobe_absent cuda_runtime_api.h
  #endif
  #if !__has_include(<cublas_v2.h>)
  isaprobe_absent cublas_v2.h
  #endif
  #if !__has_include(<cusparse.h>)
  isaprobe_absent cusparse.h
  #endif
  #if !__has_include(<cusolverDn.h>)
  isaprobe_absent cusolverDn.h
  #endif
)";

}  // namespace

std::optional<Version> Told(const std::string& output, const char* key) {
  const std::size_t at = output.rfind(absl::StrCat("isaprobe_", key));
  if (at == std::string::npos) return std::nullopt;
  // gcc puts line markers around a macro that comes from a system header.
  std::vector<int> numbers;
  for (const std::string& line : SplitOn(Between(output.substr(at), key, "isaprobe_"), "\n")) {
    if (line[0] == '#') continue;
    for (const std::string& word : SplitOn(line, " L")) {
      if (const std::optional<int> number = ParseNumber(word)) numbers.push_back(*number);
    }
  }
  if (numbers.empty()) return std::nullopt;
  return Version{numbers[0], numbers.size() > 1 ? numbers[1] : 0,
                 numbers.size() > 2 ? numbers[2] : -1};
}

HostCompiler CompilerIn(const std::string& output, std::string path) {
  const std::optional<Version> clang = Told(output, "clang");
  const std::optional<Version> gcc = Told(output, "gcc");
  if (!gcc) return {std::move(path)};
  // A compiler that has only part of a standard gives a date before that standard's.
  const int date = Told(output, "standard").value_or(Version{}).major;
  const int standard = date >= 202302 ? 23 : date >= 202002 ? 20 : date >= 201703 ? 17 : 14;
  return {std::move(path), clang ? "clang" : "gcc", clang.value_or(*gcc), standard};
}

void NoteSystemHeaders(const std::string& output, SourceBuild& build) {
  build.glibc = Told(output, "glibc");
  build.libstdcxx = Told(output, "libstdcxx").value_or(Version{}).major;
}

std::vector<Workbench::Command> CxxCommands(const Recipe& recipe, Workbench& bench) {
  if (recipe.cxx.empty()) return {};
  const bool is_extension = recipe.build.torch && !recipe.build.is_hip;
  const std::string portrait =
      bench.Write(absl::StrCat(kSelfPortrait, is_extension ? kExtensionHeaders : ""), ".cpp");
  std::vector<std::string> link = {"-shared", "-fPIC", bench.Write("", ".cpp"), "-o",
                                   bench.Write("", ".so")};
  absl::c_copy(recipe.libraries, std::back_inserter(link));
  return {{recipe.cxx, {"-E", "-P", portrait}}, {recipe.cxx, link}};
}

void NoteCxxResults(absl::Span<const ToolResult> results, SourceBuild& build) {
  if (results.empty()) return;
  build.cxx = CompilerIn(results[0].out, build.cxx.path);
  for (const std::string& line : SplitOn(results[0].out, "\n")) {
    absl::string_view header = absl::StripAsciiWhitespace(line);
    if (absl::ConsumePrefix(&header, "isaprobe_absent ")) build.absent_headers.emplace_back(header);
  }
  for (const ToolResult& result : results) {
    if (build.error) return;
    build.error = ErrorOf(result);
    if (result.ending == Ending::kAbsent || result.ending == Ending::kNotExecutable) {
      build.error = {BuildError::Kind::kNoHost, "", build.cxx.path + " cannot be run"};
    }
  }
}

}  // namespace isaprobe::internal
