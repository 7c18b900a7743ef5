#include "lib/doctor/judge/evaluate/evaluate.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/remedy.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/unicode.h"
#include "lib/doctor/judge/compilers/compilers.h"
#include "lib/doctor/judge/evaluate/containers.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/judge/evaluate/plans.h"
#include "lib/doctor/judge/evaluate/source_builds.h"
#include "lib/doctor/judge/evaluate/versions.h"
#include "lib/doctor/judge/kernels/kernels.h"
#include "lib/doctor/judge/kernels/known_bugs.h"
#include "lib/doctor/judge/loading/files.h"
#include "lib/doctor/judge/loading/loading.h"
#include "lib/doctor/judge/pins/jax_wheels.h"
#include "lib/doctor/judge/pins/pins.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/image.h"
#include "lib/doctor/read/records/known_frameworks.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/source_build.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {
namespace {

using Grade = Graded::Grade;

class MachineJudge {
 public:
  MachineJudge(const Asked& asked, const BuildsJudge& builds, JudgedMachine& result)
      : asked_(asked),
        builds_(builds),
        machine_(result.machine),
        environment_(*machine_.environment),
        result_(result) {}

  absl::Status Run() {
    JudgeContainer(result_);
    ISAPROBE_RETURN_IF_ERROR(JudgePlans(asked_, result_));
    JudgeVersions();
    builds_.AddLines(result_);
    for (Finding& finding : JudgePins(environment_, examined_)) {
      Add({asked_.IsEverything() ? Grade::kFail : Grade::kWarn, std::move(finding)});
    }
    JudgeLoading(machine_, examined_);
    for (const Framework& framework : environment_.frameworks) {
      result_.judged.push_back(JudgeFramework(framework));
    }
    for (const bool of_vendors : {false, true}) {
      for (const Package& package : environment_.packages) {
        if (IsVendorWheel(package.name) == of_vendors &&
            environment_.FrameworkOf(package.name, Vendor::kNvidia) == nullptr) {
          result_.judged.push_back(JudgePackage(package));
        }
      }
    }
    for (Judged& judged : result_.judged) {
      for (Judged::OnGpu& on : judged.on) Conclude(judged, on);
    }
    JudgeWhatIsMissing();
    return absl::OkStatus();
  }

 private:
  void Add(const Graded& graded) { result_.lines.push_back({graded.grade, graded.finding}); }

  void JudgeVersions() {
    for (const VersionNeed& need : asked_.versions) {
      if (!need.NeedsPlan()) Add(CheckVersion(machine_.inventory, need));
    }
    for (const FrameworkNeed& need : asked_.framework_versions) {
      Add(CheckFrameworkVersion(environment_, need));
    }
    // A snapshot from a program without the doctor knows nothing of any wheel.
    const bool knows_wheels =
        environment_.known != Environment::Known::kNothing || !environment_.jax_wheels.empty();
    for (const Graded& graded : CheckJaxWheels(
             machine_, machine_.gpus, knows_wheels && Contains(asked_.frameworks, "jax"))) {
      result_.lines.push_back({graded.grade, graded.finding, {}, "jax"});
    }
    for (const Graded& graded : CheckHeaders(machine_.inventory)) Add(graded);
  }

