// The way from a Prober to its Session, for the rest of the public API.

#ifndef ISAPROBE_LIB_CORE_API_PROBER_ACCESS_H_
#define ISAPROBE_LIB_CORE_API_PROBER_ACCESS_H_

#include <type_traits>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "isaprobe/prober.h"
#include "lib/core/session/session.h"
#include "lib/core/system/programs.h"

namespace isaprobe::internal {

class ProberAccess {
 public:
  // Runs `question` under the Prober's lock, and words its error.
  static absl::Status Ask(const Prober& prober, absl::FunctionRef<absl::Status(Session&)> question);
};

// The same for a question that returns a StatusOr.
template <typename Question>
auto AskSession(const Prober& prober, Question question) {
  using Result = std::invoke_result_t<Question, Session&>;
  Result result;
  const absl::Status status = ProberAccess::Ask(prober, [&](Session& session) {
    result = question(session);
    return result.status();
  });
  return status.ok() ? std::move(result) : Result(status);
}

inline absl::StatusOr<Options> OptionsOf(const Prober& prober) {
  return AskSession(prober,
                    [](Session& session) { return absl::StatusOr<Options>(session.options()); });
}

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_API_PROBER_ACCESS_H_
