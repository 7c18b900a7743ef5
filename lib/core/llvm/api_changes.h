// Calls whose spelling differs between LLVM commits. Each is chosen by what
// compiles, since a version number does not say on which side a commit lies.

#ifndef ISAPROBE_LIB_CORE_LLVM_API_CHANGES_H_
#define ISAPROBE_LIB_CORE_LLVM_API_CHANGES_H_

#include <string>
#include <type_traits>

#include "llvm/TargetParser/Triple.h"

namespace isaprobe::internal {

// The name in a row of a subtarget table.
template <typename Row>
auto KeyOf(const Row& row) -> decltype(row.key()) {
  return row.key();
}
template <typename Row>
auto KeyOf(const Row& row) -> decltype(row.Key) {
  return row.Key;
}

// LLVM's functions changed one at a time from taking a triple's text to taking
// a Triple. `call` must be generic, with a return type that names the call.
template <typename Call>
auto WithTriple(const std::string& triple, Call call) {
  if constexpr (std::is_invocable_v<Call, const llvm::Triple&>) {
    return call(llvm::Triple(triple));
  } else {
    return call(triple);
  }
}

}  // namespace isaprobe::internal

// Evaluates `expression`, in which `triple` has the type that it accepts.
#define ISAPROBE_WITH_TRIPLE(text, expression) \
  ::isaprobe::internal::WithTriple(            \
      text, [&](const auto& triple) -> decltype(expression) { return expression; })

#endif  // ISAPROBE_LIB_CORE_LLVM_API_CHANGES_H_
