// Whether a result is a success, and if not of which kind.

#include "absl/status/status.h"
#include "isaprobe/doctor.h"
#include "isaprobe/doctor_output.h"
#include "isaprobe/plan.h"
#include "lib/core/model/codes.h"
#include "lib/core/system/explicit_choice.h"
#include "lib/doctor/judge/verdict/verdict.h"

namespace isaprobe::doctor {
namespace {

using internal::Outcome;
using internal::Outcomes;

// A refusal is a failure, and a tool that could not be asked leaves the answer unknown.
void AddStatus(const absl::Status& status, Outcomes& outcomes) {
  if (absl::IsInvalidArgument(status)) return outcomes.AddBadInput();
  if (!status.ok()) {
    outcomes.Add(absl::IsFailedPrecondition(status) ? Outcome::kFails : Outcome::kUnknown);
  }
}

}  // namespace

bool Checks::passed() const { return ExitStatus(*this) == 0; }

int ExitStatus(const absl::Status& status) {
  Outcomes outcomes;
  AddStatus(status, outcomes);
  return outcomes.ExitStatus();
}

int ExitStatus(const Plans& plans) {
  Outcomes outcomes;
  for (const Answer& answer : plans.answers) AddStatus(answer.plan.status(), outcomes);
  return outcomes.ExitStatus();
}

int ExitStatus(const Checks& checks) {
  Outcomes outcomes;
  for (const CheckResult& result : checks.results) {
    if (result.grade == CheckResult::Grade::kFail) outcomes.Add(Outcome::kFails);
    if (result.grade == CheckResult::Grade::kUnknown) outcomes.Add(Outcome::kUnknown);
  }
  return outcomes.ExitStatus();
}

int ExitStatus(const Choices& choices) {
  Outcomes outcomes;
  for (const ChosenSet& set : choices.sets) {
    if (!set.requirements.empty()) continue;
    const bool is_unknown =
        !set.notes.empty() && set.notes[0].code == NameOf(internal::Code::kNotExamined);
    outcomes.Add(is_unknown ? Outcome::kUnknown : Outcome::kFails);
  }
  return outcomes.ExitStatus();
}

int ExitStatus(const Verifications& verifications) {
  Outcomes outcomes;
  for (const auto& [answer, steps, framework] : verifications.each) {
    if (framework.empty() && !answer.plan.ok()) {
      AddStatus(answer.plan.status(), outcomes);
      continue;
    }
    for (const VerifyStep& step : steps) {
      if (step.result == VerifyStep::Result::kFailed) outcomes.Add(Outcome::kFails);
      if (step.result == VerifyStep::Result::kCouldNotRun) outcomes.Add(Outcome::kUnknown);
    }
  }
  return outcomes.ExitStatus();
}

int ExitStatus(const Pins& pins) {
  Outcomes outcomes;
  for (const Note& note : pins.notes) {
    if (note.code == NameOf(internal::Code::kNotExamined)) outcomes.Add(Outcome::kUnknown);
  }
  // A pin of a project that has no checkout here was not asked about.
  for (const Pin& pin : pins.pins) {
    outcomes.Add(pin.state == Pin::State::kDiffers ? Outcome::kFails : Outcome::kWorks);
  }
  return outcomes.ExitStatus();
}

int ExitStatus(const Overlay& overlay) { return overlay.conflicts.empty() ? 0 : 1; }

}  // namespace isaprobe::doctor