  void JudgeWhatIsMissing() {
    const Remedy again("Take the snapshot again, with ", Use{Control::kTakeSnapshot});
    // JAX's wheels are in every snapshot, and their judge tells if there are none.
    const bool has_jax = !environment_.jax_wheels.empty();
    if (environment_.known == Environment::Known::kNothing) {
      const bool is_asked =
          asked_.IsEverything() ||
          !(has_jax ? Without(asked_.frameworks, {"jax"}) : asked_.frameworks).empty();
      return Add({is_asked ? Grade::kUnknown : Grade::kWarn,
                  {Code::kNotExamined, "the snapshot does not say which frameworks are installed",
                   again}});
    }
    if (environment_.known == Environment::Known::kFrameworks && asked_.IsEverything()) {
      Add({Grade::kUnknown,
           {Code::kNotExamined, "the snapshot has the frameworks, but no other package", again}});
    }
    std::vector<Finding> unread = environment_.concluded.unknowns;
    for (const std::string& error : environment_.unread) unread.push_back(Unreadable(error));
    const bool is_asked =
        asked_.IsEverything() || !asked_.frameworks.empty() || !asked_.framework_versions.empty();
    for (const Finding& finding : unread) Add({is_asked ? Grade::kUnknown : Grade::kWarn, finding});
    // What could not be read may be just what is asked for.
    if (!unread.empty()) return;
    for (const std::string& name :
         has_jax ? asked_.frameworks : Without(asked_.frameworks, {"jax"})) {
      if (absl::c_any_of(environment_.frameworks,
                         [&](const Framework& each) { return each.name == name; })) {
        continue;
      }
      Add({Grade::kFail,
           {Code::kFrameworkMissing,
            name + " is not installed",
            {"Install it, or name its environment with ", Use{Control::kPython}}}});
    }
    if (!environment_.lock.empty()) {
      const bool is_empty = result_.judged.empty();
      Add({is_empty ? Grade::kUnknown : Grade::kPass,
           {is_empty ? Code::kNotExamined : Code::kFromTable,
            Printable(environment_.lock) +
                (is_empty
                     ? " installs no package for GPUs here, so nothing was judged"
                     : " was judged by the table of builds; its packages' files were not read")}});
    } else if (environment_.image) {
      if (is_asked) NoteWhatWasJudged(result_);
    } else if (asked_.IsEverything() && !asked_.python.empty() && result_.judged.empty()) {
      Add({Grade::kUnknown,
           {Code::kNotExamined,
            Quoted(asked_.python) + " has no package with GPU code, so nothing was judged",
            {"Give ", Use{Control::kPython},
             " the interpreter or the folder of the environment that you use"}}});
    }
  }

  Judged JudgePackage(const Package& package) {
    const Examined& examined = examined_[package.name];
    Judged judged{nullptr, {&package}, examined.verdict};
    // Two wheels of one compiler that do not fit each other break whatever build finds them.
    judged.is_spare =
        (package.is_spare && FindFinding(judged.anywhere.failures, Code::kToolUnfit) == nullptr) ||
        IsDisplaced(environment_, package);
    judged.counts = asked_.IsEverything() && !judged.is_spare;
    for (const Gpu& gpu : machine_.gpus) {
      Verdict own;
      JudgeKernels(machine_, package, examined, gpu, own);
      JudgeNvrtcUse(machine_, package, gpu, own);
      JudgeSwitches(environment_, package.name, package.Label(), own);
      for (const SourceBuild& build : environment_.builds) {
        if (build.builder != package.name || build.vendor() != gpu.vendor()) continue;
        own.Add(builds_.Anywhere(machine_, build));
        own.Add(builds_.On(machine_, build, gpu));
      }
      absl::c_move(KnownBugsOf(machine_, package.name, package.version, {}, gpu),
                   std::back_inserter(own.failures));
      Verdict verdict = judged.anywhere;
      verdict.Add(own);
      verdict.not_for_this_gpu = own.not_for_this_gpu;
      judged.on.push_back({gpu, std::move(verdict)});
    }
    return judged;
  }

  // A framework's reader and that of its packages may each have met the same fault.
  static Verdict WithoutRepeats(Verdict package, const std::vector<Finding>& told) {
    const auto is_told = [&](const Finding& fault) {
      return fault.code != Code::kPinUnmet && FindFinding(told, fault.code) != nullptr;
    };
    std::vector<Finding>& failures = package.failures;
    failures.erase(std::remove_if(failures.begin(), failures.end(), is_told), failures.end());
    return package;
  }

