// Keeps LLVM's fatal errors and crashes from ending the process.

#ifndef ISAPROBE_LIB_CODEGEN_CONTAINMENT_H_
#define ISAPROBE_LIB_CODEGEN_CONTAINMENT_H_

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "lib/model/codes.h"

namespace isaprobe::internal {

// Runs `step` on a thread of its own, and waits for it. If LLVM gives up or crashes there, the
// result is a refusal with `code`, and the step's stack is abandoned with no destructor run.
//
// `clean_up` runs just before that, while LLVM's pointers into that stack are still good. It
// should free what the step was working on, and may itself crash.
//
// While any step runs, the handlers of LLVM's fatal errors and of the signals of a crash are
// ours. They pass on to the host's own whatever happens on its threads.
absl::Status RunContained(Code code, absl::FunctionRef<absl::Status()> step,
                          absl::FunctionRef<void()> clean_up);

// Ends the step that this thread is running, as a crash would. Outside a step it does nothing.
void AbandonStep();

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CODEGEN_CONTAINMENT_H_
