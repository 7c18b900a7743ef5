#include "lib/doctor/judge/pins/pins.h"

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/remedy.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/known_frameworks.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/python_version.h"
#include "lib/doctor/read/records/requirement.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {
namespace {

struct ActivePin {
  const Package* by;
  Requirement requirement;
  bool is_of_extra;  // Installers do not check these afterwards.
};

std::vector<ActivePin> ActivePins(const Environment& environment) {
  std::vector<ActivePin> pins;
  const auto find = [&](const std::string& name) { return environment.Find(name); };
  for (const Package& package : environment.packages) {
    // conda's builds depend on conda's packages, whatever their metadata says.
    if (package.installer == "conda") continue;
    for (const Requirement& requirement : package.requirements) {
      if (!requirement.AppliesTo(environment.markers)) continue;
      pins.push_back({&package, requirement, false});
      for (const Requirement& more : RequirementsOfExtras(requirement, environment.markers, find)) {
        pins.push_back({&package, more, true});
      }
    }
  }
  return pins;
}

bool IsFramework(const std::string& package) { return FrameworkOfPackage(package) != nullptr; }

// One command that meets every broken pin, since meeting them one by one may undo the others.
class PinFix {
 public:
  PinFix(const Environment& environment, const std::vector<ActivePin>& pins)
      : environment_(environment) {
    for (const ActivePin& pin : pins) {
      const Requirement& need = pin.requirement;
      ranges_[need.name].emplace(need.range, pin.by);
      const std::string* version = environment.VersionOf(need.name);
      if (IsFramework(pin.by->name) && need.IsNarrow() && version != nullptr &&
          need.Accepts(*version)) {
        held_.insert(need.name);
      }
    }
  }

  void Add(const ActivePin& pin) {
    for (const Install::Item& item : ItemsFor(pin)) all_.emplace(item.name, item.range);
  }

  Remedy For(const ActivePin& pin) {
    constexpr std::size_t kLongestCommand = 12;
    if (Remedy conflict = MovesItsUser(pin) ? Remedy() : ConflictOver(pin.requirement.name);
        !conflict.empty()) {
      return conflict;
    }
    Install install{Install::With::kPip, {}};
    if (all_.size() > kLongestCommand) install.items = ItemsFor(pin);
    if (all_.size() > kLongestCommand) return install;
    for (const auto& [name, range] : all_) {
      if (install.items.empty() || install.items.back().name != name) {
        install.items.push_back({name});
      }
      std::string& joined = install.items.back().range;
      absl::StrAppend(&joined, joined.empty() || range.empty() ? "" : ",", range);
    }
    return install;
  }

 private:
  // An extension moves to suit the framework that is there. Anything else moves to suit its user.
  bool MovesItsUser(const ActivePin& pin) const {
    const std::string& name = pin.requirement.name;
    return !IsFramework(pin.by->name) && environment_.VersionOf(name) != nullptr &&
           (IsFramework(name) || held_.count(name) > 0);
  }

  std::vector<Install::Item> ItemsFor(const ActivePin& pin) const {
    const Requirement& need = pin.requirement;
    if (!MovesItsUser(pin)) return {{need.name, need.range}};
    const std::string& version = *environment_.VersionOf(need.name);
    const std::string kept = "==" + version.substr(0, version.find('+'));
    // The newest extension may pin nothing, so one that is numbered as its framework stays so.
    const bool is_in_step = need.range == "==" + PythonRelease(pin.by->version);
    return {{need.name, kept}, {pin.by->name, is_in_step ? kept : ""}};
  }

  // If one package takes just one release, and another refuses it, no command meets both.
  const Remedy& ConflictOver(const std::string& name) {
    const auto [conflict, is_new] = conflicts_.try_emplace(name);
    for (const auto& [range, by] : ranges_[name]) {
      absl::string_view release = range;
      if (!is_new || !absl::ConsumePrefix(&release, "==") ||
          release.find_first_of("*,") != absl::string_view::npos) {
        continue;
      }
      for (const auto& [other_range, other] : ranges_[name]) {
        if (MeetsPythonRange(release, other_range).value_or(true) ||
            absl::StrContains(other_range, '+')) {
          continue;
        }
        return conflict->second = Printable(absl::StrCat(
                   "No release suits both ", by->Label(), ", which needs ", name, range, ", and ",
                   other->Label(), ", which needs ", name, other_range,
                   ". Change one of them, or keep them in two environments"));
      }
    }
    return conflict->second;
  }

