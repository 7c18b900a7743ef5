#include "lib/doctor/judge/builds/builds.h"

#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/judge/builds/fixes.h"
#include "lib/doctor/judge/kernels/loading.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/builders.h"
#include "lib/doctor/read/records/image.h"
#include "lib/doctor/read/records/picked_tool.h"
#include "lib/doctor/read/records/source_build.h"

namespace isaprobe::internal {
namespace {

using Kind = BuildError::Kind;

std::string LabelOf(const HostCompiler& compiler) {
  if (compiler.name.empty()) return "its host compiler";
  return absl::StrCat(compiler.name, " ", compiler.version.ToString(),
                      compiler.path.empty() ? "" : absl::StrCat(" (", compiler.path, ")"));
}

std::string Product(const SourceBuild& build) {
  const char* language = build.is_hip ? "HIP" : "CUDA";
  if (!build.label.empty()) {
    return absl::StrCat("the ", language, " code that ", build.label, " compiles while it runs");
  }
  if (build.torch) return "an extension of " + build.torch->label;
  return absl::StrCat("a ", language,
                      build.builder == kCmakeBuilder.name ? " project of CMake's" : " source file");
}

Finding Failure(const SourceBuild& build, Code code, const std::string& cause, Remedy remedy) {
  return {code, Printable(absl::StrCat(Product(build), " does not build: ", cause)),
          std::move(remedy)};
}

std::string PartsText(const SourceBuild& build) {
  if (!build.wheels.empty()) {
    return "its wheels are " + absl::StrJoin(build.wheels, ", ", absl::PairFormatter(" "));
  }
  return build.headers && *build.headers != Release(build.compiler.version)
             ? "the headers that it finds are of CUDA " + build.headers->ToString()
             : "it says " + Quoted(build.error->line);
}

std::pair<Code, std::string> CauseOfError(const SourceBuild& build) {
  const auto& [kind, what, line] = *build.error;
  const std::string tool = ToolLabel(build.compiler);
  const std::string gcc = build.is_hip ? "the GCC in " + build.gcc_folder : LabelOf(build.host);
  switch (kind) {
    case Kind::kNoHost:
      return {Code::kHostCompiler, absl::StrCat(tool, " has no host compiler: ", line)};
    case Kind::kHostTooNew:
      return {Code::kHostCompiler,
              absl::StrCat(tool, " takes gcc ", what, " or older, and gets ", LabelOf(build.host))};
    case Kind::kHostUnfit:
      return {Code::kHostCompiler, absl::StrCat(tool, " refuses ", LabelOf(build.host), ": ",
                                                absl::StripAsciiWhitespace(what))};
    case Kind::kStandard:
      return {absl::StrContains(line, "nvcc") ? Code::kToolUnfit : Code::kHostCompiler,
              absl::StrCat("it needs C++", build.standard, ", and with ", tool, ": ", line)};
    case Kind::kGlibc:
      return {Code::kHostCompiler,
              absl::StrCat("the headers of ", tool, " declare ", what, " otherwise than glibc ",
                           build.glibc.value_or(Version{}).ToString(), " does, which ",
                           LabelOf(build.host), " uses")};
    case Kind::kNoCxxLibrary:
      return {Code::kHostCompiler,
              absl::StrCat(tool, " takes its C++ library from ", gcc, ", which has none")};
    case Kind::kCxxLibrary:
      return {Code::kHostCompiler, absl::StrCat(tool, " cannot read libstdc++ ", build.libstdcxx,
                                                ", which comes with ", gcc, ": ", line)};
    case Kind::kPartsDiffer:
      return {Code::kHeadersUnfit, absl::StrCat("the parts of ", tool,
                                                " are of different releases; ", PartsText(build))};
    case Kind::kPartMissing:
      return {Code::kNoCompiler, absl::StrCat(tool, " lacks its ", what)};
    case Kind::kHeaderMissing:
      return {Code::kHeaderMissing, absl::StrCat(tool, " does not find ", what)};
    case Kind::kLibraryMissing:
      return {Code::kLibraryMissing, absl::StrCat("with the toolkit in ", build.home,
                                                  ", the linker finds no lib", what, ".so")};
    case Kind::kNoDeviceLibs:
      return {Code::kNoBitcode, tool + " finds no whole set of device libraries"};
    case Kind::kBitcodeTooNew:
      return {Code::kBitcodeTooNew,
              absl::StrCat(tool, " cannot read the device libraries in ", build.device_libs,
                           ", which are from LLVM ", what)};
    case Kind::kDeviceLinker:
      return {Code::kNoLinker, absl::StrCat(tool, " cannot link device code: ", line)};
    case Kind::kNoAnswer:
    case Kind::kOther:
      break;
  }
  return {Code::kHeadersUnfit,
          absl::StrCat(ToolchainLabel(build), " fail on a small file: ", line)};
}

std::string NoCompiler(const SourceBuild& build) {
  const PickedTool& tool = build.compiler;
  if (!tool.problem.empty()) return tool.problem;
  if (!tool.steered && !tool.path.empty()) {
    return absl::StrCat("the nvcc on PATH leads torch to ", tool.path, ", where there is none");
  }
  if (!tool.steered && build.builder == kCmakeBuilder.name && !build.is_hip) {
    return "no nvcc is on PATH, and neither CUDACXX nor CUDA_PATH names one";
  }
  return tool.steered ? absl::StrCat(tool.variable, " leads to ", tool.path, ", where there is no ",
                                     tool.kind)
                      : absl::StrCat("no ", tool.kind, " is on PATH, or where ",
                                     build.is_hip ? "ROCM_PATH" : "CUDA_HOME", " would lead");
}

// The major of the CUDA or ROCm that the build is for, if it is known.
std::optional<int> MajorOf(const SourceBuild& build) {
  if (!build.is_hip) return build.compiler.version.major;
  return build.headers ? std::optional(build.headers->major) : std::nullopt;
}

void JudgeHostCompilers(const SourceBuild& build, const Destinations& destinations,
                        Verdict& verdict) {
  for (const HostCompiler* compiler : {&build.host, &build.cxx}) {
    if (compiler->name.empty() || compiler->standard >= build.standard) continue;
    return verdict.failures.push_back(
        Failure(build, Code::kHostCompiler,
                absl::StrCat("it needs all of C++", build.standard, ", which ", LabelOf(*compiler),
                             " lacks"),
                HostFix(build, 0, destinations)));
  }
  const int refused = build.torch ? build.torch->first_refused_cxx : 0;
  if (refused > 0 && absl::EndsWith(build.cxx.path, "ccache")) {
    verdict.failures.push_back(
        Failure(build, Code::kHostCompiler,
                "torch takes the first word of CXX for the compiler, and that is " + build.cxx.path,
                ChooseAgain(destinations)));
  } else if (refused > 0 && build.cxx.version.major >= refused) {
    verdict.failures.push_back(
        Failure(build, Code::kHostCompiler,
                absl::StrCat("beside ", ToolLabel(build.compiler),
                             ", torch takes a C++ compiler before release ", refused, ", and gets ",
                             LabelOf(build.cxx)),
                HostFix(build, build.cxx.name == "gcc" ? refused - 1 : 0, destinations)));
  }
}

void JudgeAbsentHeaders(const SourceBuild& build, const Destinations& destinations,
                        Verdict& verdict) {
  std::vector<std::string> others;
  for (const std::string& header : build.absent_headers) {
    // torch/extension.h includes both.
    if (build.torch && (header == "Python.h" || header == "thrust/version.h")) {
      verdict.failures.push_back(
          Failure(build, Code::kHeaderMissing,
                  absl::StrCat("torch's headers need ", header == "Python.h" ? header : "Thrust",
                               ", which is not installed"),
                  HeaderFix(build, header, destinations)));
    } else if (build.label.empty()) {
      others.push_back(header);
    }
  }
  if (others.empty()) return;
  verdict.warnings.push_back(
      {Code::kHeaderMissing,
       absl::StrCat("the compiler does not find ", absl::StrJoin(others, ", "),
                    ", which many sources include"),
       Remedy("If pip or conda has installed them, ", ChooseAgain(destinations))
           .AddSentence(HeaderFix(build, others[0], destinations))});
}

// Each builder has its own spelling, and stops at any other. Names such as Hopper are torch's.
bool IsWellSpelt(const SourceBuild& build, absl::string_view word) {
  if (build.is_hip) return true;
  if (build.targets_variable == "CUDAARCHS") {
    word = absl::StripSuffix(absl::StripSuffix(word, "-real"), "-virtual");
    return MatchesAny(word, "[1-9][0-9] [1-9][0-9][0-9af] [1-9][0-9][0-9][af] OFF off");
  }
  return MatchesAny(absl::StripSuffix(word, "+PTX"),
                    "[1-9].[0-9] [1-9].[0-9][af] 1[0-9].[0-9] 1[0-9].[0-9][af]") ||
         (MatchesAny(word, "[A-Z][a-z][a-z]*") && word != "All");
}

// The code that one entry of a list of targets stands for. Nothing if we do not know the word.
std::optional<Container> CodeOf(const SourceBuild& build, const std::string& word) {
  if (build.is_hip) {
    const absl::StatusOr<GfxTarget> gfx = ParseGfxTarget(word);
    if (!gfx.ok()) return std::nullopt;
    return Container{{Image::Kind::kHsaco, {}, *gfx, Version{build.code_object}}};
  }
  absl::string_view name = word;
  // torch adds PTX if it is asked to, and CMake unless it is asked not to.
  const bool has_ptx =
      absl::ConsumeSuffix(&name, "+PTX") || (!absl::ConsumeSuffix(&name, "-real") && !build.torch);
  const bool has_cubin = !absl::ConsumeSuffix(&name, "-virtual");
  const std::optional<SmTarget> sm = ParseSmTarget(name);
  if (!sm) return std::nullopt;
  const Version release = Release(build.compiler.version);
  const absl::StatusOr<Assembler> recorded = RecordedCuda(release);
  Container code;
  if (has_cubin) code.push_back({Image::Kind::kCubin, *sm, {}, release});
  if (has_ptx) {
    code.push_back({Image::Kind::kPtx, *sm, {}, recorded.ok() ? recorded->ptx.back() : Version{}});
  }
  return code;
}

std::string DefaultTarget(const SourceBuild& build, const Gpu& gpu) {
  const int newest = build.torch ? build.torch->newest_sm : 0;
  if (gpu.sm() == nullptr || newest == 0) return gpu.Name();
  return (gpu.sm()->number > newest ? SmTarget{newest} : *gpu.sm()).Name() + "+PTX";
}

// Why the tools refuse to build `image`, or nothing.
std::optional<Finding> RefusalOfTarget(const SourceBuild& build, const Image& image,
                                       const Destinations& destinations) {
  const std::string name = image.TargetName();
  const std::string asked =
      build.targets.empty() ? "" : absl::StrCat(", which ", build.targets_variable, " names");
  const std::vector<SmTarget> known =
      build.is_hip ? std::vector<SmTarget>() : TargetsOf(build.compiler);
  const bool is_lacking =
      build.is_hip ? !build.processors.empty() && !Contains(build.processors, image.gfx.processor)
                   : !known.empty() && !Contains(known, image.sm);
  const bool is_needless = !asked.empty() && absl::c_none_of(destinations, [&](const Loader& each) {
    return build.is_hip ? each.gpu.gfx()->processor == image.gfx.processor
                        : each.gpu.sm()->number == image.sm.number;
  });
  if (is_lacking) {
    return Failure(
        build, Code::kToolUnfit,
        absl::StrCat(ToolLabel(build.compiler), build.is_hip ? " and its device libraries" : "",
                     " cannot build for ", name, asked),
        is_needless ? Remedy(ChooseAgain(destinations)) : ToolkitFix(build, destinations));
  }
  if (build.torch && !build.torch->targets.empty() && !build.is_hip &&
      !Contains(build.torch->targets, image.sm)) {
    return Failure(build, Code::kFrameworkUnfit,
                   absl::StrCat("that torch does not know ", name, asked),
                   is_needless ? ChooseAgain(destinations) : "Install a newer torch");
  }
  return std::nullopt;
}

}  // namespace

std::string ToolchainLabel(const SourceBuild& build) {
  const std::string other = !build.is_hip
                                ? LabelOf(build.host)
                                : absl::StrCat("HIP ", build.headers.value_or(Version{}).ToString(),
                                               " (", build.home, ")");
  return Printable(absl::StrCat(ToolLabel(build.compiler), " and ", other));
}

std::string BuildsWith(const SourceBuild& build) {
  return Printable(Product(build)) + " builds with " + ToolchainLabel(build);
}

Verdict JudgeToolchain(const SourceBuild& build, const Destinations& destinations) {
  Verdict verdict;
  if (build.compiler.interrupted || (build.error && build.error->kind == Kind::kNoAnswer)) {
    verdict.unknowns.push_back(
        {Code::kToolFailed,
         Printable(absl::StrCat(Product(build), " could not be tried: ",
                                build.error ? build.error->line : build.compiler.problem)),
         {"Try again, with a longer ", Use{Control::kTimeout}}});
    return verdict;
  }
  if (!build.compiler.Usable() && build.host.name == "clang") {
    verdict.unknowns.push_back(
        {Code::kNotExamined,
         Printable(absl::StrCat(Product(build), " is built by the clang in ", build.compiler.path,
                                ", and only nvcc is judged")),
         "Configure the project, which tries it"});
    return verdict;
  }
  if (!build.compiler.Usable()) {
    verdict.failures.push_back(
        Failure(build, Code::kNoCompiler, NoCompiler(build), ToolkitFix(build, destinations)));
    return verdict;
  }
  const std::optional<int> major = MajorOf(build);
  if (build.torch && build.torch->runtime && major && *major != build.torch->runtime->major) {
    verdict.failures.push_back(
        Failure(build, Code::kToolUnfit,
                absl::StrCat("that torch is for ", build.is_hip ? "ROCm " : "CUDA ",
                             build.torch->runtime->ToString(),
                             ", and takes no toolkit of another major, such as ",
                             build.is_hip ? ToolchainLabel(build) : ToolLabel(build.compiler)),
                ToolkitFix(build, destinations)));
    return verdict;
  }
  for (const std::string& word : build.targets) {
    if (!IsWellSpelt(build, word)) {
      verdict.failures.push_back(
          Failure(build, Code::kToolUnfit,
                  absl::StrCat(build.targets_variable, " has the entry ", Quoted(word),
                               ", but must be spelt as in ",
                               build.targets_variable == "CUDAARCHS" ? "80;90" : "8.0;9.0+PTX"),
                  ChooseAgain(destinations)));
      return verdict;
    }
    const std::optional<Container> code = CodeOf(build, word);
    if (std::optional<Finding> refusal =
            code ? RefusalOfTarget(build, code->front(), destinations) : std::nullopt) {
      verdict.failures.push_back(*std::move(refusal));
      return verdict;
    }
  }
  if (build.error) {
    const auto [code, cause] = CauseOfError(build);
    verdict.failures.push_back(Failure(build, code, cause, ErrorFix(build, destinations)));
  } else {
    JudgeHostCompilers(build, destinations, verdict);
    JudgeAbsentHeaders(build, destinations, verdict);
  }
  // It is no use mending a toolkit that a GPU or a driver rules out.
  for (const Loader& destination : verdict.failures.empty() ? Destinations() : destinations) {
    const std::vector<Finding> failures = JudgeBuildFor(build, destination, destinations).failures;
    if (failures.empty() || failures[0].code == Code::kNoKernels) continue;
    for (Finding& failure : verdict.failures) failure.remedy = failures[0].remedy;
  }
  return verdict;
}

Verdict JudgeBuildFor(const SourceBuild& build, const Loader& loader,
                      const Destinations& destinations) {
  Verdict verdict;
  const auto is_well_spelt = [&](const std::string& word) { return IsWellSpelt(build, word); };
  if (!build.compiler.Usable() || !absl::c_all_of(build.targets, is_well_spelt)) return verdict;
  Container result;
  for (const std::string& word :
       build.targets.empty() ? std::vector{DefaultTarget(build, loader.gpu)} : build.targets) {
    const std::optional<Container> code = CodeOf(build, word);
    if (!code) {
      verdict.unknowns.push_back({Code::kNotExamined,
                                  absl::StrCat(build.targets_variable, " names ", Quoted(word),
                                               ", which is not the name of one target"),
                                  ChooseAgain(destinations)});
      return verdict;
    }
    if (std::optional<Finding> refusal = RefusalOfTarget(build, code->front(), destinations)) {
      verdict.failures.push_back(*std::move(refusal));
      return verdict;
    }
    absl::c_copy(*code, std::back_inserter(result));
  }
  if (build.is_hip ? build.processors.empty() : TargetsOf(build.compiler).empty()) {
    verdict.unknowns.push_back(
        {Code::kNotExamined, Printable(ToolLabel(build.compiler)) + " did not tell its targets"});
    return verdict;
  }
  const Loading loading = Load(result, loader);
  const std::string made =
      Printable(absl::StrCat(Product(build), ", as ", ToolLabel(build.compiler), " builds it, "));
  if (loading.result == Loading::Result::kUnknown) {
    verdict.unknowns.push_back(
        {Code::kRuntimeUnjudged, made + "may not load: " + loading.obstacle});
  } else if (loading.result != Loading::Result::kNone) {
    verdict.evidence.push_back({Proof::Of::kCode, BuildsWith(build)});
  } else if (loading.image != nullptr || build.targets.empty()) {
    verdict.failures.push_back({build.is_hip ? Code::kRuntimeTooOld : Code::kDriverTooOld,
                                made + "does not load: " + loading.obstacle,
                                ToolkitFix(build, destinations)});
  } else {
    verdict.failures.push_back(
        {Code::kNoKernels,
         Printable(absl::StrCat(Product(build), " gets no code for this GPU, since ",
                                build.targets_variable, " is ",
                                Quoted(absl::StrJoin(build.targets, ";")))),
         ChooseAgain(destinations)});
  }
  return verdict;
}

}  // namespace isaprobe::internal
