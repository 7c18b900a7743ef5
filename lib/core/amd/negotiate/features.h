// What an AMD processor offers: LLVM's features, and what LLVM does not say.

#ifndef ISAPROBE_LIB_CORE_AMD_NEGOTIATE_FEATURES_H_
#define ISAPROBE_LIB_CORE_AMD_NEGOTIATE_FEATURES_H_

#include <map>
#include <string>
#include <vector>

#include "lib/core/model/inventory.h"
#include "lib/core/model/remedy.h"

namespace isaprobe::internal {

struct GfxTraits {
  // Neither the linked LLVM nor a recorded one has the processor.
  bool unknown = true;
  // Our short names, then LLVM's. Empty if not even an llc knows the processor.
  std::vector<std::string> features;
  bool has_xnack = false;
  bool has_sramecc = false;
  std::string fp8_format;
  int lds_bytes = 0;
  std::vector<int> wavefront_sizes;

  std::map<std::string, std::string> Properties() const;
};

inline Remedy UnknownFeaturesRemedy() {
  return {"An llc cannot list them: name that LLVM with ", Use{Control::kLlvmLibrary}};
}

GfxTraits TraitsOf(const LlvmFacts& llvm, const std::string& processor);

// Every name that Request::require may hold for an AMD GPU.
std::vector<std::string> AmdFeatureNames(const LlvmFacts& llvm);

// Of `features`, those that a kernel writer would miss: no bugs or tuning flags.
std::vector<std::string> Capabilities(const std::vector<std::string>& features);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_AMD_NEGOTIATE_FEATURES_H_
