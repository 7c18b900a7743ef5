#include "lib/doctor/commands/diagnosis/diagnosis.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/remedy.h"
#include "lib/core/session/session.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/programs.h"
#include "lib/doctor/advise/advise.h"
#include "lib/doctor/advise/installers.h"
#include "lib/doctor/commands/common/describe.h"
#include "lib/doctor/commands/common/toolchain_choice.h"
#include "lib/doctor/commands/diagnosis/clues.h"
#include "lib/doctor/commands/diagnosis/error_text.h"
#include "lib/doctor/commands/diagnosis/evidence.h"
#include "lib/doctor/commands/diagnosis/faults.h"
#include "lib/doctor/commands/diagnosis/known_errors.h"
#include "lib/doctor/commands/diagnosis/pasted_machine.h"
#include "lib/doctor/commands/diagnosis/suspects.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/judge/evaluate/source_builds.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/machines/machines.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/known_frameworks.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/requirement.h"

namespace isaprobe::internal {

namespace {

using Match = std::pair<const KnownError*, Phrase>;

// Of the rows with one code, the first that matches.
std::vector<Match> KnownErrorsIn(absl::string_view plain) {
  std::vector<Match> matches;
  for (const KnownError& error : KnownErrors()) {
    if (absl::c_any_of(matches,
                       [&](const Match& each) { return each.first->code == error.code; })) {
      continue;
    }
    if (const std::optional<Phrase> phrase = FindPhrase(plain, error.phrases)) {
      matches.emplace_back(&error, *phrase);
    }
  }
  return matches;
}

// What people call a package: "cudf" for cudf-cu12, and "onnxruntime" for onnxruntime-gpu.
std::string StemOf(const std::string& package) {
  return FirstGroup(package, R"(^(.+?)(?:-gpu)?(?:-cu\d\d|-cuda\d+x?)?$)").value_or(package);
}

// The part of a log that is read. A traceback and a list of packages are far shorter.
std::string BothEnds(std::string log) {
  constexpr std::size_t kEnough = std::size_t{256} << 10;
  if (log.size() > 2 * kEnough) {
    log = absl::StrCat(log.substr(0, kEnough), "\n", log.substr(log.size() - kEnough));
  }
  return log;
}

class Investigation {
 public:
  Investigation(absl::string_view text, std::vector<Gpu> gpus)
      : gpus_(std::move(gpus)), log_(Read(text)) {}

  // Whether the text speaks of a tool that is slow to ask.
  bool NeedsEveryTool() const {
    return FindPhrase(plain_, "nvjitlink|nvrtc|nvvm|nvcc|unsupported gpu arch").has_value();
  }

  void Look(Session& session, Machine machine, bool gpus_are_named,
            const std::vector<std::string>& programs) {
    pasted_ = ReadPastedMachine(lines_, session, machine);
    if (pasted_) machine = pasted_->machine;
    if (pasted_ && !gpus_are_named) gpus_ = machine.gpus;
    machine.gpus = gpus_;
    machine.gpus_are_named = gpus_are_named;
    judged_ = JudgeMachine(machine);
    std::set<std::string> names;
    for (const Package& package : machine.environment->packages) names.insert(StemOf(package.name));
    clues_ = FindClues(log_, names);
    if (matches_.empty()) {
      absl::StrAppend(&plain_, " ", ImpliedPhrases(PlainErrorText(log_), clues_));
      matches_ = KnownErrorsIn(plain_);
    }
    clues_.files.insert(clues_.files.end(), programs.begin(), programs.end());
    for (const KnownFramework& known : KnownFrameworks()) {
      if (FindPhrase(plain_, known.signs)) clues_.words.insert(known.name);
    }
    for (const std::string& module : clues_.modules) clues_.words.insert(NormalPackageName(module));
    if (!pasted_ && !session.from_snapshot()) installation_.emplace(session, session.search());
    faults_ = FaultsOf(judged_);
    if (installation_ &&
        (!clues_.files.empty() || !clues_.missing.empty() || !clues_.symbols.empty())) {
      suspects_ = FaultsOfSuspects(*installation_, clues_, std::move(machine));
    }
  }

