// The C API's opaque types.

#ifndef ISAPROBE_LIB_C_API_HANDLES_H_
#define ISAPROBE_LIB_C_API_HANDLES_H_

#include <map>
#include <memory>
#include <new>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "isaprobe/c_api.h"
#include "isaprobe/doctor_output.h"
#include "isaprobe/plan.h"
#include "isaprobe/prober.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/render/plan_json.h"

// NOLINTBEGIN(readability-identifier-naming): the C API's names.
struct isaprobe_prober {
  absl::StatusOr<std::unique_ptr<isaprobe::Prober>> prober;
};

struct isaprobe_result {
  int status = ISAPROBE_OK;
  absl::Status error;  // Not OK if there is no document.
  std::string json;
  std::string bytes;
  std::optional<isaprobe::Plan> plan;
  std::map<std::string, std::optional<std::string>> fields;
};
// NOLINTEND(readability-identifier-naming)

namespace isaprobe::internal {

inline absl::Status NullArgument(absl::string_view name) {
  return Refusal(Code::kBadOption, absl::StrCat(name, " is NULL"), "");
}

inline absl::StatusOr<Prober*> ProberOf(isaprobe_prober* handle) {
  if (handle == nullptr) return NullArgument("the prober");
  if (!handle->prober.ok()) return handle->prober.status();
  return handle->prober->get();
}

// `fill` sets a result's content, or returns why it cannot.
template <typename Fill>
isaprobe_result* MakeResult(Fill fill) {
  auto result = std::make_unique<isaprobe_result>();
#if __cpp_exceptions
  try {
    result->error = Worded(fill(*result), Audience::kPython);
  } catch (const std::bad_alloc&) {
    result->error =
        Worded(Refusal(Code::kToolFailed, "out of memory, as when a tool writes without end",
                       "Raise the memory limit, or repair the tool"),
               Audience::kPython);
  }
#else
  result->error = Worded(fill(*result), Audience::kPython);
#endif

  if (!result->error.ok()) {
    result->status = doctor::ExitStatus(result->error);
    result->json = JsonOf(RefusalOf(result->error)).Dump();
  }
  return result.release();
}

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_C_API_HANDLES_H_
