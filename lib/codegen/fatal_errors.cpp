#include "lib/codegen/fatal_errors.h"

#include <pthread.h>

#include <csetjmp>
#include <cstdio>
#include <optional>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "lib/core/model/finding.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/shared_library.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/DynamicLibrary.h"
#include "llvm/Support/ManagedStatic.h"
#include "llvm/Support/PrettyStackTrace.h"

namespace isaprobe::internal {
namespace {

// LLVM has one handler, and a process may have several copies of this library over one libLLVM.so.
// They share a HandlerState, so that whichever copy's handler is installed serves them all. A
// change to the next two structs needs a new name here.
constexpr char kStateName[] = "isaprobe.fatal-errors.1";

struct Escape {
  // Returns only if the error is the host's.
  void (*leave)(Escape* self, const char* reason);
};

struct HandlerState {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_key_t escape = {};  // Each thread's innermost Escape.
  int running_steps = 0;
  llvm::fatal_error_handler_t hosts_handler = nullptr;
  void* hosts_data = nullptr;
};

// LLVM makes every ManagedStatic under one lock, so two copies cannot both find none.
struct FindOrAddState {
  static void* call() {  // NOLINT(readability-identifier-naming)
    void* found = llvm::sys::DynamicLibrary::SearchForAddressOfSymbol(kStateName);
    if (found != nullptr) return found;
    const IgnoreLeaks lives_as_long_as_llvm;
    auto* state = new HandlerState;
    pthread_key_create(&state->escape, nullptr);
    llvm::sys::DynamicLibrary::AddSymbol(kStateName, state);
    return state;
  }
};

struct KeepState {
  static void call(void* /*state*/) {}  // NOLINT(readability-identifier-naming)
};

llvm::ManagedStatic<HandlerState, FindOrAddState, KeepState> handler_state;

template <typename Action>
void WithStateLocked(Action action) {
  HandlerState& state = *handler_state;
  pthread_mutex_lock(&state.mutex);
  const absl::Cleanup unlock = [&state] { pthread_mutex_unlock(&state.mutex); };
  action(state);
}

void ReplaceHandler(llvm::fatal_error_handler_t handler, void* data) {
  llvm::remove_fatal_error_handler();
  if (handler != nullptr) llvm::install_fatal_error_handler(handler, data);
}

void OnFatalError(void* /*data*/, const char* reason, bool crash_report) {
  if (auto* escape = static_cast<Escape*>(pthread_getspecific(handler_state->escape))) {
    escape->leave(escape, reason);
  }
  llvm::fatal_error_handler_t handler = nullptr;
  void* data = nullptr;
  WithStateLocked([&](const HandlerState& state) {
    handler = state.hosts_handler;
    data = state.hosts_data;
  });
  if (handler != nullptr) return handler(data, reason, crash_report);
  // With no handler LLVM prints this line itself. It ends the process when we return.
  std::fprintf(stderr, "LLVM ERROR: %s\n", reason);
}

// Our handler is installed while any of these exists.
struct GuardedStep : Escape {
  explicit GuardedStep(absl::FunctionRef<void()> clean_up)
      : Escape{Leave},
        clean_up(clean_up),
        outer(std::exchange(current, this)),
        outer_escape(pthread_getspecific(handler_state->escape)) {
    pthread_setspecific(handler_state->escape, static_cast<Escape*>(this));
    WithStateLocked([](HandlerState& state) {
      if (state.running_steps++ == 0) ReplaceHandler(OnFatalError, nullptr);
    });
  }
  GuardedStep(const GuardedStep&) = delete;
  GuardedStep& operator=(const GuardedStep&) = delete;

  ~GuardedStep() {
    WithStateLocked([](HandlerState& state) {
      if (--state.running_steps == 0) ReplaceHandler(state.hosts_handler, state.hosts_data);
    });
    pthread_setspecific(handler_state->escape, outer_escape);
    current = outer;
  }

  static void Leave(Escape* escape, const char* why) {
    auto& step = *static_cast<GuardedStep*>(escape);
    if (!step.llvm_is_running) return;
    // The clean-up may meet a fatal error of its own.
    if (!step.reason) {
      step.reason = why;
      step.clean_up();
    }
    // LLVM keeps a list of objects on this stack, which it would print after a later crash.
    llvm::RestorePrettyStackState(step.stack_trace);
    std::longjmp(step.start, 1);
  }

  static inline thread_local GuardedStep* current = nullptr;

  absl::FunctionRef<void()> clean_up;
  GuardedStep* outer;
  void* outer_escape;
  const void* stack_trace = llvm::SavePrettyStackState();
  std::optional<IgnoreLeaks> llvm_is_running{std::in_place};
  std::optional<std::string> reason;
  std::jmp_buf start = {};
};

// A function of its own, since after a jump the locals of setjmp's caller cannot be trusted.
[[gnu::noinline]] void RunFromStart(GuardedStep& guard, absl::FunctionRef<absl::Status()> step,
                                    absl::Status& status) {
  if (setjmp(guard.start) == 0) status = step();
}

}  // namespace

absl::Status RunGuarded(Code code, absl::FunctionRef<absl::Status()> step,
                        absl::FunctionRef<void()> clean_up) {
  GuardedStep guard(clean_up);
  absl::Status status;
  RunFromStart(guard, step, status);
  if (!guard.reason) return status;
  return Refusal(code, "LLVM gave up: " + Printable(absl::StripAsciiWhitespace(*guard.reason)));
}

void NowRunning(Running whose) {
  std::optional<IgnoreLeaks>& llvm_is_running = GuardedStep::current->llvm_is_running;
  if (whose == Running::kHost) {
    llvm_is_running.reset();
  } else {
    llvm_is_running.emplace();
  }
}

void AbandonStep() {
  if (GuardedStep::current != nullptr) GuardedStep::Leave(GuardedStep::current, "");
}

void SetHostsHandler(llvm::fatal_error_handler_t handler, void* data) {
  WithStateLocked([&](HandlerState& state) {
    state.hosts_handler = handler;
    state.hosts_data = data;
    if (state.running_steps == 0) ReplaceHandler(handler, data);
  });
}

}  // namespace isaprobe::internal
