// Plans and their parts as JSON, and back.

#ifndef ISAPROBE_LIB_CORE_RENDER_PLAN_JSON_H_
#define ISAPROBE_LIB_CORE_RENDER_PLAN_JSON_H_

#include <vector>

#include "absl/time/time.h"
#include "isaprobe/build.h"
#include "isaprobe/launch.h"
#include "isaprobe/plan.h"
#include "lib/core/support/json.h"
#include "lib/core/support/json_reader.h"

namespace isaprobe::internal {

Json JsonOf(const Note& note);
Json JsonOf(const Device& device);
Json JsonOf(const Plan& plan);
Json JsonOf(const Kernel& kernel);
Json JsonOf(const BuildOptions& options);

template <typename T>
Json JsonOf(const std::vector<T>& items) {
  return Json::ListOf(items, [](const T& item) { return JsonOf(item); });
}

// The inverses of JsonOf(). Problems are recorded in `json`.
Plan ReadPlan(const JsonReader& json);
Kernel ReadKernel(const JsonReader& json);  // Only what FitLaunch() reads.
Launch ReadLaunch(const JsonReader& json);
BuildOptions ReadBuildOptions(const JsonReader& json);
absl::Duration ReadTimeout(const JsonReader& json, absl::Duration otherwise);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_RENDER_PLAN_JSON_H_
