// The variables that turn a GPU or its compilers off.

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_SWITCHES_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_SWITCHES_H_

#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "lib/core/support/strings.h"

namespace isaprobe::internal {

struct Switch {
  enum class When {
    kOne,               // Its value is 1, or a word for yes.
    kNamesNoGpu,        // It is a list of platforms, with no GPU's among them.
    kNamesOtherFolder,  // It names a folder, and the package's GPU libraries are in another.
  };
  const char* variable;
  When when;
  const char* package;  // Or the framework.
  const char* effect;   // It follows that one's name.
};

// Each is from that package's own source.
inline constexpr Switch kSwitches[] = {
    {"JAX_PLATFORMS", Switch::When::kNamesNoGpu, "jax", "starts no GPU back end"},
    {"JAX_PLATFORM_NAME", Switch::When::kNamesNoGpu, "jax", "runs nothing on the GPU by default"},
    {"NUMBA_DISABLE_CUDA", Switch::When::kOne, "numba-cuda", "uses no GPU"},
    {"NUMBA_ENABLE_CUDASIM", Switch::When::kOne, "numba-cuda", "simulates its kernels on the CPU"},
    {"TRITON_INTERPRET", Switch::When::kOne, "triton", "interprets its kernels on the CPU"},
    {"OPENMM_PLUGIN_DIR", Switch::When::kNamesOtherFolder, "openmm",
     "does not load its GPU plugins"},
};

// NVIDIA's driver reads these. With the first it passes over cubins, and with the second over PTX.
inline constexpr char kForcePtxJit[] = "CUDA_FORCE_PTX_JIT";
inline constexpr char kDisablePtxJit[] = "CUDA_DISABLE_PTX_JIT";

// The other variables that a judge looks at.
inline constexpr const char* kJudgedVariables[] = {kForcePtxJit,
                                                   kDisablePtxJit,
                                                   "CC",
                                                   "BNB_CUDA_VERSION",
                                                   "TRITON_PTXAS_PATH",
                                                   "TRITON_PTXAS_BLACKWELL_PATH",
                                                   "XLA_PYTHON_CLIENT_ALLOCATOR"};

inline bool IsSwitchedOn(const std::optional<std::string>& value) {
  return value && MatchesAny(absl::AsciiStrToLower(*value), "1 true on yes y");
}

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_SWITCHES_H_
