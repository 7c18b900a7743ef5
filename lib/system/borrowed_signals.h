// Handles crash signals for a while, in a process whose handlers are not ours.

#ifndef ISAPROBE_LIB_SYSTEM_BORROWED_SIGNALS_H_
#define ISAPROBE_LIB_SYSTEM_BORROWED_SIGNALS_H_

#include <csignal>
#include <vector>

namespace isaprobe::internal {

// The first of these for a signal installs our handler, and the last puts the host's back. A signal
// that no hook takes goes on to the host's handler.
class BorrowedSignals {
 public:
  // Returns whether it has dealt with the signal. Hooks are asked in the order of their users.
  using Hook = bool (*)(int number, const siginfo_t& info);
  enum class User { kMappedFiles, kCodeGenerator };

  BorrowedSignals(User user, Hook hook, std::vector<int> numbers);
  BorrowedSignals(const BorrowedSignals&) = delete;
  BorrowedSignals& operator=(const BorrowedSignals&) = delete;
  ~BorrowedSignals();

 private:
  std::vector<int> numbers_;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_SYSTEM_BORROWED_SIGNALS_H_
