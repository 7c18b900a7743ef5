// Turns LLVM's fatal errors into statuses. That is how it reports an operation that a target lacks.

#ifndef ISAPROBE_LIB_CODEGEN_FATAL_ERRORS_H_
#define ISAPROBE_LIB_CODEGEN_FATAL_ERRORS_H_

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "lib/core/model/codes.h"
#include "llvm/Support/ErrorHandling.h"

namespace isaprobe::internal {

// Runs `step` on this thread. If LLVM reports a fatal error meanwhile, the result is a refusal with
// `code`, and the step's stack is left by longjmp, with no destructor run. What that stack owned is
// lost, so LeakSanitizer is told not to count what the step allocates.
//
// `clean_up` runs just before the jump, while LLVM's pointers into that stack are still good. It
// should free what the step was working on.
absl::Status RunGuarded(Code code, absl::FunctionRef<absl::Status()> step,
                        absl::FunctionRef<void()> clean_up);

// Within a step, says whose code is about to run. The host's code may hold locks, so it is never
// jumped out of, and its fatal errors go to the host.
enum class Running { kLlvm, kHost };
void NowRunning(Running whose);

// Ends this thread's step as a fatal error would. Unless LLVM is running in one, it does nothing.
void AbandonStep();

// The handler of every fatal error that does not end a step. Null is LLVM's default.
void SetHostsHandler(llvm::fatal_error_handler_t handler, void* data);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CODEGEN_FATAL_ERRORS_H_
