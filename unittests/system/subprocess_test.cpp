#include "isaprobe/subprocess.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "lib/core/support/strings.h"
#include "lib/core/system/files.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

// A tool that must be killed sleeps far longer than the test runner waits, so
// no test here measures time.
ToolResult Shell(const std::string& script, std::string input = "",
                 absl::Duration timeout = absl::Seconds(100)) {
  return RunTool({{"sh", "-c", script}, std::move(input), timeout});
}

bool Ends(const std::string& pid) {
  for (int tries = 0; tries < 5000; ++tries) {
    const absl::StatusOr<std::string> stat = ReadFile(absl::StrCat("/proc/", pid, "/stat"));
    if (!stat.ok() || absl::StrContains(*stat, ") Z ")) return true;
    usleep(2000);
  }
  return false;
}

class Runner : public ::testing::Test {
 protected:
  Scratch scratch_;
  LeakCheck leaks_;
};

TEST_F(Runner, EndingsAreDistinctAndNameTheTool) {
  const auto expect = [](const std::string& tool, Ending ending, const std::string& how) {
    const ToolResult result =
        RunTool({{tool}, "", absl::Seconds(ending == Ending::kTimedOut ? 0.1 : 100)});
    EXPECT_EQ(result.ending, ending) << tool;
    EXPECT_THAT(std::string(result.status.message()), StartsWith(tool + " " + how));
  };
  expect(scratch_.Path("absent"), Ending::kAbsent, "does not exist");
  expect("no-such-program-anywhere", Ending::kAbsent, "does not exist");
  expect(scratch_.Write("plain", ""), Ending::kNotExecutable, "is not executable");
  expect(scratch_.root(), Ending::kNotExecutable, "is not executable");
  scratch_.Script("orphan", "");
  expect(scratch_.Write("orphan", "#!/no/such/shell\n"), Ending::kCannotSpawn,
         "could not be started (its interpreter is missing)");
  expect(scratch_.Script("slow", "sleep 9999"), Ending::kTimedOut, "timed out after 100ms");
  expect(scratch_.Script("crash", "kill -SEGV $$"), Ending::kSignalled, "was killed by signal 11");
  expect(scratch_.Script("silent", "exit 7"), Ending::kNonZeroExit, "exited with status 7");
  expect(scratch_.Script("loud", R"(printf 'bad\033[2J' >&2; exit 1)"), Ending::kNonZeroExit,
         R"(exited with status 1: bad\x1b[2J)");
  EXPECT_EQ(RunTool({}).ending, Ending::kAbsent);
}

TEST_F(Runner, ArgumentsStayTextAndTheLocaleIsC) {
  EXPECT_EQ(RunTool({{"printf", "%s", "$(echo no); `x` *"}, ""}).out, "$(echo no); `x` *");
  EXPECT_EQ(Shell("printf $LC_ALL").out, "C");
  EXPECT_EQ(RunTool({{"echo", std::string("a\0b", 3)}, ""}).ending, Ending::kCannotSpawn);
}

TEST_F(Runner, FeedsAndDrainsAtOnceKeepingNuls) {
  std::string input(3 << 20, '\0');
  for (std::size_t i = 0; i < input.size(); i += 3) input[i] = static_cast<char>(i);
  const ToolResult result = Shell("tee /dev/stderr", input);
  EXPECT_TRUE(result.out == input && result.err == input) << result.status;
}

TEST_F(Runner, TheHostsDescriptorsStayBehind) {
  const int open_in_host = fcntl(STDERR_FILENO, F_DUPFD, 77);
  EXPECT_THAT(SplitList(Shell("ls /proc/$$/fd; true").out), ElementsAre("0", "1", "2"));
  close(open_in_host);
}

TEST_F(Runner, AToolMayIgnoreItsInput) {
  EXPECT_EQ(Shell("exec <&-; echo done", std::string(1 << 20, 'x')).out, "done\n");
}

TEST_F(Runner, AFloodIsCut) {
  const ToolResult result = RunTool({{"yes"}, "", absl::Seconds(100), 1000});
  EXPECT_EQ(result.ending, Ending::kTooMuchOutput);
  EXPECT_EQ(result.out.size(), 1000);
}

TEST_F(Runner, TheDeadlineKillsTheWholeGroup) {
  for (const char* trick : {"trap '' TERM", "exec >&- 2>&-"}) {
    const std::string pid_file = scratch_.Path("pid");
    EXPECT_EQ(Shell(absl::StrCat(trick, "; sleep 9999 & printf $! >", pid_file, "; wait"), "",
                    absl::Seconds(0.5))
                  .ending,
              Ending::kTimedOut);
    EXPECT_TRUE(Ends(*ReadFile(pid_file))) << trick;
  }
}

TEST_F(Runner, AChildLeftHoldingThePipeDoesNotHoldUs) {
  const ToolResult result = Shell("sleep 9999 & printf $!", "", absl::InfiniteDuration());
  EXPECT_EQ(result.ending, Ending::kSuccess);
  EXPECT_TRUE(Ends(result.out));
}

TEST_F(Runner, TheDeadlineHoldsWhenTheChildCannotBeReaped) {
  const ToolResult result = RunTool({{ISAPROBE_UNREAPABLE}, "", absl::Seconds(1)});
  EXPECT_EQ(result.ending, Ending::kTimedOut);
  ASSERT_THAT(result.out, StartsWith("traced ")) << "this test needs ptrace";
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), 0) << "the child should still be unreapable";
  const std::string tracer = result.out.substr(7);
  kill(std::stoi(tracer), SIGKILL);
  ASSERT_TRUE(Ends(tracer));
  // The next call reaps it, as the leak check confirms.
  EXPECT_EQ(Shell("true").ending, Ending::kSuccess);
}

TEST_F(Runner, TenThousandSpawnsLeakNothing) {
  for (int i = 0; i < 10000; ++i) {
    ASSERT_EQ(RunTool({{"/bin/true"}, "x"}).ending, Ending::kSuccess);
    if (i % 10 == 0) {
      ASSERT_EQ(RunTool({{"/no/such"}, "x"}).ending, Ending::kAbsent);
    }
  }
}

}  // namespace
}  // namespace isaprobe::internal
