// The keys under which a request's answer is remembered: ours, and the fingerprint
// that a compiler's kernel cache uses.

#ifndef ISAPROBE_LIB_CORE_MODEL_REQUEST_KEY_H_
#define ISAPROBE_LIB_CORE_MODEL_REQUEST_KEY_H_

#include <cstddef>
#include <string>
#include <tuple>
#include <vector>

#include "isaprobe/plan.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"

namespace isaprobe::internal {

// Every field of a Request. The binding stops compiling when a field is added, so that none can be
// left out of a key.
inline auto FieldsOf(const Request& request) {
  const auto& [gpu, require, exact, use_bitcode, route, min_ptx_isa, wavefront_size, fast_math,
               flush_denormals, address_sanitizer, portable, precise_sqrt, precise_division,
               unsafe_math, finite_only, code_object_version] = request;
  return std::tie(gpu, require, exact, use_bitcode, route, min_ptx_isa, wavefront_size, fast_math,
                  flush_denormals, address_sanitizer, portable, precise_sqrt, precise_division,
                  unsafe_math, finite_only, code_object_version);
}

inline bool SameRequest(const Request& a, const Request& b) { return FieldsOf(a) == FieldsOf(b); }

std::size_t HashOf(const Request& request);

// The request's choices, with the vendor's compiler's defaults for the rest.
Math MathOf(const Request& request, Vendor vendor);

// 32 hex digits that are the same in every process.
std::string StableHash(const std::vector<std::string>& fields);

// A hash of our own code generator, the LLVM, the plan's target, math and linker, and `tools`:
// whatever else identifies the code that the plan produces.
std::string Fingerprint(const LlvmFacts& llvm, const Plan& plan, const Request& request,
                        std::vector<std::string> tools);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_MODEL_REQUEST_KEY_H_