  const Environment& environment_;
  std::map<std::string, std::map<std::string, const Package*>>
      ranges_;                  // With who first asks for each.
  std::set<std::string> held_;  // A framework's narrow pin keeps these where they are.
  std::set<std::pair<std::string, std::string>> all_;
  std::map<std::string, Remedy> conflicts_;
};

// Whether the range takes any release with the major of `version`.
bool TakesMajorOf(const Requirement& need, const std::string& version) {
  const int major = LeadingVersion(version).value_or(Version{}).major;
  std::vector<std::string> releases = {absl::StrCat(major), absl::StrCat(major, ".9999")};
  for (const std::string& bound : SplitOn(need.range, ",<>=!~*")) {
    if (LeadingVersion(bound).value_or(Version{-1}).major == major) {
      releases.push_back(PythonRelease(bound));
    }
  }
  return absl::c_any_of(releases,
                        [&](const std::string& release) { return need.Accepts(release); });
}

// Many sound environments break a pin on a package for the CPU, so it matters only if that one is
// imported. Compiled code does not survive another major, and an older release may lack something.
std::vector<Finding>& FindingsForCpuPin(const Package& package, const Requirement& need,
                                        const std::string* version, Verdict& verdict) {
  if (!Contains(package.imported_needs, need.name)) return verdict.warnings;
  if (version == nullptr ||
      (Contains(package.compiled_needs, need.name) && !TakesMajorOf(need, *version))) {
    return verdict.failures;
  }
  const bool is_too_old = absl::c_any_of(SplitOn(need.range, ","), [&](const std::string& bound) {
    return bound[0] == '>' && !MeetsPythonRange(*version, bound).value_or(true);
  });
  return is_too_old ? verdict.unknowns : verdict.warnings;
}

void JudgeRequirements(const Environment& environment, Examinations& examined) {
  const std::vector<ActivePin> pins = ActivePins(environment);
  PinFix fix(environment, pins);
  struct Unmet {
    const ActivePin* pin;
    std::string message;
    bool fails;
  };
  std::vector<Unmet> unmet;
  std::map<std::string, std::size_t> met;
  for (const ActivePin& pin : pins) {
    const Requirement& need = pin.requirement;
    const std::string* version = environment.VersionOf(need.name);
    // JAX's own wheels have a judge of their own. A vendor's library may come from the system, and
    // the judge of loading tells if it does not.
    if ((IsFramework(need.name) &&
         FrameworkOfPackage(need.name) == FrameworkOfPackage(pin.by->name)) ||
        (version == nullptr && (IsVendorWheel(need.name) || need.name == "cuda-toolkit"))) {
      continue;
    }
    if (version != nullptr && need.Accepts(*version)) {
      ++met[pin.by->name];
      continue;
    }
    const bool is_for_gpus = environment.Find(need.name) != nullptr || IsKnownGpuPackage(need.name);
    const std::string message = Printable(
        absl::StrCat(pin.by->Label(), " needs ", need.Spec(),
                     version != nullptr ? ", not " + *version : ", which is not installed"));
    if (is_for_gpus) {
      // torch runs without Triton, until something is compiled.
      unmet.push_back(
          {&pin, message, !pin.is_of_extra && (version != nullptr || !IsFramework(pin.by->name))});
      fix.Add(pin);
    } else {
      Verdict& verdict = examined[pin.by->name].verdict;
      FindingsForCpuPin(*pin.by, need, version, verdict)
          .push_back({Code::kPinUnmet, message, PipInstall(need.name, need.range)});
    }
  }
  for (const auto& [pin, message, fails] : unmet) {
    Verdict& verdict = examined[pin->by->name].verdict;
    (fails ? verdict.failures : verdict.warnings)
        .push_back({Code::kPinUnmet, message, fix.For(*pin)});
  }
  for (const auto& [name, count] : met) {
    examined[name].verdict.evidence.push_back(
        {Proof::Of::kOther, CountOf(count, "requirement is met", "requirements are met")});
  }
}

// "libtorch 2.6.0 cuda126_*", "cuda-version >=12.6,<13", "python_abi 3.11.*"
bool MeetsCondaSpec(const std::vector<std::string>& spec, const std::string& version,
                    const std::string& build) {
  if (spec.size() > 2 && !MatchesAny(build, spec[2])) return false;
  return spec.size() < 2 ||
         absl::c_any_of(
             SplitOn(spec[1], "|"),
             [&](const std::string& range) {
               const bool is_bare = range.find_first_of("<>=!~") != 0;
               return MeetsPythonRange(version, is_bare ? "==" + range : range).value_or(true);
             });
}

std::vector<Finding> JudgeCondaPins(const Environment& environment, Examinations& examined) {
  std::map<std::string, const CondaPackage*> installed;
  for (const CondaPackage& package : environment.conda) installed[package.name] = &package;
  std::map<std::string, std::string> records;
  for (const Package& package : environment.packages) records[package.conda_name] = package.name;
  std::vector<Finding> unowned;
  for (const CondaPackage& package : environment.conda) {
    for (const std::string& text : package.depends) {
      const std::vector<std::string> spec = SplitOn(text, " ");
      const auto other = spec.empty() ? installed.end() : installed.find(spec[0]);
      if (other == installed.end() ||
          MeetsCondaSpec(spec, other->second->version, other->second->build)) {
        continue;
      }
      const auto record = records.find(package.name);
      (record != records.end() ? examined[record->second].verdict.failures : unowned)
          .push_back(
              {Code::kPinUnmet,
               Printable(absl::StrCat(package.name, " ", package.version, " needs ", text, ", not ",
                                      other->second->version, " ", other->second->build)),
               CondaInstall(package.name, "=" + package.version)});
    }
  }
  return unowned;
}

// NVIDIA's nvcc wheel takes any release of its front end, whose PTX an older ptxas refuses.
void JudgeCompilerWheels(const Environment& environment, Examinations& examined) {
  const Package* nvcc = environment.Find("nvidia-cuda-nvcc");
  const Package* nvvm = environment.Find("nvidia-nvvm");
  if (nvcc == nullptr || nvvm == nullptr) return;
  const Version release = Release(LeadingVersion(nvcc->version).value_or(Version{}));
  if (Release(LeadingVersion(nvvm->version).value_or(Version{})) <= release) return;
  examined[nvcc->name].verdict.failures.push_back(
      {Code::kToolUnfit,
       absl::StrCat(nvvm->Label(), " writes newer PTX than the ptxas of ", nvcc->Label(),
                    " accepts"),
       PipInstall("nvidia-nvvm", absl::StrCat("==", release.ToString(), ".*"))});
}

}  // namespace

