// Notes and refusals inside the library. They become public Notes and statuses,
// through Worded(), only as they leave it.

#ifndef ISAPROBE_LIB_CORE_MODEL_FINDING_H_
#define ISAPROBE_LIB_CORE_MODEL_FINDING_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "isaprobe/plan.h"
#include "isaprobe/prober.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/remedy.h"

namespace isaprobe::internal {

struct Finding {
  Code code;
  std::string message;
  Remedy remedy = {};
  // From a newer release's snapshot: a code that we lack, for which `code` stands in.
  std::string unlisted_code = {};
  // The libraries, symbols and files that it is about, by which an error message can be tied to it.
  std::vector<std::string> names = {};
  // Its remedy cures it with what is already there, so no other build need be looked for.
  bool is_settled = false;

  // Equal for two that say the same, so that it is said once.
  using Identity = std::pair<Code, std::string>;
  Identity identity() const { return {code, message}; }
};

// An error whose status code follows from the severity of `code`, and whose message is `cause`.
absl::Status Refusal(Code code, absl::string_view cause, const Remedy& remedy = {});
// The same, for one that is about these symbols.
absl::Status RefusalAbout(const std::vector<std::string>& names, Code code, absl::string_view cause,
                          const Remedy& remedy);
// For a code that is also another kind of error.
absl::Status RefusalAs(absl::StatusCode kind, const Finding& finding);
// The inverse. Any other error is a tool's failure.
Finding FindingOf(const absl::Status& status);

Note Worded(const Finding& finding, Audience audience);
std::vector<Note> Worded(const std::vector<Finding>& findings, Audience audience);
absl::Status Worded(const absl::Status& status, Audience audience);

template <typename T>
absl::StatusOr<T> Worded(absl::StatusOr<T> result, Audience audience) {
  return result.ok() ? std::move(result) : Worded(result.status(), audience);
}

// The first with this code, or null.
const Finding* FindFinding(const std::vector<Finding>& findings, Code code);
// Appends `finding` unless the same has been said.
void SayOnce(std::vector<Finding>& findings, Finding finding);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_MODEL_FINDING_H_