  Verdict JudgeOnGpu(const Judged& judged, const Gpu& gpu) {
    const Framework& framework = *judged.framework;
    Verdict verdict = JudgeByRules(machine_, framework, gpu, judged.anywhere);
    if (verdict.not_for_this_gpu) return verdict;
    for (const Package* package : judged.packages) {
      Verdict general;
      JudgeKernels(machine_, *package, examined_[package->name], gpu, general);
      // Its own rules have the last word where they found a fault, or know better than the headers.
      const bool is_overruled =
          !verdict.failures.empty() ||
          (!verdict.unknowns.empty() && FindFinding(general.failures, Code::kNoKernels) != nullptr);
      if (is_overruled && FindFinding(general.failures, Code::kWrongPlatform) == nullptr) continue;
      if (FindFinding(verdict.warnings, Code::kRouteJit) != nullptr) general.warnings.clear();
      verdict.Add(Named(*package, judged, std::move(general)));
    }
    JudgeOutsideLibraries(machine_, framework.Label(), framework.bindings, gpu, verdict);
    if (!verdict.failures.empty()) return verdict;
    verdict.failures =
        KnownBugsOf(machine_, framework.package, framework.version, framework.cudnn, gpu);
    return verdict;
  }

  // Where a framework has several packages, each piece of evidence says whose it is.
  static Verdict Named(const Package& package, const Judged& judged, Verdict verdict) {
    for (Proof& proof : verdict.evidence) {
      if (judged.packages.size() > 1) {
        proof.text = absl::StrCat(Printable(package.name), ": ", proof.text);
      }
    }
    return verdict;
  }

  Judged JudgeFramework(const Framework& framework) {
    Judged judged{&framework, {}};
    for (const Package& package : environment_.packages) {
      if (IsPartOf(package.name, framework)) judged.packages.push_back(&package);
    }
    Verdict& anywhere = judged.anywhere;
    if (environment_.known == Environment::Known::kFacts) {
      JudgeBindings(machine_,
                    {framework.Label(), environment_.Find(framework.package), framework.runtime},
                    framework.bindings, anywhere);
      JudgeDemands(environment_, framework, anywhere);
      JudgeAnywhere(machine_, framework, anywhere);
    } else {
      anywhere = ConcludedVerdict(framework.concluded);
    }
    const std::vector<Finding> own = anywhere.failures;
    for (const Package* package : judged.packages) {
      anywhere.Add(Named(*package, judged, WithoutRepeats(examined_[package->name].verdict, own)));
    }
    const absl::StatusOr<const KnownFramework*> known = FrameworkNamed(framework.name);
    const auto is_its = [&](const FrameworkNeed& need) { return need.name == framework.name; };
    judged.counts = Contains(asked_.frameworks, framework.name) ||
                    absl::c_any_of(asked_.framework_versions, is_its) ||
                    (asked_.IsEverything() && !(known.ok() && (*known)->may_be_unused));
    for (const Gpu& gpu : machine_.gpus) {
      // JAX has an entry for each vendor's plugin.
      const bool has_sibling = absl::c_any_of(environment_.frameworks, [&](const Framework& other) {
        return other.name == framework.name && other.vendor == gpu.vendor() &&
               framework.vendor != gpu.vendor();
      });
      if (!has_sibling) judged.on.push_back({gpu, JudgeOnGpu(judged, gpu)});
    }
    return judged;
  }

  // For a build that is for the CPU or for the other vendor.
  bool IsMeantForIt(const Judged& judged, const Gpu& gpu) const {
    const Framework* framework = judged.framework;
    if (framework != nullptr && Contains(asked_.frameworks, framework->name)) return true;
    // Beside a framework that is built for the GPU, one for the CPU is taken to be meant so.
    if (framework != nullptr && framework->cpu_only) {
      return absl::c_none_of(environment_.frameworks, [&](const Framework& other) {
        return !other.cpu_only && other.vendor == gpu.vendor();
      });
    }
    // Which GPUs a vendor's library must serve shows in the packages that use it.
    if (IsVendorWheel(judged.name())) return false;
    return machine_.gpus_are_named || absl::c_all_of(judged.on, [](const Judged::OnGpu& other) {
             return other.verdict.not_for_this_gpu;
           });
  }