std::set<std::string> RequiredAmong(const Environment& environment, const Package& package,
                                    bool any_extra) {
  return RequiredBy(package, any_extra, environment.markers,
                    [&](const std::string& name) { return environment.Find(name); });
}

std::vector<Finding> JudgePins(const Environment& environment, Examinations& examined) {
  if (environment.known != Environment::Known::kFacts) return {};
  JudgeCompilerWheels(environment, examined);
  JudgeRequirements(environment, examined);
  return JudgeCondaPins(environment, examined);
}

void JudgeDemands(const Environment& environment, const Framework& framework, Verdict& verdict) {
  const auto unmet = [&](const Requirement& need, const std::string& rest, Code code) {
    return Finding{code, Printable(absl::StrCat(framework.Label(), " needs ", need.Spec(), rest)),
                   PipInstall(need.name, need.range)};
  };
  if (const Requirement& need = framework.cudnn_need;
      // A wheel's version has a fourth number, which the library's lacks.
      framework.cudnn && !need.Accepts(framework.cudnn->ToString()) &&
      !need.Accepts(framework.cudnn->ToString() + ".9999")) {
    verdict.failures.push_back(unmet(need,
                                     absl::StrCat(", but loads cuDNN ", framework.cudnn->ToString(),
                                                  " from ", framework.cudnn_path),
                                     Code::kFrameworkUnfit));
  }
  for (const auto& [needs, findings] :
       {std::pair(&framework.demands, &verdict.failures), {&framework.wishes, &verdict.warnings}}) {
    for (const Requirement& need : *needs) {
      const std::string* version = environment.VersionOf(need.name);
      if (version == nullptr) {
        findings->push_back(unmet(need, ", which is not installed", Code::kPinUnmet));
      } else if (!need.Accepts(*version)) {
        findings->push_back(unmet(need, ", not " + *version, Code::kFrameworkUnfit));
      }
    }
  }
}

}  // namespace isaprobe::internal
