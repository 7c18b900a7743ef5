// An LLVM of which some facts are unknown, and what stands in for those.

#ifndef ISAPROBE_LIB_CORE_MODEL_PARTIAL_LLVM_H_
#define ISAPROBE_LIB_CORE_MODEL_PARTIAL_LLVM_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "isaprobe/version.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/sm_target.h"

namespace isaprobe::internal {

// The fields are those of LlvmFacts. An unset one is unknown, while an empty
// list means that the back end is absent.
struct PartialLlvm {
  std::optional<Version> version;
  std::string revision;
  std::string build;
  std::optional<std::vector<SmTarget>> sm;
  std::optional<std::vector<Version>> ptx;
  std::optional<std::vector<std::string>> gfx;
  std::map<std::string, std::string> gfx_features;
  bool gfx_features_unread = true;
  std::optional<bool> amd_module_flags;
  std::optional<bool> amd_subarch;

  bool HasGpuTables() const {
    return (sm && !sm->empty()) || (ptx && !ptx->empty()) || (gfx && !gfx->empty());
  }
};

// Takes what is unknown from the last recorded release that this LLVM includes,
// and lists it in `assumed`.
LlvmFacts CompleteLlvm(PartialLlvm known);

// What a plan for this vendor rests on that was not known, if anything.
std::optional<Finding> AssumptionNote(const LlvmFacts& llvm, bool amd);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_MODEL_PARTIAL_LLVM_H_
