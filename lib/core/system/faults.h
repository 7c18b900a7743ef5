// Failures that say nothing of the machine, such as having no free descriptor.
// Whatever was learnt while one happened is not a fact.

#ifndef ISAPROBE_LIB_CORE_SYSTEM_FAULTS_H_
#define ISAPROBE_LIB_CORE_SYSTEM_FAULTS_H_

#include <string>

#include "absl/strings/string_view.h"

namespace isaprobe::internal {

// Collects the first such failure on this thread, for as long as it lives.
class FaultWatch {
 public:
  FaultWatch();
  FaultWatch(const FaultWatch&) = delete;
  FaultWatch& operator=(const FaultWatch&) = delete;
  ~FaultWatch();

  // Empty if there was none.
  const std::string& fault() const { return fault_; }

  // Whether it was for lack of descriptors or memory, which any other call may have met too.
  bool lacked_resources() const { return lacked_resources_; }

  // Does nothing for an errno that is an answer, such as ENOENT.
  static void Notice(absl::string_view path, int error);

 private:
  FaultWatch* outer_;
  std::string fault_;
  bool lacked_resources_ = false;
};

// Puts off pthread_cancel(). Unwinding would leave a lock held in a build without exceptions.
class NoCancellation {
 public:
  NoCancellation();
  NoCancellation(const NoCancellation&) = delete;
  NoCancellation& operator=(const NoCancellation&) = delete;
  ~NoCancellation();

 private:
  int before_ = 0;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SYSTEM_FAULTS_H_
