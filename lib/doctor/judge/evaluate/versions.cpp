#include "lib/doctor/judge/evaluate/versions.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "isaprobe/plan.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/decision.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/origin.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/remedy.h"
#include "lib/core/nvidia/negotiate/remedy.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/core/vendors/negotiate.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/known_frameworks.h"
#include "lib/doctor/read/records/python_version.h"

namespace isaprobe::internal {
namespace {

using Topic = VersionNeed::Subject;

// Indexed by Topic.
constexpr const char* kSubjectNames[] = {"ptx", "cuda", "driver", "rocm", "llvm", "glibc"};
constexpr Code kSubjectCodes[] = {Code::kVersionPtx,  Code::kVersionCuda, Code::kVersionDriver,
                                  Code::kVersionRocm, Code::kVersionLlvm, Code::kVersionGlibc};

std::optional<Version> VersionOf(Topic subject, const Inventory& inventory, const Plan* plan) {
  if (subject == Topic::kDriver) return inventory.driver.cuda;
  if (subject == Topic::kRocm) return inventory.rocm.version;
  if (subject == Topic::kLlvm) return inventory.llvm.version;
  if (subject == Topic::kGlibc) return inventory.host.glibc;
  if (plan == nullptr || !plan->nvidia) return std::nullopt;
  if (subject == Topic::kPtx) return plan->nvidia->ptx_isa;
  return plan->nvidia->assembler ? std::optional(plan->nvidia->assembler->version) : std::nullopt;
}

// The installed assembler, else the recorded release, else the LLVM, with
// which the plan would meet `need`.
Remedy ToolchainRemedy(const Inventory& inventory, const VersionNeed& need, const Gpu& gpu,
                       Request request) {
  if (request.route == Route::kJit) {
    return need.subject == Topic::kCuda
               ? "Driver JIT uses no toolkit: ask for a range of driver"
               : Remedy("Update the driver, or use ", Use{Control::kCubinRoute});
  }
  // The option would override the variable.
  const bool by_option = absl::c_any_of(inventory.assemblers, [](const Assembler& a) {
    return a.origin == Origin::Kind::kPtxasOption;
  });
  const Remedy set("set ", by_option ? Remedy(Use{Control::kPtxas}) : "ISA_PROBE_PTXAS", " to ");
  Inventory trial;
  trial.libdevices = inventory.libdevices;
  trial.nvlinks = inventory.nvlinks;
  trial.site_advisories = inventory.site_advisories;

  request.route = Route::kCubin;
  const auto meets = [&](Assembler assembler) {
    trial.assemblers = {std::move(assembler)};
    const absl::StatusOr<Plan> other = NegotiateAsIs(trial, gpu, request).plan;
    const std::optional<Version> version =
        VersionOf(need.subject, trial, other.ok() ? &*other : nullptr);
    return version && need.range.Accepts(*version);
  };
  for (const auto& [same_llvm, same_driver] :
       {std::pair(true, true), {false, true}, {true, false}, {false, false}}) {
    trial.llvm = same_llvm ? inventory.llvm : *RecordedLlvm(RecordedLlvmReleases().back());
    trial.driver = same_driver ? inventory.driver : Driver{};
    const std::string lead =
        absl::StrCat(same_driver ? "" : "With a newer driver, or cuda-compat: ",
                     same_llvm ? "" : absl::StrCat("With LLVM ", trial.llvm.version.major, ": "));
    for (const Assembler& installed : inventory.assemblers) {
      if (!installed.path.empty() && meets(installed)) {
        return Remedy(lead, set, Printable(installed.path));
      }
    }
    for (const Assembler& release : RecordedCudaReleases()) {
      if (!meets(release)) continue;
      return Remedy(lead, InstallPtxas(release.version), ", then ", set, "it");
    }
  }
  return "No recorded CUDA and LLVM meet this with the other requirements; relax one";
}

Remedy MachineRemedy(Topic subject, bool known) {
  if (subject == Topic::kDriver) {
    return known ? "Install a driver in that range, or cuda-compat"
                 : Remedy("Install the NVIDIA driver, or pass ", Use{Control::kDriver, "X.Y"});
  }
  if (subject == Topic::kRocm) {
    return known ? "Set ROCM_PATH to a ROCm in that range"
                 : Remedy("Set ROCM_PATH, or pass ", Use{Control::kRocmVersion, "X.Y"});
  }
  if (subject == Topic::kLlvm) {
    return {"Build against an LLVM in that range, or name yours with ", WaysToNameAnLlvm()};
  }
  return "Use a container or a distribution with such a glibc, or build the package from source";
}

// The remedy is worked out only if it is needed.
Graded GradeOf(const VersionNeed& need, const std::optional<Version>& version,
               absl::FunctionRef<Remedy()> remedy) {
  const bool met = version && need.range.Accepts(*version);
  // A ROCm may be there without telling its release. Anything else with no version is absent.
  const bool is_unknown =
      !version && (need.subject == Topic::kRocm || need.subject == Topic::kGlibc);
  return {met          ? Graded::Grade::kPass
          : is_unknown ? Graded::Grade::kUnknown
                       : Graded::Grade::kFail,
          {kSubjectCodes[static_cast<int>(need.subject)],
           need.text + (version ? ": found " + version->ToString() : ": the version is unknown"),
           met ? Remedy() : remedy()}};
}

}  // namespace

absl::StatusOr<VersionNeed> VersionNeed::Parse(absl::string_view text) {
  const std::string plain =
      absl::StrReplaceAll(absl::AsciiStrToLower(absl::StripAsciiWhitespace(text)), {{" ", ""}});
  const std::string name = plain.substr(0, plain.find_first_of("<>=!"));
  const std::optional<Topic> subject = ValueNamed<Topic>(name, kSubjectNames);
  const std::optional<VersionRange> range = VersionRange::Parse(plain.substr(name.size()));
  if (!range || !subject) {
    return Refusal(
        Code::kBadOption, absl::StrCat(Quoted(text), " is not a version requirement"),
        "Write it as in 'cuda>=12.8,<13', for ptx, cuda, driver, rocm, llvm, glibc or a framework");
  }
  if (subject == Topic::kDriver && range->HighestMajor() >= 100) {
    return Refusal(Code::kBadOption, absl::StrCat(Quoted(text), " names a driver release"),
                   "Give the driver's CUDA level, as in 'driver>=12.4'");
  }
  return VersionNeed{*subject, plain, *range};
}

Graded CheckVersion(const Inventory& inventory, const VersionNeed& need) {
  const std::optional<Version> version = VersionOf(need.subject, inventory, nullptr);
  if (need.subject == Topic::kDriver && inventory.driver.IsNewerThanKnown() &&
      !(need.range.Accepts(*version) && need.range.Accepts({99})) &&
      need.range.HighestMajor() >= version->major) {
    return {Graded::Grade::kUnknown,
            {Code::kVersionDriver,
             absl::StrCat(need.text, ": driver ", inventory.driver.release,
                          " is newer than we know, so its level is only known to be at least ",
                          version->ToString()),
             {"Give its CUDA level, as nvidia-smi shows it, with ", Use{Control::kDriver, "X.Y"}}}};
  }
  return GradeOf(need, version, [&] { return MachineRemedy(need.subject, version.has_value()); });
}

Graded CheckVersion(const Inventory& inventory, const VersionNeed& need, const Gpu& gpu,
                    const Request& request, const Plan& plan) {
  return GradeOf(need, VersionOf(need.subject, inventory, &plan),
                 [&] { return ToolchainRemedy(inventory, need, gpu, request); });
}

std::vector<Graded> CheckHeaders(const Inventory& inventory) {
  const LlvmFacts& llvm = inventory.llvm;
  std::vector<Graded> results;
  for (const HeaderSet& headers : inventory.host.headers) {
    // A recorded release stands for any build of its major.
    const bool same_version = headers.version && (llvm.source == Source::kRecorded
                                                      ? headers.version->major == llvm.version.major
                                                      : *headers.version == llvm.version);
    // Only the linked LLVM is sure to tell a commit if it has one. Others may shorten it.
    const bool same_revision =
        headers.revision.empty() ||
        (llvm.revision.empty() ? !llvm.AtHand() || !llvm.llc.empty()
                               : absl::StartsWith(headers.revision, llvm.revision));
    if (same_version && same_revision) continue;
    results.push_back(
        {Graded::Grade::kWarn,
         {Code::kHeadersShadow,
          absl::StrCat(Printable(headers.path), " has llvm/ or mlir/ headers of ",
                       headers.version ? "LLVM " + headers.version->ToString() : "an unknown LLVM",
                       headers.revision.empty() ? "" : " at " + Printable(headers.revision),
                       ", which can shadow those of ", llvm.Label(),
                       llvm.revision.empty() ? "" : " at " + llvm.revision,
                       " and show up as Triton or MLIR API errors"),
          {"Keep that folder off the include path, or build against a root from ",
           Use{Control::kOverlay}}}});
  }
  return results;
}

std::optional<absl::StatusOr<FrameworkNeed>> FrameworkNeed::Parse(absl::string_view text) {
  const std::string plain = absl::StrReplaceAll(absl::StripAsciiWhitespace(text), {{" ", ""}});
  const std::string name = plain.substr(0, plain.find_first_of("<>=!~"));
  const absl::StatusOr<const KnownFramework*> known = FrameworkNamed(name);
  if (!known.ok()) return std::nullopt;
  const std::string range = plain.substr(name.size());
  if (range.empty() || MeetsPythonRange("1", range).has_value()) {
    return FrameworkNeed{(*known)->name, range};
  }
  return Refusal(Code::kBadOption, Quoted(text) + " is not a version requirement",
                 "Write it as pip does, as in 'torch>=2.7,<3'");
}

Graded CheckFrameworkVersion(const Environment& environment, const FrameworkNeed& need) {
  const std::string text = Printable(need.name + need.range);
  if (environment.known == Environment::Known::kNothing) {
    return {Graded::Grade::kUnknown,
            {Code::kVersionFramework,
             text + ": the version is unknown",
             {"Take the snapshot again, with ", Use{Control::kTakeSnapshot}}}};
  }
  const auto found = absl::c_find_if(environment.frameworks,
                                     [&](const Framework& each) { return each.name == need.name; });
  const bool installed = found != environment.frameworks.end();
  const bool met = installed && (need.range.empty() ||
                                 MeetsPythonRange(found->version, need.range).value_or(false));
  Finding finding{
      Code::kVersionFramework,
      text + (installed ? ": found " + Printable(found->version) : ": it is not installed")};
  if (!met) {
    finding.remedy = PipInstall(installed ? found->package : need.name, need.range);
  }
  return {met ? Graded::Grade::kPass : Graded::Grade::kFail, std::move(finding)};
}

}  // namespace isaprobe::internal
