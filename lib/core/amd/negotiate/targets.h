// The targets that could serve an AMD GPU, before bitcode is considered.

#ifndef ISAPROBE_LIB_CORE_AMD_NEGOTIATE_TARGETS_H_
#define ISAPROBE_LIB_CORE_AMD_NEGOTIATE_TARGETS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isaprobe/plan.h"
#include "lib/core/amd/negotiate/bitcode.h"
#include "lib/core/amd/negotiate/features.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/inventory.h"

namespace isaprobe::internal {

struct GfxOption {
  GfxTarget target;
  GfxTraits traits;
  BitcodeNeeds needs;
};

// The processor itself, then its generic target, as far as LLVM, the runtime
// and the request allow. Never empty.
absl::StatusOr<std::vector<GfxOption>> GfxOptions(const Inventory& inventory,
                                                  const Request& request, const GfxTarget& gpu);

// Which recorded LLVM has `processor`.
std::string LlvmRemedyFor(const std::string& processor);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_AMD_NEGOTIATE_TARGETS_H_
