#include "lib/core/system/child.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/core/system/files.h"

namespace isaprobe::internal {
namespace {

// How long a tool's own children may go on writing after it has exited.
constexpr std::chrono::milliseconds kStragglerGrace{200};
// How long to wait for a killed tool, which may be stuck in the kernel.
constexpr std::chrono::milliseconds kReapGrace{200};

// Lock-free, so that they are safe after a fork and in a signal handler.
using PidSet = std::array<std::atomic<pid_t>, 64>;
PidSet running_tools;
// Killed children that could not be reaped in time. Later calls try again.
PidSet unreaped;

// Zero is a vacant slot.
void Replace(PidSet& set, pid_t old, pid_t pid) {
  for (std::atomic<pid_t>& slot : set) {
    pid_t expected = old;
    if (slot.compare_exchange_strong(expected, pid)) return;
  }
}

bool TryReap(pid_t pid) { return waitpid(pid, nullptr, WNOHANG) != 0; }

void ReapLateChildren() {
  for (std::atomic<pid_t>& slot : unreaped) {
    if (slot.load(std::memory_order_relaxed) == 0) continue;
    const pid_t pid = slot.exchange(0);
    if (pid != 0 && !TryReap(pid)) Replace(unreaped, 0, pid);
  }
}

void CloseDescriptor(int& descriptor) {
  if (descriptor >= 0) close(std::exchange(descriptor, -1));
}

// If the host has closed 0 to 2, new descriptors land there, where its other
// threads' logging and the child's own redirections would hit them.
int MoveAboveStdio(int& descriptor) {
  if (descriptor > STDERR_FILENO) return 0;
  const absl::Cleanup close_low = [low = descriptor] { close(low); };
  descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  return descriptor < 0 ? errno : 0;
}

int OpenPipe(int& reader, int& writer) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return errno;
  reader = ends[0];
  writer = ends[1];
  const int error = MoveAboveStdio(reader);
  return error != 0 ? error : MoveAboveStdio(writer);
}

// Unlike a pipe, this cannot deadlock against the output or raise SIGPIPE, a
// host's fork cannot hold back its end of file, and ptxas can seek in it.
int OpenMemoryFile(const std::string& content, int& descriptor) {
  // Writing past this limit would kill the host with SIGXFSZ.
  rlimit limit = {};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && content.size() > limit.rlim_cur) return EFBIG;
  descriptor = memfd_create("isa-probe", MFD_CLOEXEC);
  if (descriptor < 0) return errno;
  if (const int error = MoveAboveStdio(descriptor)) return error;
  if (const int error = WriteAll(descriptor, content)) return error;
  return lseek(descriptor, 0, SEEK_SET) == 0 ? 0 : errno;
}

int Spawn(const std::string& program, const std::vector<std::string>& args,
          const std::map<std::string, std::string>* chosen, const int (&streams)[3], pid_t& pid) {
  posix_spawn_file_actions_t actions;
  if (const int error = posix_spawn_file_actions_init(&actions)) return error;
  const absl::Cleanup free_actions = [&] { posix_spawn_file_actions_destroy(&actions); };
  for (int i = 0; i < 3; ++i) {
    if (const int error = posix_spawn_file_actions_adddup2(&actions, streams[i], i)) return error;
  }
#if __GLIBC__ > 2 || (__GLIBC__ == 2 && __GLIBC_MINOR__ >= 34)
  // The host's descriptors may lack O_CLOEXEC.
  if (const int error = posix_spawn_file_actions_addclosefrom_np(&actions, 3)) return error;
#endif

  posix_spawnattr_t attributes;
  if (const int error = posix_spawnattr_init(&attributes)) return error;
  const absl::Cleanup free_attributes = [&] { posix_spawnattr_destroy(&attributes); };
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<char*> argv;
  argv.reserve(args.size() + 1);
  for (const std::string& arg : args) argv.push_back(const_cast<char*>(arg.c_str()));
  argv.push_back(nullptr);
  std::vector<char*> variables = {const_cast<char*>("LC_ALL=C")};
  std::vector<std::string> entries;
  if (chosen != nullptr) {
    for (const auto& [name, value] : *chosen) {
      if (name != "LC_ALL") entries.push_back(absl::StrCat(name, "=", value));
    }
    for (std::string& entry : entries) variables.push_back(entry.data());
  } else {
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
      if (!absl::StartsWith(*entry, "LC_ALL=")) variables.push_back(*entry);
    }
  }
  variables.push_back(nullptr);
  return posix_spawn(&pid, program.c_str(), &actions, &attributes, argv.data(), variables.data());
}

}  // namespace

