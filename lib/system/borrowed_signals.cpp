#include "lib/system/borrowed_signals.h"

#include <sched.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <utility>

namespace isaprobe::internal {

namespace {

std::array<std::atomic<BorrowedSignals::Hook>, 2> hooks;
std::array<struct sigaction, NSIG> hosts_actions;
std::array<int, NSIG> borrowers;

// A mutex could be held for ever in the child of a fork. This holds the process that has it.
class SignalTableLock {
 public:
  SignalTableLock() {
    const int self = getpid();
    while (holder_.exchange(self) == self) sched_yield();
  }
  SignalTableLock(const SignalTableLock&) = delete;
  SignalTableLock& operator=(const SignalTableLock&) = delete;
  ~SignalTableLock() { holder_ = 0; }

 private:
  static inline std::atomic<int> holder_ = 0;
};

void OnSignal(int number, siginfo_t* info, void* context) {
  for (const std::atomic<BorrowedSignals::Hook>& hook : hooks) {
    if (hook != nullptr && (*hook)(number, *info)) return;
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

}  // namespace

BorrowedSignals::BorrowedSignals(User user, Hook hook, std::vector<int> numbers)
    : numbers_(std::move(numbers)) {
  hooks[static_cast<int>(user)] = hook;
  struct sigaction ours = {};
  ours.sa_sigaction = OnSignal;
  ours.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK | SA_RESTART;
  const SignalTableLock lock;
  for (const int number : numbers_) {
    if (borrowers[number]++ > 0) continue;
    struct sigaction before = {};
    sigaction(number, &ours, &before);
    // A host may have saved our handler, and put it back since.
    if (before.sa_sigaction != OnSignal) hosts_actions[number] = before;
  }
}

// A handler that the host has installed meanwhile stays.
BorrowedSignals::~BorrowedSignals() {
  const SignalTableLock lock;
  for (const int number : numbers_) {
    if (--borrowers[number] > 0) continue;
    struct sigaction now = {};
    sigaction(number, nullptr, &now);
    if (now.sa_sigaction == OnSignal) sigaction(number, &hosts_actions[number], nullptr);
  }
}

}  // namespace isaprobe::internal
