// How JAX's start-up differs between releases, as read from each one's wheel.

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_JAX_RELEASES_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_JAX_RELEASES_H_

#include "isaprobe/version.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/recorded.h"

namespace isaprobe::internal {

// A row holds from its release up to the next row's.
struct JaxHabits {
  Version first;
  bool needs_nvcc_init;  // `import jax` raises if pip's nvidia/cuda_nvcc has no __init__.py.
  bool prefers_pip;      // The plugin loads pip's NVIDIA libraries before any others.
  bool knows_cu13;       // It looks for tools in pip's nvidia/cu13.
  bool uses_nvjitlink;   // It runs no ptxas if it can load nvJitLink, and falls back on a family's
                         // target.
};

inline constexpr JaxHabits kJaxHabits[] = {
    {{0, 0, 0}, false, false, false, false},  {{0, 4, 35}, true, false, false, false},
    {{0, 4, 36}, false, false, false, false}, {{0, 6, 2}, false, true, false, false},
    {{0, 7, 2}, false, true, true, false},    {{0, 12, 0}, false, true, true, true}};

inline constexpr char kXlaNvJitLinkFlag[] = "--xla_gpu_enable_libnvjitlink";

inline const JaxHabits& HabitsOf(const Framework& jax) {
  const JaxHabits* found = kJaxHabits;
  for (const JaxHabits& row : kJaxHabits) {
    if (row.first <= LeadingVersion(jax.version)) found = &row;
  }
  return *found;
}

inline bool PredatesRecords(const Framework& jax) {
  return LeadingVersion(jax.version) < kRecordedJaxes[0].version;
}

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_JAX_RELEASES_H_
