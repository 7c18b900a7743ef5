// From facts to an NVIDIA plan. Everything in this folder is a pure function.

#ifndef ISAPROBE_LIB_CORE_NVIDIA_NEGOTIATE_NEGOTIATE_H_
#define ISAPROBE_LIB_CORE_NVIDIA_NEGOTIATE_NEGOTIATE_H_

#include "isaprobe/plan.h"
#include "lib/core/model/decision.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/sm_target.h"

namespace isaprobe::internal {

// `request.require` is already normalised, and holds features only.
Negotiation NegotiateNvidia(const Inventory& inventory, const Request& request, SmTarget gpu);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_NVIDIA_NEGOTIATE_NEGOTIATE_H_
