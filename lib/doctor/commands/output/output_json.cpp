// The doctor's values as the documents of docs/json.md.

#include <string>
#include <utility>
#include <vector>

#include "isaprobe/doctor_output.h"
#include "isaprobe/prober.h"
#include "lib/core/model/inventory.h"
#include "lib/core/render/plan_json.h"
#include "lib/core/support/json.h"
#include "lib/core/support/shell.h"
#include "lib/doctor/commands/output/output.h"

namespace isaprobe::doctor {
namespace {

using internal::Document;
using internal::Json;
using internal::JsonOf;

Json AnswersJson(const std::vector<Answer>& answers) {
  std::vector<Json> plans;
  std::vector<Json> errors;
  for (const Answer& answer : answers) {
    if (answer.plan.ok()) {
      plans.push_back(JsonOf(*answer.plan));
    } else {
      errors.push_back(JsonOf(RefusalOf(answer.plan.status())).Add("gpu", answer.gpu));
    }
  }
  return {{"plans", plans}, {"errors", errors}};
}

// "warnings" has each as one text, and "notes" in its parts.
Json WarningsJson(const std::vector<Note>& warnings) {
  const auto as_text = [](const Note& note) {
    return note.message + (note.remedy.empty() ? "" : ". Fix: ") + note.remedy;
  };
  return {{"warnings", Json::ListOf(warnings, as_text)}, {"notes", JsonOf(warnings)}};
}

Json CandidateJson(const Candidate& candidate) {
  constexpr const char* kStandingNames[] = {"chosen", "broken", "unfit", "worse", "later"};
  Json verdicts = Json::Object();
  Json standings = Json::Object();
  for (const auto& [gpu, standing] : candidate.standings) {
    verdicts.Add(gpu, internal::VerdictText(standing));
    standings.Add(gpu, kStandingNames[static_cast<int>(standing.kind)]);
  }
  return {{"kind", candidate.kind},          {"path", Json::TextOrNull(candidate.path)},
          {"origin", candidate.origin},      {"version", Json::TextOrNull(candidate.version)},
          {"source", candidate.source},      {"problem", Json::TextOrNull(candidate.problem)},
          {"verdicts", std::move(verdicts)}, {"standings", std::move(standings)}};
}

Json LlvmJson(const Report::Llvm& llvm) {
  const LlvmDescription& facts = llvm.description;
  return {{"version", facts.version},
          {"revision", Json::TextOrNull(facts.revision)},
          {"llc", Json::TextOrNull(llvm.llc)},
          {"library", Json::TextOrNull(llvm.library)},
          {"amd_library", Json::TextOrNull(llvm.amd_library)},
          {"source", llvm.source},
          {"amd_module_flags", facts.amd_module_flags},
          {"amd_subarch", facts.amd_subarch},
          {"assumed", llvm.assumed},
          {"gfx", facts.gfx},
          {"sm", facts.sm},
          {"ptx", facts.ptx}};
}

Json FleetTargetJson(const FleetTarget& target) {
  return {{"target", target.target}, {"kind", target.kind}, {"gpus", target.gpus}};
}

}  // namespace

std::string ToJson(const Plans& plans) { return Document(AnswersJson(plans.answers)); }

std::string ErrorJson(const Note& error) {
  return Document({{"plans", std::vector<Json>()}, {"errors", JsonOf(std::vector{error})}});
}

std::string ToJson(const Diagnosis& diagnosis) {
  return Document({{"diagnoses", JsonOf(diagnosis.causes)},
                   {"faults", JsonOf(diagnosis.faults)},
                   {"pasted_machine", Json::TextOrNull(diagnosis.pasted_machine)}});
}

std::string ToJson(const Report& report) {
  const Report::Driver& driver = report.driver;
  Json json = {{"devices", JsonOf(report.devices)},
               {"device_notes", JsonOf(report.device_notes)},
               {"device_errors", JsonOf(report.device_errors)},
               {"driver",
                {{"kind", driver.kind},
                 {"cuda", driver.cuda},
                 {"release", Json::TextOrNull(driver.release)},
                 {"path", Json::TextOrNull(driver.path)},
                 {"source", driver.source},
                 {"note", driver.note ? JsonOf(*driver.note) : Json()}}},
               {"rocm",
                {{"version", report.rocm.version},
                 {"root", Json::TextOrNull(report.rocm.root)},
                 {"source", report.rocm.source}}},
               {"llvm", LlvmJson(report.llvm)}};
  json.AddAll(AnswersJson(report.plans.answers));
  return Document(json.AddAll(
      {{"example", report.example ? JsonOf(*report.example) : Json()},
       {"diagnoses", JsonOf(report.diagnosis.causes)},
       {"faults", JsonOf(report.diagnosis.faults)},
       {"pasted_machine", Json::TextOrNull(report.diagnosis.pasted_machine)},
       {"problems", JsonOf(report.problems)},
       {"packages", internal::PackagesJson(report.packages)},
       {"frameworks", report.frameworks ? internal::FrameworksJson(*report.frameworks) : Json()},
       {"candidates", Json::ListOf(report.candidates, CandidateJson)},
       {"variables", report.variables},
       {"searched", report.searched}}));
}

std::string ToJson(const Checks& checks) {
  std::vector<Json> lines;
  std::vector<Note> errors;
  for (const CheckResult& result : checks.results) {
    lines.push_back(JsonOf(result.note)
                        .AddAll({{"result", internal::kGradeNames[static_cast<int>(result.grade)]},
                                 {"gpu", Json::TextOrNull(result.gpu)},
                                 {"package", Json::TextOrNull(result.package)},
                                 {"nodes", result.nodes}}));
    if (result.grade >= CheckResult::Grade::kFail) errors.push_back(result.note);
  }
  return Document({{"ok", checks.passed()},
                   {"could_not_ask", checks.could_not_ask},
                   {"checks", lines},
                   {"packages", internal::PackagesJson(checks.packages)},
                   {"errors", JsonOf(errors)}});
}

std::string ToJson(const Exports& exports) {
  Json variables = Json::Object();
  for (const auto& [name, value] : exports.variables) variables.Add(name, value);
  return Document(
      Json({{"variables", std::move(variables)}}).AddAll(WarningsJson(exports.warnings)));
}

std::string ToJson(const Flags& flags) {
  Json quoted = Json::Object();
  Json words = Json::Object();
  Json prologues = Json::Object();
  for (const Flags::Line& line : flags.lines) {
    quoted.Add(line.gpu, internal::ShellWords(line.words));
    words.Add(line.gpu, line.words);
    if (!line.prologue.empty()) prologues.Add(line.gpu, line.prologue);
  }
  return Document(Json({{"flags", std::move(quoted)},
                        {"words", std::move(words)},
                        {"prologues", std::move(prologues)}})
                      .AddAll(WarningsJson(flags.warnings)));
}

std::string ToJson(const Verifications& verifications) {
  constexpr const char* kResultNames[] = {"passed", "failed", "could-not-run", "not-asked"};
  std::vector<Answer> answers;
  std::vector<Json> steps;
  for (const Verification& verification : verifications.each) {
    if (verification.framework.empty()) answers.push_back(verification.answer);
    for (const VerifyStep& step : verification.steps) {
      steps.push_back({{"gpu", verification.answer.gpu},
                       {"step", step.name},
                       {"result", kResultNames[static_cast<int>(step.result)]},
                       {"detail", step.detail}});
    }
  }
  return Document(AnswersJson(answers).Add("steps", steps));
}

std::string ToJson(const Compilation& compilation) {
  const Binary& binary = compilation.binary;
  return Document(Json({{"output", Json::TextOrNull(compilation.output)},
                        {"format", compilation.format},
                        {"size", binary.bytes.size()},
                        {"kernels", JsonOf(binary.kernels)},
                        {"log", binary.log},
                        {"sass", binary.sass},
                        {"plans", JsonOf(compilation.plans)}})
                      .AddAll(WarningsJson(compilation.warnings)));
}

std::string ToJson(const TargetDiff& diff) {
  const auto side_json = [](const TargetDiff::Side& side) -> Json {
    return {{"target", side.target}, {"only", side.only}, {"properties", side.properties}};
  };
  return Document({{"targets", std::vector{side_json(diff.a), side_json(diff.b)}}});
}

std::string ToJson(const SnapshotDiff& diff) {
  const auto change_json = [](const SnapshotDiff::Change& change) -> Json {
    return {{"fact", change.fact}, {"a", change.a}, {"b", change.b}};
  };
  return Document(
      {{"a", diff.a}, {"b", diff.b}, {"changes", Json::ListOf(diff.changes, change_json)}});
}

std::string ToJson(const Fleet& fleet) {
  const auto group_json = [](const FleetGroup& group) -> Json {
    return {{"count", group.nodes.size()},
            {"nodes", group.nodes},
            {"facts", group.facts},
            {"differences", group.differences},
            {"frameworks", internal::FrameworksJson(group.frameworks)}};
  };
  return Document({{"nodes", fleet.node_count},
                   {"groups", Json::ListOf(fleet.groups, group_json)},
                   {"common", Json::ListOf(fleet.common, FleetTargetJson)},
                   {"cover", Json::ListOf(fleet.cover, FleetTargetJson)},
                   {"notes", JsonOf(fleet.notes)}});
}

std::string ToJson(const Pins& pins) {
  static constexpr const char* kStateNames[] = {"same", "differs", "unknown"};
  const auto checkout_json = [](const Checkout& checkout) -> Json {
    return {{"project", checkout.project},
            {"path", checkout.path},
            {"commit", Json::TextOrNull(checkout.commit)}};
  };
  const auto pin_json = [](const Pin& pin) -> Json {
    return {{"parent", pin.parent},           {"project", pin.project},
            {"commit", pin.commit},           {"file", pin.file},
            {"is_override", pin.is_override}, {"state", kStateNames[static_cast<int>(pin.state)]}};
  };
  return Document({{"checkouts", Json::ListOf(pins.checkouts, checkout_json)},
                   {"pins", Json::ListOf(pins.pins, pin_json)},
                   {"notes", JsonOf(pins.notes)}});
}

std::string ToJson(const Overlay& overlay) {
  const Json made = {{"root", overlay.root},
                     {"bitcode", overlay.bitcode},
                     {"changes", internal::ChangesText(overlay)},
                     {"links_made", overlay.links_made},
                     {"links_removed", overlay.links_removed},
                     {"conflicts", overlay.conflicts}};
  return Document(Json({{"overlay", made}}).AddAll(WarningsJson(overlay.warnings)));
}

}  // namespace isaprobe::doctor
