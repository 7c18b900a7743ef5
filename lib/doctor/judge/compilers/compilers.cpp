#include "lib/doctor/judge/compilers/compilers.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/judge/compilers/judgement.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/catalog.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/picked_tool.h"
#include "lib/doctor/read/records/switches.h"

namespace isaprobe::internal {
namespace {

struct RulesRow {
  const char* framework;
  FrameworkRules* on_gpu;
  GeneralRules* anywhere = nullptr;
};

const RulesRow* RulesOf(const Framework& framework) {
  static constexpr RulesRow kRows[] = {{"triton", JudgeTriton, JudgeTritonAnywhere},
                                       {"jax", JudgeJax, JudgeJaxAnywhere},
                                       {"torch", JudgeTorch},
                                       {"tensorflow", JudgeTensorflow},
                                       {"numba-cuda", JudgeNumba},
                                       {"cupy", JudgeCupy},
                                       {"julia", JudgeJulia, JudgeJuliaAnywhere}};
  const RulesRow* row = absl::c_find_if(
      kRows, [&](const RulesRow& each) { return each.framework == framework.name; });
  return row != std::end(kRows) ? row : nullptr;
}

bool IsOff(const Switch& each, const std::string& value, const Package* package) {
  if (each.when == Switch::When::kOne) return IsSwitchedOn(value);
  if (each.when == Switch::When::kNamesOtherFolder) {
    // The two may reach one folder by different links, so only their last names are compared.
    const auto is_there = [&](const Library& library) {
      const std::string folder = JoinPath(value, "");
      return absl::EndsWith(DirName(library.path),
                            absl::StrCat(BaseName(DirName(DirName(folder))), "/",
                                         BaseName(DirName(folder)), "/", BaseName(folder)));
    };
    return package != nullptr && !package->libraries.empty() &&
           absl::c_none_of(package->libraries, is_there);
  }
  const std::vector<std::string> words = SplitList(absl::AsciiStrToLower(value));
  return !words.empty() && absl::c_none_of(words, [](const std::string& word) {
    return MatchesAny(word, "cuda rocm gpu");
  });
}

}  // namespace

void JudgeSwitches(const Environment& environment, const std::string& name,
                   const std::string& label, Verdict& verdict) {
  for (const Switch& each : kSwitches) {
    const std::optional<std::string> value = environment.Variable(each.variable);
    if (!value || each.package != name || !IsOff(each, *value, environment.Find(name))) continue;
    verdict.failures.push_back(
        {Code::kSwitchedOff,
         absl::StrCat(label, " ", each.effect, ", since ", each.variable, " is ", Quoted(*value)),
         absl::StrCat("Unset ", each.variable)});
  }
}

void JudgeAnywhere(const Machine& machine, const Framework& framework, Verdict& verdict) {
  if (!framework.rivals.empty()) {
    verdict.warnings.push_back(
        {Code::kFrameworkIncomplete,
         Printable(absl::StrJoin(framework.rivals, " and ")) + " are installed over each other",
         "Uninstall them all, and install one"});
  }
  if (!framework.folder.empty() && framework.unread && !LeadingVersion(framework.version)) {
    verdict.warnings.push_back({Code::kFrameworkIncomplete,
                                absl::StrCat("the version of ", framework.name, " cannot be read"),
                                absl::StrCat("Reinstall ", framework.name)});
  }
  if (const std::string& header = framework.missing_header; !header.empty()) {
    const Version cuda = framework.tools.empty() ? Version{} : framework.tools[0].version;
    verdict.failures.push_back(
        {Code::kHeaderMissing,
         absl::StrCat(framework.Label(), " can compile nothing without ", header,
                      ", which is not installed"),
         header == "Python.h"
             ? "Install this Python's development package, such as python3-dev"
             : InstallLibrary("libcudart", cuda.major,
                              absl::StrCat("==", cuda.major, ".", cuda.minor, ".*"))});
  }
  const RulesRow* rules = RulesOf(framework);
  if (rules != nullptr && rules->anywhere != nullptr) rules->anywhere(machine, framework, verdict);
}

Verdict JudgeByRules(const Machine& machine, const Framework& framework, const Gpu& gpu,
                     Verdict start) {
  if (framework.cpu_only || framework.vendor.value_or(gpu.vendor()) != gpu.vendor()) {
    Judgement judgement(machine, framework, gpu);
    judgement.verdict().not_for_this_gpu = true;
    judgement.Fail(
        Code::kFrameworkUnfit,
        framework.cpu_only
            ? "is installed without GPU support"
            : absl::StrCat("is built for ", framework.vendor == Vendor::kAmd ? "ROCm" : "CUDA"));
    return std::move(judgement.verdict());
  }
  Judgement judgement(machine, framework, gpu, std::move(start));
  if (const RulesRow* rules = RulesOf(framework)) {
    rules->on_gpu(judgement);
  } else {
    judgement.CannotJudge("is known only to a newer isa-probe");
  }
  JudgeSwitches(*machine.environment, framework.name, framework.Label(), judgement.verdict());
  if (framework.unread && judgement.verdict().HasNoObjection()) {
    judgement.CannotJudge("has no files where its metadata is, so only its version was judged");
  }
  return std::move(judgement.verdict());
}

void JudgeNvrtcUse(const Machine& machine, const Package& package, const Gpu& gpu,
                   Verdict& verdict) {
  if (!package.nvrtc || gpu.sm() == nullptr || !verdict.failures.empty()) return;
  const PickedTool& nvrtc = *package.nvrtc;
  const std::vector<SmTarget> targets = TargetsOf(nvrtc);
  const std::optional<Version>& driver = machine.inventory.driver.cuda;
  const std::string uses =
      Printable(absl::StrCat(package.Label(), " compiles with ", ToolLabel(nvrtc)));
  const auto install = [&](Version release) -> Remedy {
    if (package.installer == "conda") {
      return CondaInstall("cuda-version", "=" + Release(release).ToString());
    }
    if (release.major != nvrtc.version.major) return {};
    return InstallLibrary("libnvrtc", release.major,
                          absl::StrCat("==", Release(release).ToString(), ".*"));
  };
  if (!nvrtc.Usable()) {
    verdict.unknowns.push_back(
        {Code::kNotExamined,
         Printable(absl::StrCat(
             package.Label(), " compiles with an NVRTC that could not be read: ", nvrtc.problem))});
  } else if (!targets.empty() && gpu.sm()->number < targets.front().number) {
    verdict.failures.push_back(
        {Code::kToolUnfit, absl::StrCat(uses, ", which cannot build for ", gpu.Name())});
  } else if (package.takes_only_ptx && driver && *driver < Release(nvrtc.version)) {
    verdict.failures.push_back({Code::kDriverTooOld,
                                absl::StrCat(uses, ", whose PTX a driver for CUDA ",
                                             driver->ToString(), " cannot compile"),
                                install(*driver)});
  } else {
    verdict.evidence.push_back(
        {Proof::Of::kCode, Printable("it compiles with " + ToolLabel(nvrtc))});
  }
}

}  // namespace isaprobe::internal
