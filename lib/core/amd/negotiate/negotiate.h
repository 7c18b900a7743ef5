// From facts to an AMD plan. Everything in this folder is a pure function.

#ifndef ISAPROBE_LIB_CORE_AMD_NEGOTIATE_NEGOTIATE_H_
#define ISAPROBE_LIB_CORE_AMD_NEGOTIATE_NEGOTIATE_H_

#include "isaprobe/plan.h"
#include "lib/core/model/decision.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/inventory.h"

namespace isaprobe::internal {

// `request.require` is already normalised, and holds features only.
Negotiation NegotiateAmd(const Inventory& inventory, const Request& request, const GfxTarget& gpu);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_AMD_NEGOTIATE_NEGOTIATE_H_
