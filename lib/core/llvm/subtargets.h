// What the linked LLVM can target, from its subtarget tables.

#ifndef ISAPROBE_LIB_CORE_LLVM_SUBTARGETS_H_
#define ISAPROBE_LIB_CORE_LLVM_SUBTARGETS_H_

#include <string>

#include "lib/core/model/inventory.h"

namespace isaprobe::internal {

// Its version and revision only. The next two add a back end each, or nothing
// if this LLVM was built without it.
LlvmFacts LinkedLlvm();
void AddLinkedNvptx(LlvmFacts& facts);
void AddLinkedAmdgpu(LlvmFacts& facts);

// Adds the features of one of `facts.gfx`. All of them take longer than a plan.
void AddLinkedGfxFeatures(const std::string& processor, LlvmFacts& facts);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_LLVM_SUBTARGETS_H_
