// Reads a wheel, or any zip file, in memory.

#ifndef ISAPROBE_LIB_DOCTOR_READ_ARCHIVES_WHEEL_H_
#define ISAPROBE_LIB_DOCTOR_READ_ARCHIVES_WHEEL_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace isaprobe::internal {

bool IsZip(absl::string_view bytes);

// A file that is of no kind that can hold GPU code is given as empty, and is not inflated.
using MemberVisitor = absl::FunctionRef<void(const std::string& name,
                                             const absl::StatusOr<absl::string_view>& content)>;
absl::Status ForEachMember(absl::string_view bytes, MemberVisitor visit);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_ARCHIVES_WHEEL_H_
