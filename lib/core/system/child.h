// One running tool: its process and the pipes that lead from it.

#ifndef ISAPROBE_LIB_CORE_SYSTEM_CHILD_H_
#define ISAPROBE_LIB_CORE_SYSTEM_CHILD_H_

#include <poll.h>
#include <sys/types.h>

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "isaprobe/subprocess.h"

namespace isaprobe::internal {

// Never blocks, except briefly in Stop(), so one thread can drive many. The
// owner must call Stop(), from an absl::Cleanup.
class Child {
 public:
  using Clock = std::chrono::steady_clock;

  // `call` and `result` must outlive this object.
  Child(const ToolCall& call, ToolResult& result) : call_(&call), result_(&result) {}

  // Returns 0 or an errno. With null `variables`, the tool gets this process's.
  int Start(const std::string& program, const std::map<std::string, std::string>* variables);

  // Adds what to wait for, and returns the latest time to call Advance().
  Clock::time_point Watch(std::vector<pollfd>& descriptors) const;

  // Moves whatever data is ready. Returns true once the result is final.
  bool Advance();

  // Makes it end soon. Advance() then reports the signal.
  void Kill() const;

  // Kills what still runs, reaps it, and closes the descriptors.
  void Stop();

 private:
  void Drain(int& descriptor, std::string& sink) const;
  void NoticeExit();

  const ToolCall* call_;
  ToolResult* result_;
  pid_t pid_ = -1;
  int exit_watch_ = -1;  // A pidfd, where the kernel has them.

  int out_ = -1;
  int err_ = -1;

  Clock::time_point deadline_;
  bool exited_ = false;
  bool reaped_by_host_ = false;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SYSTEM_CHILD_H_
