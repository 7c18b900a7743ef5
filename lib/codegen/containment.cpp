#include "lib/codegen/containment.h"

#include <pthread.h>

#include <array>
#include <csetjmp>
#include <csignal>
#include <cstddef>
#include <cstring>
#include <mutex>
#include <string>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "lib/codegen/fatal_handler.h"
#include "lib/model/finding.h"
#include "lib/support/unicode.h"
#include "llvm/Support/raw_ostream.h"

namespace isaprobe::internal {
namespace {

// Only the pages that are touched take memory. LLVM recurses as deep as a module nests.
constexpr std::size_t kStackBytes = std::size_t{256} << 20;

constexpr std::pair<int, const char*> kCrashSignals[] = {
    {SIGSEGV, "SIGSEGV"}, {SIGBUS, "SIGBUS"},   {SIGILL, "SIGILL"},
    {SIGFPE, "SIGFPE"},   {SIGABRT, "SIGABRT"}, {SIGTRAP, "SIGTRAP"}};

struct Attempt {
  absl::FunctionRef<absl::Status()> step;
  absl::FunctionRef<void()> clean_up;
  absl::Status status = {};
  const char* ending = nullptr;  // How it failed to finish.
  std::array<char, 600> reason = {};
  sigjmp_buf escape = {};
};

thread_local Attempt* this_threads_attempt = nullptr;

FatalHandler hosts_fatal_handler;
std::array<struct sigaction, NSIG> hosts_actions;

[[noreturn]] void Abandon(Attempt& attempt, const char* ending, const char* reason) {
  if (attempt.ending == nullptr) {
    attempt.ending = ending;
    std::strncpy(attempt.reason.data(), reason, attempt.reason.size() - 1);
    attempt.clean_up();
  }
  siglongjmp(attempt.escape, 1);
}

void OnFatalError(void* /*data*/, const char* reason, bool crash_report) {
  if (this_threads_attempt != nullptr) Abandon(*this_threads_attempt, "LLVM gave up: ", reason);
  if (hosts_fatal_handler.function != nullptr) {
    return hosts_fatal_handler.function(hosts_fatal_handler.data, reason, crash_report);
  }
  // The error is the host's own. With no handler LLVM prints this, and then ends the process.
  llvm::errs() << "LLVM ERROR: " << reason << "\n";
}

void OnCrashSignal(int number, siginfo_t* info, void* context) {
  for (const auto& [signal, name] : kCrashSignals) {
    if (signal == number && this_threads_attempt != nullptr) {
      Abandon(*this_threads_attempt, "LLVM crashed on this module, with ", name);
    }
  }
  const struct sigaction& hosts = hosts_actions[number];
  const bool was_sent = info->si_code <= 0;
  if (hosts.sa_handler == SIG_IGN && was_sent) return;
  const bool has_handler = hosts.sa_handler != SIG_DFL && hosts.sa_handler != SIG_IGN;
  if (!has_handler || (hosts.sa_flags & SA_RESETHAND) != 0) std::signal(number, SIG_DFL);
  if (!has_handler) {
    std::raise(number);
  } else if ((hosts.sa_flags & SA_SIGINFO) != 0) {
    hosts.sa_sigaction(number, info, context);
  } else {
    hosts.sa_handler(number);
  }
}

// The first of these to exist installs our handlers, and the last one puts the host's back.
class OurHandlers {
 public:
  OurHandlers() {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (users_++ > 0) return;
    hosts_fatal_handler = ExchangeFatalHandler({OnFatalError, nullptr});
    struct sigaction ours = {};
    ours.sa_sigaction = OnCrashSignal;
    ours.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK | SA_RESTART;
    for (const auto& [number, name] : kCrashSignals) {
      sigaction(number, &ours, &hosts_actions[number]);
    }
  }
  OurHandlers(const OurHandlers&) = delete;
  OurHandlers& operator=(const OurHandlers&) = delete;

  // A handler that the host has installed meanwhile stays.
  ~OurHandlers() {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (--users_ > 0) return;
    if (CurrentFatalHandler().function == OnFatalError) ExchangeFatalHandler(hosts_fatal_handler);
    for (const auto& [number, name] : kCrashSignals) {
      struct sigaction now = {};
      sigaction(number, nullptr, &now);
      if (now.sa_sigaction == OnCrashSignal) sigaction(number, &hosts_actions[number], nullptr);
    }
  }

 private:
  static inline std::mutex mutex_;
  static inline int users_ = 0;
};

void* RunAttempt(void* argument) {
  sigset_t others;
  sigfillset(&others);
  for (const auto& [number, name] : kCrashSignals) sigdelset(&others, number);
  sigdelset(&others, SIGPROF);  // The host's profiler should see this work.
  pthread_sigmask(SIG_SETMASK, &others, nullptr);
  this_threads_attempt = static_cast<Attempt*>(argument);
  if (sigsetjmp(this_threads_attempt->escape, 0) == 0) {
    this_threads_attempt->status = this_threads_attempt->step();
  }
  this_threads_attempt = nullptr;
  return nullptr;
}

}  // namespace

absl::Status RunContained(Code code, absl::FunctionRef<absl::Status()> step,
                          absl::FunctionRef<void()> clean_up) {
  Attempt attempt{step, clean_up};
  const OurHandlers handlers;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_t thread = {};
  const int error = pthread_create(&thread, &attributes, RunAttempt, &attempt);
  pthread_attr_destroy(&attributes);
  if (error != 0) {
    return Refusal(Code::kToolFailed,
                   "no thread could be started for LLVM: " + std::generic_category().message(error),
                   "Raise the process's limit of threads or of address space");
  }
  pthread_join(thread, nullptr);
  if (attempt.ending == nullptr) return attempt.status;
  return Refusal(code, absl::StrCat(attempt.ending,
                                    Printable(absl::StripAsciiWhitespace(attempt.reason.data()))));
}

void AbandonStep() {
  if (this_threads_attempt != nullptr) Abandon(*this_threads_attempt, "LLVM was stopped", "");
}

}  // namespace isaprobe::internal