  Diagnosed Conclude() {
    Diagnosed found;
    const bool is_of_driver = absl::c_any_of(matches_, [](const Match& each) {
      return each.first->code == Code::kUnsupportedToolchain;
    });
    for (const auto& [error, phrase] : matches_) {
      // The driver quotes the ptxas inside it, which no other can replace.
      if (is_of_driver && error->code == Code::kUnsupportedPtxVersion) continue;
      Finding cause = Explain(*error, phrase);
      const auto is_same = [&](const Finding& said) { return said.message == cause.message; };
      if (absl::c_none_of(found.causes, is_same)) found.causes.push_back(std::move(cause));
    }
    if (found.causes.empty()) found.causes.push_back(Guess());
    for (const Fault& fault : faults_) {
      const bool is_worth_telling = fault.is_certain || fault.finding.code != Code::kFrameworkUnfit;
      if (blamed_.count(fault.finding.identity()) == 0 && is_worth_telling) {
        found.faults.push_back(fault.finding);
      }
    }
    if (pasted_) found.machine = pasted_->description;
    return found;
  }

 private:
  // Returns the log to take names from. Lines stay apart if joining them would spoil a phrase.
  std::string Read(absl::string_view text) {
    std::string log = IsUtf16(text) ? CleanLog(ToUtf8(text)) : CleanLog(text);
    plain_ = PlainErrorText(log);
    matches_ = KnownErrorsIn(plain_);
    lines_ = BothEnds(std::move(log));
    std::string joined = WithoutHardWraps(lines_);
    std::string plain = PlainErrorText(joined);
    std::vector<Match> matches = KnownErrorsIn(plain);
    const bool is_whole = lines_.size() >= plain_.size();
    // In a text of one long line, that line is the longest without having been wrapped.
    const bool was_wrapped = lines_.size() > joined.size() || absl::c_count(lines_, '\n') <= 3;
    if (matches.size() < matches_.size() || (matches.size() == matches_.size() && !was_wrapped)) {
      return lines_;
    }
    if (is_whole) std::tie(plain_, matches_) = std::pair(std::move(plain), std::move(matches));
    return joined;
  }

  bool SharesAName(const Fault& fault) const {
    return absl::c_any_of(fault.finding.names, [&](const std::string& name) {
      return Contains(clues_.missing, name) || Contains(clues_.symbols, name);
    });
  }

  // How nearly the text points at the fault's package: the innermost frame of a traceback is best.
  int Nearness(const Fault& fault) const {
    for (std::size_t i = clues_.modules.size(); i > 0; --i) {
      if (!fault.package.empty() &&
          absl::StartsWith(fault.package + "-", NormalPackageName(clues_.modules[i - 1]) + "-")) {
        return static_cast<int>(i) + 2;
      }
    }
    return fault.is_suspect ? 2 : static_cast<int>(clues_.words.count(StemOf(fault.package)));
  }

  // The fault that best fits the text, of those that `may_cause` it.
  const Fault* Best(const std::vector<Fault>& faults,
                    absl::FunctionRef<std::optional<int>(const Fault&)> may_cause) const {
    const Fault* best = nullptr;
    std::tuple<bool, int, bool, int> best_fit;
    for (const std::vector<Fault>* list : {&faults, &suspects_}) {
      for (const Fault& fault : *list) {
        const std::optional<int> rank = may_cause(fault);
        const std::tuple fit(
            SharesAName(fault),
            fault.is_suspect && SharesAName(fault) ? Nearness(fault) - 1 : Nearness(fault),
            fault.is_certain, -rank.value_or(0));
        if (rank && (best == nullptr || fit > best_fit)) {
          std::tie(best, best_fit) = std::pair(&fault, fit);
        }
      }
    }
    return best;
  }

  Evidence Gather(const KnownError& error, Phrase phrase) {
    Evidence evidence{judged_.machine.inventory,
                      *judged_.machine.environment,
                      plain_,
                      gpus_,
                      {},
                      {},
                      clues_,
                      installation_ ? &*installation_ : nullptr};
    const auto consider = [&](const Gpu& gpu) {
      std::optional<Gpu>& slot = gpu.vendor() == Vendor::kNvidia ? evidence.nvidia : evidence.amd;
      if (!slot) slot = gpu;
    };
    // A word that only starts like a GPU's name is no evidence.
    for (const std::string& name :
         error.about_the_device ? NamesWithoutCode(plain_) : NamesNear(plain_, phrase)) {
      if (const absl::StatusOr<Gpu> gpu = ParseGpu(name); gpu.ok()) consider(*gpu);
    }
    absl::c_for_each(gpus_, consider);
    return evidence;
  }

  JudgedMachine JudgedOn(std::vector<Gpu> gpus) const {
    Machine machine = judged_.machine;
    machine.gpus = std::move(gpus);
    machine.gpus_are_named = false;
    return JudgeMachine(std::move(machine));
  }

