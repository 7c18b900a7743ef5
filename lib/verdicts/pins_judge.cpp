#include "lib/verdicts/pins_judge.h"

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "lib/environment/python_version.h"
#include "lib/environment/vendor_libraries.h"
#include "lib/model/codes.h"
#include "lib/support/containers.h"
#include "lib/support/paths.h"
#include "lib/support/shell.h"
#include "lib/support/strings.h"
#include "lib/support/unicode.h"
#include "lib/support/versions.h"
#include "lib/system/files.h"

namespace isaprobe::internal {
namespace {

struct ActivePin {
  Subject* by;
  Requirement requirement;
  bool is_of_extra;  // Installers do not check these afterwards.
};

// The requirements that come with the extras which `asked` names of another package.
std::vector<Requirement> OfExtras(const Environment& environment, const Requirement& asked) {
  std::vector<Requirement> more;
  const Package* package = environment.Find(asked.name);
  MarkerValues values = environment.marker_values();
  for (const std::string& extra : package != nullptr ? asked.extras : std::vector<std::string>()) {
    values.extra = extra;
    for (const Requirement& each : package->requirements) {
      if (each.AppliesTo(values) && !each.AppliesTo(environment.marker_values())) {
        more.push_back(each);
      }
    }
  }
  return more;
}

std::vector<ActivePin> ActivePins(const Environment& environment, Subjects& subjects) {
  std::vector<ActivePin> pins;
  for (Subject& subject : subjects.all) {
    // conda's builds depend on conda's packages, whatever their metadata says.
    if (subject.facts.installer == "conda") continue;
    for (const Requirement& requirement : subject.package->requirements) {
      if (!requirement.AppliesTo(environment.marker_values())) continue;
      pins.push_back({&subject, requirement, false});
      for (const Requirement& more : OfExtras(environment, requirement)) {
        pins.push_back({&subject, more, true});
      }
    }
  }
  return pins;
}

// An extension moves to suit the framework that is there. Anything else moves to suit its user.
void AddToFix(const ActivePin& pin, const Subject& required, const std::vector<ActivePin>& pins,
              std::map<std::string, std::string>& fix) {
  const bool is_held = absl::c_any_of(pins, [&](const ActivePin& other) {
    return other.requirement.name == required.facts.name && other.by->is_framework &&
           other.requirement.IsNarrow() && other.requirement.Accepts(required.facts.version);
  });
  if (!pin.by->is_framework && (required.is_framework || is_held)) {
    fix[required.facts.name] =
        "==" + required.facts.version.substr(0, required.facts.version.find('+'));
    // The newest extension may pin nothing, so one that is numbered as its framework stays so.
    const bool is_in_step = pin.requirement.range == "==" + PythonRelease(pin.by->facts.version);
    fix.try_emplace(pin.by->facts.name, is_in_step ? fix[required.facts.name] : "");
  } else {
    std::string& range = fix[required.facts.name];
    absl::StrAppend(&range, range.empty() ? "" : ",", pin.requirement.range);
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

// NVIDIA's nvcc wheel takes any release of its front end, whose PTX an older ptxas refuses.
void JudgeCompilerWheels(const Environment& environment, Subjects& subjects) {
  Subject* nvcc = subjects.Find("nvidia-cuda-nvcc");
  const Package* nvvm = environment.Find("nvidia-nvvm");
  if (nvcc == nullptr || nvvm == nullptr) return;
  const Version release = Release(LeadingVersion(nvcc->facts.version).value_or(Version{}));
  if (Release(LeadingVersion(nvvm->version).value_or(Version{})) <= release) return;
  nvcc->facts.faults.push_back(
      {Code::kToolUnfit,
       absl::StrCat(nvvm->Label(), " writes newer PTX than the ptxas of ", nvcc->package->Label(),
                    " accepts"),
       Install{Install::With::kPip, absl::StrCat("'nvidia-nvvm==", release.ToString(), ".*'")}});
}

// The packages that are not a vendor's, and need `name`. An extra counts only where there is
// compiled code to use it.
std::vector<std::string> UsersOf(const Environment& environment, const Subjects& subjects,
                                 const std::string& name) {
  std::vector<std::string> users;
  for (const Subject& each : subjects.all) {
    if (!IsVendorWheel(each.facts.name) &&
        RequiredBy(environment, *each.package, !each.libraries.empty()).count(name) > 0) {
      users.push_back(each.package->Label());
    }
  }
  return users;
}

// Uninstalling either package deletes the files that they share, so the other is installed again.
Remedy KeepOnly(const Package& kept, const Package& other) {
  return {other.Installer() == "uv" ? "uv pip uninstall " : "pip uninstall -y ",
          PrintableShellWord(other.name), " && ",
          Install{Install::With::kPip, "--force-reinstall --no-deps " +
                                           PrintableShellWord(kept.name + "==" + kept.version)}};
}

// Of two packages that share files, the one that others need stays.
void JudgeOverwritten(const Environment& environment, const Subjects& subjects, Subject& loser) {
  const Package& winner = *loser.overwritten_by;
  const std::vector<std::string> losers = UsersOf(environment, subjects, loser.facts.name);
  const std::vector<std::string> winners = UsersOf(environment, subjects, winner.name);
  Remedy& remedy = loser.facts.faults[0].remedy;
  if (winners.empty() || losers == winners) {
    remedy = KeepOnly(*loser.package, winner);
  } else if (losers.empty()) {
    remedy = KeepOnly(winner, *loser.package);
    loser.facts.is_spare = IsVendorWheel(loser.facts.name);
  } else {
    remedy = absl::StrCat("Install builds of ", losers[0], " and ", winners[0],
                          " that need the same one of the two, or keep them in two environments");
  }
}

}  // namespace

std::set<std::string> RequiredBy(const Environment& environment, const Package& package,
                                 bool any_extra) {
  std::set<std::string> names;
  for (const Requirement& requirement : package.requirements) {
    if (!any_extra && !requirement.AppliesTo(environment.marker_values())) continue;
    names.insert(requirement.name);
    for (const Requirement& more : OfExtras(environment, requirement)) names.insert(more.name);
  }
  // cuDNN brings cuBLAS, for one.
  for (const std::string& name : std::set<std::string>(names)) {
    const Package* wheel = IsVendorWheel(name) ? environment.Find(name) : nullptr;
    if (wheel == nullptr) continue;
    for (const Requirement& more : wheel->requirements) names.insert(more.name);
  }
  return names;
}

void JudgePins(Environment& environment, Subjects& subjects,
               absl::FunctionRef<bool(const std::string&, const std::string&)> is_own) {
  JudgeCompilerWheels(environment, subjects);
  for (Subject& subject : subjects.all) {
    if (subject.overwritten_by != nullptr) JudgeOverwritten(environment, subjects, subject);
  }
  const std::vector<ActivePin> pins = ActivePins(environment, subjects);
  std::map<std::string, std::string> fix;  // Ranges, by name.
  for (const ActivePin& pin : pins) {
    const Requirement& requirement = pin.requirement;
    PackageFacts& facts = pin.by->facts;
    Subject* required = subjects.Find(requirement.name);
    if (required != nullptr && required != pin.by && requirement.IsNarrow() &&
        !IsVendorWheel(facts.name)) {
      AddOnce(required->facts.pinned_by, facts.name);
    }
    if (is_own(facts.name, requirement.name)) continue;
    const std::string needs =
        absl::StrCat(pin.by->package->Label(), " needs ", Printable(requirement.Spec()));
    if (required == nullptr) {
      // A vendor's library may come from the system, and the loader's judge tells if it does not.
      if (environment.Find(requirement.name) != nullptr ||
          !is_own(requirement.name, requirement.name)) {
        continue;
      }
      (pin.by->is_framework ? facts.notes : facts.faults)
          .push_back({Code::kPinUnmet, needs + ", which is not installed"});
      fix.try_emplace(requirement.name, requirement.range);
    } else if (!requirement.Accepts(required->facts.version)) {
      (pin.is_of_extra ? facts.notes : facts.faults)
          .push_back(
              {Code::kPinUnmet, absl::StrCat(needs, ", not ", Printable(required->facts.version))});
      AddToFix(pin, *required, pins, fix);
    }
  }
  const std::string words = absl::StrJoin(fix, " ", [](std::string* out, const auto& each) {
    *out += PrintableShellWord(each.first + each.second);
  });
  for (Subject& subject : subjects.all) {
    for (std::vector<Finding>* findings : {&subject.facts.faults, &subject.facts.notes}) {
      for (Finding& finding : *findings) {
        if (finding.code == Code::kPinUnmet) finding.remedy = Install{Install::With::kPip, words};
      }
    }
  }
}

void JudgeCondaPins(const Environment& environment, Subjects& subjects) {
  constexpr char kGpuPackages[] =
      "*torch* jax* tensorflow* cuda* libcu* cudnn* nccl* libnv* triton* cupy* rocm* hip*";
  const std::string records =
      JoinPath(DirName(DirName(environment.session().Python().interpreter)), "conda-meta");
  std::map<std::string, std::vector<std::string>> installed;  // The file, version and build.
  for (const std::string& file : Glob(records, "*.json")) {
    std::vector<std::string> parts = SplitOn(absl::StripSuffix(BaseName(file), ".json"), "-");
    if (parts.size() < 3) continue;
    const std::string name = absl::StrJoin(parts.begin(), parts.end() - 2, "-");
    if (MatchesAny(name, kGpuPackages)) {
      installed[name] = {file, parts[parts.size() - 2], parts.back()};
    }
  }
  for (const auto& [name, record] : installed) {
    // The list comes early in a file that may have megabytes.
    const std::string start = ReadRange(record[0], 0, std::size_t{64} << 10);
    for (const std::string& text :
         SplitOn(Between(Between(start, "\"depends\"", "]"), "[", ""), "\"")) {
      const std::vector<std::string> spec = SplitOn(text, " \r\n");
      const auto other = spec.empty() ? installed.end() : installed.find(spec[0]);
      if (other == installed.end() || MeetsCondaSpec(spec, other->second[1], other->second[2])) {
        continue;
      }
      Subject* subject = subjects.Find(name);
      if (subject == nullptr) {
        subject = &subjects.all.emplace_back(Subject{nullptr, {name, record[1], records, "conda"}});
      }
      subject->facts.faults.push_back(
          {Code::kPinUnmet,
           Printable(absl::StrCat(name, " ", record[1], " needs ", text, ", not ", other->second[1],
                                  " ", other->second[2])),
           Install{Install::With::kConda, PrintableShellWord(absl::StrCat(name, "=", record[1]))}});
    }
  }
}

}  // namespace isaprobe::internal