int Child::Start(const std::string& program, const std::map<std::string, std::string>* variables) {
  ReapLateChildren();
  int input = -1;
  int out_writer = -1;
  int err_writer = -1;
  const absl::Cleanup close_child_ends = [&] {
    CloseDescriptor(input);
    CloseDescriptor(out_writer);
    CloseDescriptor(err_writer);
  };
  int error = OpenMemoryFile(call_->input, input);
  if (error == 0) error = OpenPipe(out_, out_writer);
  if (error == 0) error = OpenPipe(err_, err_writer);
  pid_t pid = -1;
  if (error == 0) {
    error = Spawn(program, call_->argv, variables, {input, out_writer, err_writer}, pid);
  }
  if (error != 0) return error;

  pid_ = pid;
  Replace(running_tools, 0, pid_);
  deadline_ =
      Clock::now() + absl::ToChronoNanoseconds(std::min(call_->timeout, absl::Hours(24 * 365)));
  for (const int descriptor : {out_, err_}) fcntl(descriptor, F_SETFL, O_NONBLOCK);
#ifdef SYS_pidfd_open
  exit_watch_ = static_cast<int>(syscall(SYS_pidfd_open, pid_, 0));
  if (exit_watch_ >= 0) MoveAboveStdio(exit_watch_);
#endif

  return 0;
}

Child::Clock::time_point Child::Watch(std::vector<pollfd>& descriptors) const {
  for (const int descriptor : {out_, err_, exit_watch_}) {
    if (descriptor >= 0) descriptors.push_back({descriptor, POLLIN, 0});
  }
  if (exited_ || exit_watch_ >= 0) return deadline_;
  // With no pidfd an exit must be looked for, and is imminent after EOF.
  return std::min(deadline_, Clock::now() + std::chrono::milliseconds(out_ < 0 ? 1 : 20));
}

bool Child::Advance() {
  if (!exited_) NoticeExit();

  Drain(out_, result_->out);
  Drain(err_, result_->err);
  const std::size_t limit = call_->max_output_bytes;
  if (result_->out.size() > limit || result_->err.size() > limit) {
    result_->out.resize(std::min(result_->out.size(), limit));
    result_->err.resize(std::min(result_->err.size(), limit));
    result_->ending = Ending::kTooMuchOutput;
    return true;
  }
  if (exited_ && out_ < 0 && err_ < 0) return true;
  if (Clock::now() < deadline_) return false;
  if (!exited_) result_->ending = Ending::kTimedOut;
  return true;
}

void Child::Drain(int& descriptor, std::string& sink) const {
  char buffer[16384];
  // Bounded, so that a steady flood cannot keep us from the deadline.
  for (int i = 0; i < 64 && descriptor >= 0 && sink.size() <= call_->max_output_bytes; ++i) {
    const ssize_t count = read(descriptor, buffer, sizeof buffer);
    if (count > 0) {
      sink.append(buffer, count);
    } else if (count < 0 && errno == EAGAIN) {
      return;
    } else if (count == 0 || errno != EINTR) {
      CloseDescriptor(descriptor);
    }
  }
}

void Child::NoticeExit() {
  // WNOWAIT leaves a zombie, so the group's number cannot be reused before
  // Stop() has signalled it.
  siginfo_t info = {};
  if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0) {
    if (errno == EINTR) return;
    reaped_by_host_ = true;
    result_->ending = Ending::kUnknown;
  } else if (info.si_pid == 0) {
    // A traced child is reported late, while its pidfd is already readable.
    pollfd watch = {exit_watch_, POLLIN, 0};
    if (poll(&watch, 1, 0) > 0) CloseDescriptor(exit_watch_);
    return;
  } else {
    result_->code = info.si_status;
    result_->ending = info.si_status == 0 ? Ending::kSuccess : Ending::kNonZeroExit;
    if (info.si_code != CLD_EXITED) result_->ending = Ending::kSignalled;
  }
  exited_ = true;
  CloseDescriptor(exit_watch_);
  deadline_ = std::min(deadline_, Clock::now() + kStragglerGrace);
}

void Child::Kill() const {
  if (!exited_) kill(-pid_, SIGKILL);
}

void Child::Stop() {
  if (pid_ > 0) {
    if (!exited_ || out_ >= 0 || err_ >= 0) kill(-pid_, SIGKILL);
    if (!exited_) kill(pid_, SIGKILL);  // It may have left its group.
    Replace(running_tools, pid_, 0);
    const Clock::time_point give_up = Clock::now() + kReapGrace;
    while (!reaped_by_host_ && !TryReap(pid_)) {
      if (Clock::now() >= give_up) {
        Replace(unreaped, 0, pid_);
        break;
      }
      poll(nullptr, 0, 1);
    }
    pid_ = -1;
  }
  for (int* descriptor : {&exit_watch_, &out_, &err_}) CloseDescriptor(*descriptor);
}

}  // namespace isaprobe::internal

namespace isaprobe {

void KillRunningTools() {
  for (const std::atomic<pid_t>& slot : internal::running_tools) {
    if (const pid_t pid = slot.load(); pid != 0) kill(-pid, SIGKILL);
  }
}

}  // namespace isaprobe
