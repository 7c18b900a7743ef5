// The C API's JSON arguments.

#ifndef ISAPROBE_LIB_C_API_ARGUMENTS_H_
#define ISAPROBE_LIB_C_API_ARGUMENTS_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "isaprobe/build.h"
#include "isaprobe/doctor.h"
#include "isaprobe/plan.h"
#include "isaprobe/prober.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/support/json_reader.h"

namespace isaprobe::internal {

// A null `json` is an empty object. Any key but `keys` is a problem.
JsonReader ReadArgument(const char* json, absl::string_view keys);

// `value`, unless `reader` has met a problem.
template <typename T>
absl::StatusOr<T> Checked(const JsonReader& reader, T value) {
  if (reader.problem().empty()) return value;
  return Refusal(Code::kBadOption, "bad JSON argument: " + reader.problem(),
                 "See docs/c-and-python.md for the fields");
}

// These record their problems in the reader.
Request ReadRequest(const JsonReader& json);
doctor::Query ReadQuery(const JsonReader& json);

absl::StatusOr<Options> ReadOptions(const char* text);
absl::StatusOr<BuildOptions> ParseBuildOptions(const char* text);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_C_API_ARGUMENTS_H_
