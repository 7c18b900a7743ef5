// The keys under which a request's answer is remembered: ours, and the fingerprint
// that a compiler's kernel cache uses.

#ifndef ISAPROBE_LIB_MODEL_REQUEST_KEY_H_
#define ISAPROBE_LIB_MODEL_REQUEST_KEY_H_

#include <cstddef>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "isaprobe/plan.h"
#include "lib/model/gpu.h"
#include "lib/model/inventory.h"

namespace isaprobe::internal {

// Every field of a Request, in one of two groups. The binding stops compiling
// when a field is added, so that none can be left out of a key.
inline auto FieldGroupsOf(const Request& request) {
  const auto& [gpu, require, exact, use_bitcode, route, min_ptx_isa, wavefront_size, fast_math,
               flush_denormals, address_sanitizer, portable, precise_sqrt, precise_division] =
      request;
  return std::pair(
      // These reach the fingerprint through the target, the tools and the math that they choose.
      std::tie(gpu, require, exact, use_bitcode, route, min_ptx_isa, wavefront_size, portable,
               precise_sqrt, precise_division),
      // These change the code that the same target and tools make.
      std::tie(fast_math, flush_denormals, address_sanitizer));
}

inline bool SameRequest(const Request& a, const Request& b) {
  return FieldGroupsOf(a) == FieldGroupsOf(b);
}

std::size_t HashOf(const Request& request);

// The request's choices, with the vendor's compiler's defaults for the rest.
Math MathOf(const Request& request, Vendor vendor);

// 32 hex digits over the LLVM, the plan's target and math, the request's code options, and
// `tools`: whatever else identifies the code that the plan produces.
std::string Fingerprint(const LlvmFacts& llvm, const Plan& plan, const Request& request,
                        std::vector<std::string> tools);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_MODEL_REQUEST_KEY_H_
