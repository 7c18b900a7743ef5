#include "lib/check/framework_checks.h"

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "lib/environment/python_version.h"
#include "lib/environment/vendor_libraries.h"
#include "lib/frameworks/describe.h"
#include "lib/frameworks/frameworks.h"
#include "lib/frameworks/reading.h"
#include "lib/frameworks/rules.h"
#include "lib/model/codes.h"
#include "lib/model/finding.h"
#include "lib/model/framework.h"
#include "lib/model/gpu.h"
#include "lib/model/inventory.h"
#include "lib/model/remedy.h"
#include "lib/support/containers.h"
#include "lib/support/shell.h"
#include "lib/support/unicode.h"
#include "lib/verdicts/judgement.h"

namespace isaprobe::internal {
namespace {

using Lines = std::vector<std::pair<std::string, Graded>>;

void AddLines(const std::string& gpu, Graded::Grade grade, const std::vector<Finding>& findings,
              Lines& lines) {
  for (const Finding& finding : findings) lines.push_back({gpu, {grade, finding}});
}

void AddVerdict(const std::string& gpu, const Verdict& verdict, bool counts, Lines& lines) {
  AddLines(gpu, counts ? Graded::Grade::kFail : Graded::Grade::kWarn, verdict.failures, lines);
  // Beside a failure, what could not be judged changes nothing.
  AddLines(gpu, counts && verdict.failures.empty() ? Graded::Grade::kUnknown : Graded::Grade::kWarn,
           verdict.unknowns, lines);
  AddLines(gpu, Graded::Grade::kWarn, verdict.warnings, lines);
}

void CheckFramework(const Inventory& inventory, const Framework& framework,
                    const std::vector<Gpu>& gpus, const Asked& asked, Lines& lines) {
  const absl::StatusOr<const Rules*> rules = RulesNamed(framework.name);
  const bool required = Contains(asked.required, framework.name);
  const bool counts = required || Contains(asked.named, framework.name) ||
                      (asked.all && !(rules.ok() && (*rules)->may_be_unused));
  AddLines("", counts ? Graded::Grade::kFail : Graded::Grade::kWarn, framework.faults, lines);
  AddLines("", Graded::Grade::kWarn, framework.notes, lines);
  if (gpus.empty()) {
    lines.push_back({"",
                     {Graded::Grade::kWarn,
                      {Code::kNotExamined,
                       PackageLabel(framework) + " was not judged for any GPU",
                       {"Name one with ", Use{Control::kGpu}}}}});
  }
  const bool serves_one =
      absl::c_any_of(gpus, [&](const Gpu& gpu) { return framework.vendor == gpu.vendor(); });
  for (const Gpu& gpu : gpus) {
    if (HasSiblingFor(inventory, framework, gpu)) continue;
    const Verdict verdict = JudgeFramework(inventory, framework, gpu);
    // A CPU's build, or one for the machine's other GPU, is as it was meant to be.
    const bool is_meant =
        verdict.not_for_this_gpu && !required && (framework.cpu_only || serves_one);
    if (verdict.outcome() == Outcome::kWorks) {
      const std::string with = verdict.tool ? absl::StrCat(", with ", verdict.tool->kind, " ",
                                                           verdict.tool->version.ToString())
                                            : "";
      lines.push_back(
          {gpu.Name(),
           {Graded::Grade::kPass, {Code::kFramework, PackageLabel(framework) + " works" + with}}});
    } else if (verdict.outcome() == Outcome::kFails && !counts && !is_meant) {
      lines.push_back(
          {gpu.Name(),
           {Graded::Grade::kWarn, {Code::kFramework, PackageLabel(framework) + " cannot work"}}});
    }
    AddVerdict(gpu.Name(), verdict, counts && !is_meant, lines);
  }
}

// An installer leaves the wheels of another CUDA behind. One line tells of all that cannot work.
void NoteSpare(const Inventory& inventory, const PackageFacts& package,
               const std::vector<Gpu>& gpus, Lines& lines) {
  for (const Gpu& gpu : gpus) {
    const Verdict verdict = JudgePackage(inventory, package, gpu);
    if (verdict.failures.empty() || verdict.not_for_this_gpu) continue;
    Finding finding = verdict.failures[0];
    const auto says_the_same = [&](const std::pair<std::string, Graded>& line) {
      return line.second.finding.code == finding.code;
    };
    if (absl::c_any_of(lines, says_the_same)) continue;
    if (package.faults.empty()) finding.remedy = {};
    absl::StrAppend(&finding.message, "; nothing here uses ", Printable(package.name));
    lines.push_back({package.faults.empty() ? gpu.Name() : "", {Graded::Grade::kWarn, finding}});
  }
}

void CheckPackage(const Inventory& inventory, const PackageFacts& package,
                  const std::vector<Gpu>& gpus, bool is_asked, Lines& lines) {
  AddLines("", Graded::Grade::kWarn, package.notes, lines);
  if (package.is_spare) return NoteSpare(inventory, package, gpus, lines);
  AddLines("", is_asked ? Graded::Grade::kFail : Graded::Grade::kWarn, package.faults, lines);
  std::vector<Verdict> verdicts;
  for (const Gpu& gpu : gpus) verdicts.push_back(JudgePackage(inventory, package, gpu));
  const bool serves_one =
      absl::c_any_of(verdicts, [](const Verdict& each) { return !each.not_for_this_gpu; });
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    // What a vendor's wheel is for shows in the packages that use it.
    if (verdicts[i].not_for_this_gpu && (serves_one || IsVendorWheel(package.name))) continue;
    // It goes with the package that brought it, so one line says that they are for another CUDA.
    const auto says_the_same = [&](const std::pair<std::string, Graded>& line) {
      return line.first == gpus[i].Name() && line.second.grade == Graded::Grade::kFail &&
             line.second.finding.code == verdicts[i].failures[0].code;
    };
    if (IsVendorWheel(package.name) && package.faults.empty() && !verdicts[i].failures.empty() &&
        absl::c_any_of(lines, says_the_same)) {
      continue;
    }
    if (verdicts[i].outcome() == Outcome::kFails && !is_asked) {
      lines.push_back(
          {gpus[i].Name(),
           {Graded::Grade::kWarn,
            {Code::kFramework,
             Printable(absl::StrCat(package.name, " ", package.version, " cannot work"))}}});
    }
    AddVerdict(gpus[i].Name(), verdicts[i], is_asked, lines);
  }
}

Remedy UnknownFrameworksRemedy() {
  return {"Take the snapshot again, with ", Use{Control::kTakeSnapshot}};
}

}  // namespace

