// Early returns for absl::Status and absl::StatusOr.

#ifndef ISAPROBE_LIB_CORE_SUPPORT_STATUS_MACROS_H_
#define ISAPROBE_LIB_CORE_SUPPORT_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"

#define ISAPROBE_RETURN_IF_ERROR(expression)                  \
  do {                                                        \
    if (absl::Status failure = (expression); !failure.ok()) { \
      return failure;                                         \
    }                                                         \
  } while (false)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ISAPROBE_JOIN_(a, b) a##b
#define ISAPROBE_ASSIGN_(result, target, expression) \
  auto result = (expression);                        \
  if (!result.ok()) return result.status();          \
  target = *std::move(result)
#define ISAPROBE_ASSIGN_AT_(line, target, expression) \
  ISAPROBE_ASSIGN_(ISAPROBE_JOIN_(status_or_, line), target, expression)
#define ISAPROBE_ASSIGN_OR_RETURN(target, expression) \
  ISAPROBE_ASSIGN_AT_(__LINE__, target, expression)
// NOLINTEND(bugprone-macro-parentheses)

#endif  // ISAPROBE_LIB_CORE_SUPPORT_STATUS_MACROS_H_
