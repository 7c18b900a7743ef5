#include "lib/core/model/finding.h"

#include <cstddef>
#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/strings.h"

namespace isaprobe {
namespace {

constexpr char kCodePayload[] = "isaprobe/code";
// These two last only until the status is worded.
constexpr char kRemedyPayload[] = "isaprobe/remedy";
constexpr char kNamesPayload[] = "isaprobe/names";
// Not the text itself: loggers print payloads after the message.
constexpr char kRemedyAtPayload[] = "isaprobe/remedy-at";
constexpr char kRemedyLead[] = ". Fix: ";

// Through a view: Clang and GCC mangle Cord's std::string constructor differently.
void Attach(const char* name, absl::string_view value, absl::Status& status) {
  status.SetPayload(name, absl::Cord(value));
}

std::string Attached(const char* name, const absl::Status& status) {
  return std::string(status.GetPayload(name).value_or(absl::Cord()));
}

}  // namespace

Note RefusalOf(const absl::Status& status) {
  if (status.ok()) return {};
  const absl::string_view text = status.message();
  const std::optional<int> remedy_at = internal::ParseNumber(Attached(kRemedyAtPayload, status));
  const std::size_t lead = remedy_at ? *remedy_at : absl::string_view::npos;
  Note note{Attached(kCodePayload, status), std::string(text.substr(0, lead)), ""};
  if (note.code.empty()) note.code = NameOf(internal::Code::kToolFailed);
  if (lead < text.size()) {
    note.remedy = std::string(absl::StripPrefix(text.substr(lead), kRemedyLead));
  }
  return note;
}

namespace internal {

absl::Status Refusal(Code code, absl::string_view cause, const Remedy& remedy) {
  absl::StatusCode kind = absl::StatusCode::kFailedPrecondition;
  if (SeverityOf(code) == Severity::kBadInput) kind = absl::StatusCode::kInvalidArgument;
  if (SeverityOf(code) == Severity::kCouldNotAsk) kind = absl::StatusCode::kUnavailable;
  return RefusalAs(kind, {code, std::string(cause), remedy});
}

absl::Status RefusalAbout(const std::vector<std::string>& names, Code code, absl::string_view cause,
                          const Remedy& remedy) {
  return RefusalAs(Refusal(code, "").code(), {code, std::string(cause), remedy, "", names});
}

absl::Status RefusalAs(absl::StatusCode kind, const Finding& finding) {
  absl::Status status(kind, finding.message);
  Attach(kCodePayload, NameOf(finding.code), status);
  if (!finding.remedy.empty()) Attach(kRemedyPayload, finding.remedy.Encode(), status);
  if (!finding.names.empty()) Attach(kNamesPayload, absl::StrJoin(finding.names, "\n"), status);
  return status;
}

Finding FindingOf(const absl::Status& status) {
  return {ValueNamed<Code>(Attached(kCodePayload, status), kCodeNames).value_or(Code::kToolFailed),
          std::string(status.message()), Remedy::Decode(Attached(kRemedyPayload, status)), "",
          SplitOn(Attached(kNamesPayload, status), "\n")};
}

Note Worded(const Finding& finding, Audience audience) {
  return {finding.unlisted_code.empty() ? NameOf(finding.code) : finding.unlisted_code,
          finding.message, finding.remedy.WordedFor(audience)};
}

std::vector<Note> Worded(const std::vector<Finding>& findings, Audience audience) {
  std::vector<Note> notes;
  for (const Finding& finding : findings) notes.push_back(Worded(finding, audience));
  return notes;
}

absl::Status Worded(const absl::Status& status, Audience audience) {
  if (!status.GetPayload(kRemedyPayload)) return status;
  const Note note = Worded(FindingOf(status), audience);
  absl::Status worded(status.code(), absl::StrCat(note.message, kRemedyLead, note.remedy));
  Attach(kCodePayload, note.code, worded);
  Attach(kRemedyAtPayload, absl::StrCat(note.message.size()), worded);
  return worded;
}

const Finding* FindFinding(const std::vector<Finding>& findings, Code code) {
  const auto found = absl::c_find_if(findings, [&](const Finding& f) { return f.code == code; });
  return found != findings.end() ? &*found : nullptr;
}

void SayOnce(std::vector<Finding>& findings, Finding finding) {
  const auto same = [&](const Finding& old) { return old.identity() == finding.identity(); };
  if (absl::c_none_of(findings, same)) findings.push_back(std::move(finding));
}

}  // namespace internal
}  // namespace isaprobe