  // Whether the package is there only for a feature of newer GPUs. That is so if nothing imports it
  // at its start, and it is required on behalf of packages that have kernels for this GPU.
  bool IsOnlyForNewerGpus(const Package& package, const Gpu& gpu, const Verdict& verdict) const {
    if (gpu.sm() == nullptr || verdict.failures.size() != 1 ||
        verdict.failures[0].code != Code::kNoKernels) {
      return false;
    }
    const auto is_for_newer = [&](const Library& library) {
      const Container usual = UsualContainer(library.containers);
      return !usual.empty() && absl::c_all_of(usual, [&](const Image& image) {
        return image.sm.number > gpu.sm()->number;
      });
    };
    if (absl::c_none_of(package.libraries, is_for_newer)) return false;
    const auto imports_it = [&](const Package& each) { return Contains(each.hosts, package.name); };
    return absl::c_none_of(environment_.packages, imports_it) &&
           IsRequiredForThisGpu(package, gpu, /*depth=*/2);
  }

  bool IsRequiredForThisGpu(const Package& package, const Gpu& gpu, int depth) const {
    bool is_required = false;
    for (const Judged& other : result_.judged) {
      const Package* user = other.framework == nullptr ? other.packages[0] : nullptr;
      if (user == nullptr ||
          RequiredAmong(environment_, *user, /*any_extra=*/false).count(package.name) == 0) {
        continue;
      }
      const bool has_kernels =
          absl::c_any_of(user->libraries, [](const Library& each) { return each.has_kernels; });
      const bool is_for_it = has_kernels ? other.On(gpu)->verdict.failures.empty()
                                         : depth > 1 && IsRequiredForThisGpu(*user, gpu, depth - 1);
      if (!is_for_it) return false;
      is_required = true;
    }
    return is_required;
  }

  void Conclude(const Judged& judged, Judged::OnGpu& on) const {
    Verdict& verdict = on.verdict;
    on.counts = judged.counts && (!verdict.not_for_this_gpu || IsMeantForIt(judged, on.gpu));
    if (verdict.not_for_this_gpu) return;
    on.counts &=
        judged.framework != nullptr || !IsOnlyForNewerGpus(*judged.packages[0], on.gpu, verdict);
    if (std::optional<Finding> fault = DriverFault(machine_.inventory.driver, on.gpu)) {
      verdict.failures.push_back(*std::move(fault));
    } else if (on.gpu.sm() != nullptr && !machine_.inventory.driver.cuda) {
      verdict.warnings.push_back(
          {Code::kNotExamined,
           "there is no NVIDIA driver here, so the frameworks were not judged against one",
           {"Pass ", Use{Control::kDriver, "X.Y"}, " with the CUDA level where they will run"}});
    }
    if (verdict.HasNoObjection() && verdict.outcome() != Outcome::kWorks) {
      verdict.unknowns.push_back(
          {Code::kNotExamined, absl::StrCat("nothing shows that ", judged.Label(), " works")});
    }
  }

  const Asked& asked_;
  const BuildsJudge& builds_;
  const Machine& machine_;
  const Environment& environment_;
  JudgedMachine& result_;
  Examinations examined_;
};

}  // namespace

absl::StatusOr<Evaluation> Evaluate(std::vector<Machine> machines, const Asked& asked) {
  const BuildsJudge builds(machines);
  Evaluation evaluation;
  for (Machine& machine : machines) {
    JudgedMachine& result = evaluation.emplace_back(JudgedMachine{std::move(machine)});
    ISAPROBE_RETURN_IF_ERROR(MachineJudge(asked, builds, result).Run());
  }
  return evaluation;
}

}  // namespace isaprobe::internal
