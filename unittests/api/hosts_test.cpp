// The library inside host processes that are set up in unhelpful ways. Each
// runs in a fresh child, with a real ptxas behind a wrapper that hides its build.

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <thread>

#include "absl/strings/str_cat.h"
#include "isaprobe/build.h"
#include "isaprobe/subprocess.h"
#include "lib/core/system/files.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

class HostProcess : public ::testing::Test {
 protected:
  void SetUp() override {
    NEED_REAL_TOOL(ptxas, "cuda-12.6/bin/ptxas");
    scratch_.Script("cuda/bin/ptxas",
                    "[ \"$1\" = --version ] && echo 'release 12.6, V12.6.1' && exit\nexec " +
                        ptxas + " \"$@\"");
  }

  // Whether a new Prober plans and assembles, and rejects bad PTX.
  bool Works() const {
    const Prober prober(scratch_.Isolated({"cuda"}));
    return Builds(prober.PlanFor("sm_90"));
  }

  static bool Builds(const absl::StatusOr<Plan>& plan) {
    return plan.ok() && plan->llvm.cpu == "sm_90a" && !Assemble(*plan, "nonsense").ok() &&
           Assemble(*plan, ".version 8.0\n.target sm_90a\n.address_size 64\n.entry k() { ret; }")
               .ok();
  }

  static bool InChild(const std::function<bool()>& body) {
    const pid_t child = fork();
    if (child == 0) _exit(body() && waitpid(-1, nullptr, WNOHANG) == -1 ? 0 : 1);
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
  }

  // `set_up` spoils the child. Nothing may be left open afterwards.
  bool WorksAfter(void (*set_up)()) const {
    return InChild([&] {
      set_up();
      const auto open_descriptors = [] {
        int count = 0;
        for (int i = 0; i < 256; ++i) count += fcntl(i, F_GETFD) >= 0 ? 1 : 0;
        return count;
      };
      const int before = open_descriptors();
      return Works() && open_descriptors() == before;
    });
  }

  static void Handle(int signal, void (*handler)(int)) {
    struct sigaction action = {};  // No SA_RESTART.
    action.sa_handler = handler;
    sigaction(signal, &action, nullptr);
  }

  // Root then obeys a file's mode. Unlike setuid(), this also works in a sandbox with one user.
  static bool DropCapabilities() {
    __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    __user_cap_data_struct none[2] = {};
    return syscall(SYS_capset, &header, none) == 0;
  }

  static void LeaveDescriptors(int spare) {
    const rlimit limit = {64, 64};
    setrlimit(RLIMIT_NOFILE, &limit);
    while (dup(STDERR_FILENO) >= 0) {
    }
    for (int i = 0; i < spare; ++i) close(63 - i);
  }

  Scratch scratch_;
};

TEST_F(HostProcess, IgnoresSigchld) {
  EXPECT_TRUE(WorksAfter([] { Handle(SIGCHLD, SIG_IGN); }));
}

TEST_F(HostProcess, IgnoresSigchldWhilePtxasIsKilledMidOutput) {
  NEED_REAL_TOOL(ptxas, "cuda-12.6/bin/ptxas");
  scratch_.Script("cut/bin/ptxas", absl::StrCat("[ $1 = -arch ] || exec ", ptxas, " \"$@\"\n",
                                                ptxas, " \"$@\" | head -c -$CUT; kill -KILL $$"));
  for (const char* missing : {"1", "300", "1500"}) {
    EXPECT_TRUE(InChild([&] {
      Handle(SIGCHLD, SIG_IGN);
      setenv("CUT", missing, 1);
      const absl::StatusOr<Binary> cubin =
          Assemble(*Prober(scratch_.Isolated({"cut"})).PlanFor("sm_90"),
                   ".version 8.0\n.target sm_90a\n.address_size 64\n.entry k() { ret; }");
      return RefusalOf(cubin.status()).code == "tool-failed";
    })) << missing;
  }
}

TEST_F(HostProcess, ForksWhileALibraryIsBeingLoaded) {
  scratch_.Write("usr/lib/libcuda.so.1", *ReadFile(ISAPROBE_STAND_IN_DRIVER, 64 << 20));
  scratch_.Write("usr/lib/machine", "level 12060 slow-load");
  const Prober prober(scratch_.Isolated({"cuda"}));
  std::thread probing([&] { EXPECT_TRUE(prober.PlanFor("sm_90").ok()); });
  while (!Stat(scratch_.Path("usr/lib/loading")).Exists()) usleep(1000);
  EXPECT_TRUE(InChild([&] { return prober.PlanFor("sm_80")->sources.count("driver") == 1; }));
  probing.join();
}

TEST_F(HostProcess, ReapsEveryChildItself) {
  EXPECT_TRUE(WorksAfter([] {
    Handle(SIGCHLD, [](int) {
      const int saved = errno;
      while (waitpid(-1, nullptr, WNOHANG) > 0) {
      }
      errno = saved;
    });
  }));
}

TEST_F(HostProcess, DiesOfSigpipe) {
  EXPECT_TRUE(InChild([] {
    Handle(SIGPIPE, SIG_DFL);
    return RunTool({{"true"}, std::string(4 << 20, 'x')}).status.ok();
  }));
}

