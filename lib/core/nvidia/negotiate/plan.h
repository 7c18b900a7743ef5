// Turns a chosen assembler and target into a Plan: its files, limits and notes.

#ifndef ISAPROBE_LIB_CORE_NVIDIA_NEGOTIATE_PLAN_H_
#define ISAPROBE_LIB_CORE_NVIDIA_NEGOTIATE_PLAN_H_

#include "isaprobe/plan.h"
#include "lib/core/model/decision.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/nvidia/negotiate/choice.h"

namespace isaprobe::internal {

// Tells the reader of a plan that `candidate` was tried and is broken.
Finding BrokenCandidateNote(const Candidate& candidate);

// The notes, and what it wants to know of the files, go to `record`.
Plan MakeNvidiaPlan(const Inventory& inventory, const Request& request, SmTarget gpu,
                    const Assembler& assembler, const SmChoice& choice, Deliberation& record);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_NVIDIA_NEGOTIATE_PLAN_H_
