// Questions about several GPUs at once.

#ifndef ISAPROBE_LIB_CORE_SESSION_GPU_LISTS_H_
#define ISAPROBE_LIB_CORE_SESSION_GPU_LISTS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isaprobe/plan.h"
#include "lib/core/model/gpu.h"
#include "lib/core/session/session.h"

namespace isaprobe::internal {

// The GPUs in `lists`, with repeats. `request` must name none itself.
absl::StatusOr<std::vector<Gpu>> NamedGpus(const std::vector<std::string>& lists,
                                           const Request& request);
// The distinct ones of those, or else the visible ones.
absl::StatusOr<std::vector<Gpu>> ChosenGpus(Session& session, const std::vector<std::string>& lists,
                                            const Request& request);

// As Prober::PlanFewest().
absl::StatusOr<std::vector<Plan>> PlanFewest(Session& session,
                                             const std::vector<std::string>& lists,
                                             const Request& request);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SESSION_GPU_LISTS_H_