  // The first fault with one of these codes that a build from source has here, or with none any.
  std::optional<Finding> BuildFault(const std::vector<std::string>& codes, std::vector<Gpu> gpus) {
    if (!installation_) return std::nullopt;
    const bool is_of_hip =
        FindPhrase(plain_, "hipcc|rocm|gfx|offload-arch|hip_runtime").has_value();
    const auto is_of_other_vendor = [&](const Gpu& gpu) {
      return (gpu.gfx() != nullptr) != is_of_hip;
    };
    gpus.erase(std::remove_if(gpus.begin(), gpus.end(), is_of_other_vendor), gpus.end());
    std::vector<Machine> machines = {judged_.machine};
    machines[0].gpus = std::move(gpus);
    AddSourceBuilds(installation_->session(), {is_of_hip ? Vendor::kAmd : Vendor::kNvidia},
                    machines);
    JudgedMachine result{machines[0]};
    BuildsJudge(machines).AddLines(result);
    for (Line& line : result.lines) {
      const bool fits = codes.empty()
                            ? line.grade == Graded::Grade::kFail
                            : Contains(codes, absl::StrCat("build:", NameOf(line.finding.code)));
      if (!fits) continue;
      SpeakInstaller(*judged_.machine.environment, line.finding.remedy);
      return line.finding;
    }
    return std::nullopt;
  }

  // Other compilers than nvcc and hipcc have some of the same errors.
  bool IsOfABuild() const {
    return FindPhrase(
               plain_,
               "nvcc|hipcc|clang|cpp_extension|cmake|tmpxft|ninja|building wheel|ptxas: not found")
        .has_value();
  }

  std::optional<Finding> Culprit(const KnownError& error, const Evidence& evidence) {
    std::vector<Gpu> gpus = error.about_the_device ? gpus_ : std::vector<Gpu>();
    for (const std::optional<Gpu>& gpu : {evidence.nvidia, evidence.amd}) {
      if (gpu) AddOnce(gpus, *gpu);
    }
    const std::vector<std::string> codes = SplitOn(error.faults, " ");
    if (absl::StrContains(error.faults, "build:") &&
        (error.explain == nullptr ? !evidence.Says("nvrtc") : IsOfABuild())) {
      if (std::optional<Finding> fault = BuildFault(codes, gpus)) return fault;
    }
    // A framework's ptxas has no part in the errors of these.
    const bool of_target = error.code == Code::kTargetNotDefined;
    if (of_target && evidence.Says("nvcc fatal")) return std::nullopt;
    const std::vector<Fault> faults = gpus == gpus_ ? faults_ : FaultsOf(JudgedOn(gpus));
    const bool is_loaders = error.code == Code::kLibraryNotLoaded;
    const bool names_a_thing = is_loaders && (!clues_.missing.empty() || !clues_.symbols.empty());
    const bool names_a_framework = absl::c_any_of(
        KnownFrameworks(),
        [&](const KnownFramework& known) { return clues_.words.count(known.name) > 0; });
    const Fault* best = Best(faults, [&](const Fault& fault) -> std::optional<int> {
      const Code code = fault.finding.code;
      if (is_loaders && !codes.empty() && SharesAName(fault)) return 0;
      const auto listed = absl::c_find(codes, NameOf(code));
      const bool is_of_another_thing =
          names_a_thing && (!fault.finding.names.empty() || Nearness(fault) == 0);
      const bool is_of_another_framework =
          names_a_framework && FrameworkNamed(fault.package).ok() && Nearness(fault) == 0;
      // That fault lies in an LLVM, which NVRTC does not use.
      const bool is_of_another_tool =
          of_target && code == Code::kGpuUnsupported && evidence.Says("nvrtc");
      const bool is_as_meant =
          !fault.is_certain && code == Code::kFrameworkUnfit && Nearness(fault) == 0;
      if (listed == codes.end() || is_of_another_thing || is_of_another_framework ||
          is_of_another_tool || is_as_meant) {
        return std::nullopt;
      }
      return listed - codes.begin();
    });
    return best != nullptr ? std::optional(best->finding) : std::nullopt;
  }

  // The users of a framework cannot set its LLVM's options or pick its assembler's.
  std::optional<Remedy> InFrameworksTerms(const Evidence& evidence) const {
    const std::optional<Gpu>& gpu = evidence.nvidia ? evidence.nvidia : evidence.amd;
    if (!gpu) return std::nullopt;
    const JudgedMachine there = JudgedOn({*gpu});
    for (const KnownFramework& known : KnownFrameworks()) {
      if (!known.compiles) continue;
      const auto installed = absl::c_find_if(there.judged, [&](const Judged& each) {
        return each.framework != nullptr && each.name() == known.name && !each.on.empty();
      });
      const bool is_installed = installed != there.judged.end();
      const bool is_in_doubt = is_installed && !known.may_be_unused &&
                               installed->on[0].verdict.outcome() != Outcome::kWorks;
      if (is_in_doubt ? clues_.words.empty() || clues_.words.count(known.name) > 0
                      : !is_installed && clues_.words.count(known.name) > 0) {
        // An installed one that fails has its fix already.
        const std::vector<Finding> none;
        const std::vector<Finding>& failures =
            is_installed ? installed->on[0].verdict.failures : none;
        if (!failures.empty()) return failures[0].remedy;
        return known.may_be_unused ? std::optional(JuliaRemedy(there.machine, *gpu))
                                   : NewestBuildOf(known.name, there.machine);
      }
    }
    return std::nullopt;
  }