std::optional<absl::StatusOr<FrameworkNeed>> FrameworkNeed::Parse(absl::string_view text) {
  const std::string plain = absl::StrReplaceAll(absl::StripAsciiWhitespace(text), {{" ", ""}});
  const std::string name = plain.substr(0, plain.find_first_of("<>=!~"));
  const absl::StatusOr<const Rules*> rules = RulesNamed(name);
  if (!rules.ok()) return std::nullopt;
  const std::string range = plain.substr(name.size());
  if (range.empty() || MeetsPythonRange("1", range).has_value()) {
    return FrameworkNeed{(*rules)->name, range};
  }
  return Refusal(Code::kBadOption, Quoted(text) + " is not a version requirement",
                 "Write it as pip does, as in 'torch>=2.7,<3'");
}

Graded CheckFrameworkVersion(const Inventory& inventory, const FrameworkNeed& need) {
  const std::string text = Printable(need.name + need.range);
  if (!inventory.frameworks) {
    return {
        Graded::Grade::kUnknown,
        {Code::kVersionFramework, text + ": the version is unknown", UnknownFrameworksRemedy()}};
  }
  const auto found = absl::c_find_if(*inventory.frameworks,
                                     [&](const Framework& each) { return each.name == need.name; });
  const bool installed = found != inventory.frameworks->end();
  const bool met = installed && (need.range.empty() ||
                                 MeetsPythonRange(found->version, need.range).value_or(false));
  Finding finding{
      Code::kVersionFramework,
      text + (installed ? ": found " + Printable(found->version) : ": it is not installed")};
  if (!met) {
    finding.remedy =
        Install{Install::With::kPip,
                PrintableShellWord((installed ? found->package : need.name) + need.range)};
  }
  return {met ? Graded::Grade::kPass : Graded::Grade::kFail, std::move(finding)};
}

Lines CheckPackages(const Inventory& inventory, const std::vector<Gpu>& gpus, const Asked& asked) {
  const std::vector<std::string>& required = asked.required;
  Lines lines;
  if (!inventory.frameworks) {
    // The first release's snapshots have JAX's wheels.
    const bool is_asked =
        !(inventory.host.wheels.empty() ? required : Without(required, {"jax"})).empty();
    lines.push_back(
        {"",
         {is_asked ? Graded::Grade::kUnknown : Graded::Grade::kWarn,
          {Code::kNotExamined, "the snapshot does not say which frameworks are installed",
           UnknownFrameworksRemedy()}}});
    return lines;
  }
  // With none of its wheels, JAX's absence has been told already.
  std::vector<std::string> absent =
      inventory.host.wheels.empty() ? Without(required, {"jax"}) : required;
  for (const Framework& framework : *inventory.frameworks) {
    CheckFramework(inventory, framework, gpus, asked, lines);
    absent = Without(absent, {framework.name});
  }
  for (const bool of_vendors : {false, true}) {
    for (const PackageFacts& package : PackagesOf(inventory)) {
      const auto has_it = [&](const Framework& framework) { return IsPartOf(package, framework); };
      if (IsVendorWheel(package.name) == of_vendors &&
          absl::c_none_of(*inventory.frameworks, has_it)) {
        CheckPackage(inventory, package, gpus, asked.all, lines);
      }
    }
  }
  if (inventory.environment) {
    const bool is_asked = asked.all || !required.empty() || !asked.named.empty();
    AddLines("", is_asked ? Graded::Grade::kUnknown : Graded::Grade::kWarn,
             inventory.environment->unknowns, lines);
    // What could not be read may be just what is asked for.
    if (!inventory.environment->unknowns.empty()) absent.clear();
  }
  for (const std::string& name : absent) {
    lines.push_back({"",
                     {Graded::Grade::kFail,
                      {Code::kFrameworkMissing,
                       name + " is not installed",
                       {"Install it, or name its environment with ", Use{Control::kPython}}}}});
  }
  return lines;
}

}  // namespace isaprobe::internal