TEST_F(HostProcess, BlocksEverySignal) {
  EXPECT_TRUE(InChild([&] {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, nullptr);
    Handle(SIGTERM, SIG_IGN);
    return Works() && RunTool({{"sh", "-c", "kill $$"}, ""}).code == SIGTERM;
  }));
}

TEST_F(HostProcess, IsInterruptedConstantly) {
  EXPECT_TRUE(WorksAfter([] {
    Handle(SIGALRM, [](int) {});
    const itimerval often = {{0, 500}, {0, 500}};
    setitimer(ITIMER_REAL, &often, nullptr);
  }));
}

TEST_F(HostProcess, HasClosedItsStandardStreams) {
  EXPECT_TRUE(WorksAfter([] {
    for (const int descriptor : {0, 1, 2}) close(descriptor);
  }));
}

TEST_F(HostProcess, HasDescriptorsForOneToolAtATime) {
  EXPECT_TRUE(WorksAfter([] { LeaveDescriptors(5); }));
}

TEST_F(HostProcess, HasTooFewDescriptors) {
  EXPECT_TRUE(InChild([&] {
    const Prober prober(scratch_.Isolated({"cuda"}));
    LeaveDescriptors(3);
    return ::testing::Value(prober.PlanFor("sm_90").status().ToString(),
                            HasSubstr("Too many open files"));
  }));
}

TEST_F(HostProcess, HasNoHomeAndCannotWriteTemporaryFiles) {
  // Even root can make no file in /proc.
  EXPECT_TRUE(WorksAfter([] {
    unsetenv("HOME");
    setenv("TMPDIR", "/proc", 1);
  }));
  const std::string temporary = scratch_.Path("tmp/");
  EXPECT_TRUE(InChild([&] { return setenv("TMPDIR", temporary.c_str(), 1) == 0 && Works(); }));
  EXPECT_THAT(*ListFolder(temporary), IsEmpty());
}

TEST_F(HostProcess, MayNotWriteLargeFiles) {
  EXPECT_TRUE(InChild([] {
    const rlimit limit = {10, 10};
    setrlimit(RLIMIT_FSIZE, &limit);
    return RunTool({{"cat"}, "more than ten bytes"}).code == EFBIG;
  }));
}

TEST_F(HostProcess, ChangesFolderAfterMakingTheProber) {
  EXPECT_TRUE(InChild([&] {
    Options options = scratch_.Isolated();
    options.ptxas = "cuda/bin/ptxas";
    if (chdir(scratch_.root().c_str()) != 0) return false;
    const Prober prober(options);
    return chdir("/") == 0 && Builds(prober.PlanFor("sm_90"));
  }));
}

TEST_F(HostProcess, RepeatsAPlanWithNoSystemCall) {
  const Prober prober(scratch_.Isolated({"cuda"}));
  EXPECT_TRUE(InChild([&] {
    bool ok = prober.PlanFor("sm_90").ok() && prober.PlanFor("sm_90").ok();
    // From here, any system call but the last is fatal.
    sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const sock_fprog filter = {std::size(rules), rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) {
      return false;
    }
    for (int i = 0; i < 3; ++i) ok = ok && prober.PlanFor("sm_90").ok();
    return syscall(SYS_exit_group, ok ? 0 : 1) == 0;
  }));
}

TEST_F(HostProcess, ForksAfterAProbe) {
  const Prober prober(scratch_.Isolated({"cuda"}));
  ASSERT_TRUE(prober.PlanFor("sm_90").ok());
  EXPECT_TRUE(
      InChild([&] { return Builds(prober.PlanFor("sm_90")) && prober.PlanFor("sm_80").ok(); }));
}

TEST_F(HostProcess, ForksDuringAProbe) {
  const std::string started = scratch_.Path("started");
  const std::string go = scratch_.Path("go");
  scratch_.FakePtxas("slow/bin/ptxas", "mkdir " + started + " 2>/dev/null && until [ -e " + go +
                                           " ]; do sleep 0.01; done");
  Options options = scratch_.Isolated({"slow"});
  options.timeout = absl::InfiniteDuration();
  const Prober prober(options);
  std::thread probing([&] { EXPECT_TRUE(prober.PlanFor("sm_90").ok()); });
  while (!Stat(started).Exists()) usleep(1000);
  // The child inherits a held lock and our end of the tool's pipes.
  EXPECT_TRUE(InChild([&] { return prober.PlanFor("sm_90").ok(); }));
  scratch_.Write("go", "");
  probing.join();
}

TEST_F(HostProcess, MayNotReadSomeFolders) {
  scratch_.FakePtxas("locked/bin/ptxas");
  const std::string good = scratch_.FakePtxas("open/bin/ptxas");
  const Options options = scratch_.Isolated({"locked", "open"});

  chmod(scratch_.Path("locked").c_str(), 0);
  EXPECT_TRUE(InChild([&] {
    return DropCapabilities() && AssemblerIn(Prober(options).PlanFor("sm_90")).path == good;
  }));
  chmod(scratch_.Path("locked").c_str(), 0755);
}

}  // namespace
}  // namespace isaprobe::internal