  Finding Explain(const KnownError& error, Phrase phrase) {
    const Evidence evidence = Gather(error, phrase);
    if (std::optional<Finding> fault = Culprit(error, evidence)) {
      if (fault->code == Code::kNoKernels && !evidence.nvidia) {
        fault->remedy.AddSentence(AmdWorkarounds(evidence));
      }
      blamed_.insert(fault->identity());
      return {error.code, fault->message,
              fault->remedy.empty() && error.remedy != nullptr ? error.remedy : fault->remedy};
    }
    Explanation usual =
        error.explain != nullptr ? error.explain(evidence) : Explanation{error.cause, error.remedy};
    if (error.explain == nullptr && *error.faults != '\0') {
      usual.message = "this machine shows no such fault. Usually " + usual.message;
    }
    const bool is_of_target = error.code == Code::kPtxDoesNotFitTarget ||
                              error.code == Code::kUnrecognizedProcessor ||
                              error.code == Code::kTargetNotDefined;
    if (is_of_target && *error.faults != '\0' && !evidence.Says("nvcc") &&
        !evidence.Says("nvrtc") && !evidence.Says("clang")) {
      usual.remedy = InFrameworksTerms(evidence).value_or(usual.remedy);
    }
    SpeakInstaller(*judged_.machine.environment, usual.remedy);
    return {error.code, std::move(usual.message), std::move(usual.remedy)};
  }

  // For a message that we do not know.
  Finding Guess() {
    // A fault is blamed only if the text names its package or library, or speaks of GPUs at all.
    const bool is_of_gpus =
        FindPhrase(plain_, "cuda|gpu|rocm|nvidia|nccl|cublas|cudnn|hiperror|hip error").has_value();
    const Fault* best = Best(faults_, [&](const Fault& fault) {
      const bool is_linked = is_of_gpus || pasted_ || Nearness(fault) > 0 || SharesAName(fault);
      return fault.is_certain && is_linked ? std::optional(0) : std::nullopt;
    });
    // NVIDIA's wheel cuda_nvcc stands in tracebacks that have nothing to do with a build.
    const bool is_of_build =
        FirstGroup(
            plain_,
            R"(((?:^|[^_-])nvcc|hipcc|cpp_extension|cudafe|fatbinary|nvlink|link\.stub|\.cu\b|cmake_cuda|cuda_architectures))")
            .has_value();
    std::optional<Finding> cause = is_of_build ? BuildFault({}, gpus_) : std::nullopt;
    if (!cause && best != nullptr) cause = best->finding;
    if (!cause) {
      return {Code::kUnknownError,
              "this is none of the errors that isa-probe knows, and nothing on this machine "
              "explains it",
              "Give more of the log, such as the whole traceback, or name the program that failed"};
    }
    blamed_.insert(cause->identity());
    return {Code::kLikelyCause,
            "the message is not one that we know, but its likely cause is that " + cause->message,
            cause->remedy};
  }

  std::vector<Gpu> gpus_;
  std::string lines_;  // From CleanLog().
  std::string plain_;
  std::vector<Match> matches_;
  const std::string log_;  // The text to take names from.
  Clues clues_;
  std::optional<PastedMachine> pasted_;
  JudgedMachine judged_;
  std::optional<Installation> installation_;  // Unset if the machine is not at hand.
  std::vector<Fault> faults_;
  std::vector<Fault> suspects_;
  std::set<Finding::Identity> blamed_;
};

}  // namespace

absl::StatusOr<Diagnosed> Diagnose(absl::string_view text, Session& session,
                                   const std::vector<Gpu>& gpus, bool gpus_are_named,
                                   const std::vector<std::string>& programs) {
  Investigation investigation(text, gpus);
  ISAPROBE_ASSIGN_OR_RETURN(Machine machine, ThisMachine(session, investigation.NeedsEveryTool()));
  investigation.Look(session, std::move(machine), gpus_are_named, programs);
  return investigation.Conclude();
}

}  // namespace isaprobe::internal
