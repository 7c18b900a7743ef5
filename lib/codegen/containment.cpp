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
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "lib/codegen/fatal_handler.h"
#include "lib/model/finding.h"
#include "lib/support/unicode.h"
#include "lib/system/borrowed_signals.h"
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

bool OnCrashSignal(int number, const siginfo_t& /*info*/) {
  for (const auto& [signal, name] : kCrashSignals) {
    if (signal == number && this_threads_attempt != nullptr) {
      Abandon(*this_threads_attempt, "LLVM crashed on this module, with ", name);
    }
  }
  return false;
}

std::vector<int> CrashSignals() {
  std::vector<int> numbers;
  for (const auto& [number, name] : kCrashSignals) numbers.push_back(number);
  return numbers;
}

// The first of these to exist installs our handlers, and the last one puts the host's back.
class OurHandlers {
 public:
  OurHandlers() {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (users_++ > 0) return;
    hosts_fatal_handler = ExchangeFatalHandler({OnFatalError, nullptr});
  }
  OurHandlers(const OurHandlers&) = delete;
  OurHandlers& operator=(const OurHandlers&) = delete;

  // A handler that the host has installed meanwhile stays.
  ~OurHandlers() {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (--users_ > 0) return;
    if (CurrentFatalHandler().function == OnFatalError) ExchangeFatalHandler(hosts_fatal_handler);
  }

 private:
  BorrowedSignals signals_{BorrowedSignals::User::kCodeGenerator, OnCrashSignal, CrashSignals()};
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
