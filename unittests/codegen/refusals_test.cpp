// No module ends the host, prints, or disturbs the host's handlers.

#include <unistd.h>

#include <csignal>
#include <thread>

#include "lib/codegen/containment.h"
#include "lib/support/strings.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/ErrorHandling.h"
#include "unittests/codegen/fixture.h"

namespace isaprobe::internal {
namespace {

class Refusals : public WithGpu {};
INSTANTIATE_TEST_SUITE_P(, Refusals, ::testing::ValuesIn(Buildable({"sm_80", "gfx90a:xnack-"})));

TEST_P(Refusals, AFaultIsAStatusAndNothingIsPrinted) {
  const std::string& gpu = GetParam();
  const Plan plan = PlanFor(gpu);
  const auto with = [&](const std::string& body, const std::string& rest = "") {
    return KernelFor(gpu, "i32", body + "\n%y = add i32 %x, 1", rest);
  };
  const std::string sine = IsAmd(gpu) ? "@__ocml_sin_f32" : "@__nv_sinf";
  const std::string foreign = IsAmd(gpu) ? "@llvm.nvvm.membar.gl()" : "@llvm.amdgcn.s.barrier()";
  const struct {
    std::string ir;
    const char* code;
    const char* names;
  } faults[] = {
      {with("%z = add i32 %z, 1"), "bad-module", "%z = add"},
      {"target triple = \"x86_64-linux-gnu\"", "bad-module", "x86_64"},
      {SineKernel(IsAmd(gpu) ? "sm_90" : "gfx942"), "bad-module", "kernel, but the plan"},
      {with("call void " + foreign, "declare void " + foreign), "bad-module", "calls 'llvm."},
      {with("call void " + sine + "()", "declare void " + sine + "()"), "bad-module",
       "float (float)"},
      {with("call void @absent()", "declare void @absent()"), "undefined-symbol", "'absent'"},
      {with("store i32 0, ptr addrspace(1) @v", "@v = external addrspace(1) global i32"),
       "undefined-symbol", "'v'"},
      {with("call void @llvm.made.up()", "declare void @llvm.made.up()"), "unsupported-operation",
       "llvm.made.up"},
      {KernelFor(gpu, "fp128", "%y = fmul fp128 %x, %x"), "unsupported-operation", "fp128"},
      {with("store volatile i32 0, ptr addrspace(3) @s", "@s = addrspace(3) global i32 7"),
       "unsupported-operation", "initial value"},
      {KernelFor(gpu, "double", "%y = call double @llvm.sin.f64(double %x)",
                 "declare double @llvm.sin.f64(double)"),
       "unsupported-operation", "no instruction for llvm.sin.f64"},
      {with("", "target triple = \"" +
                    std::string(IsAmd(gpu) ? "amdgcn-amd-amdpal" : "nvptx64-nvidia-nvcl") + "\""),
       "bad-module", "called in another way"},
      {with("call i32 asm sideeffect \"\", \"=Q\"()"), "unsupported-operation", "constraint"},
      {with("store volatile i8 0, ptr addrspace(3) @s",
            "@s = addrspace(3) global [400000 x i8] undef"),
       "too-much-shared-memory", "'k'"}};
  for (const auto& fault : faults) {
    ::testing::internal::CaptureStderr();
    const absl::Status status = Compile(plan, fault.ir).status();
    EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << fault.ir;
    EXPECT_EQ(RefusalOf(status).code, fault.code) << status;
    EXPECT_THAT(RefusalOf(status).message, HasSubstr(fault.names));
  }
  options_.llvm_release = 16;
  Request bare;
  bare.use_bitcode = false;
  EXPECT_EQ(RefusalOf(Compile(PlanFor(gpu, bare), with("")).status()).code, "wrong-plan");
}

// A valid module on which LLVM aborts.
std::string Fatal(const std::string& gpu) {
  if (IsAmd(gpu)) {
    return KernelFor(gpu, "i32",
                     "%y = call i32 @llvm.amdgcn.sudot4(i1 0, i32 %x, i1 0, i32 %x, i32 %x, i1 0)",
                     "declare i32 @llvm.amdgcn.sudot4(i1, i32, i1, i32, i32, i1)");
  }
  return KernelFor(gpu, "i32", "call void @llvm.nvvm.barrier.cluster.wait()\n%y = add i32 %x, 1",
                   "declare void @llvm.nvvm.barrier.cluster.wait()");
}

TEST_P(Refusals, AMissingIntrinsicIsNamedWithATargetThatHasIt) {
  const Note why = RefusalOf(Compile(PlanFor(GetParam()), Fatal(GetParam())).status());
  EXPECT_THAT(why.message, ::testing::ContainsRegex("in 'k': (sm_80|gfx90a) lacks llvm"));
  const std::string other = SplitOn(Between(why.remedy, "such as ", ""), " ").at(0);
  Request bare;
  bare.use_bitcode = false;  // The libraries that LLVM 18 reads are older than that GPU.
  EXPECT_EQ(Compile(PlanFor(other, bare), Fatal(GetParam())).status(), absl::OkStatus()) << other;
}

TEST_P(Refusals, TheContextAndOtherThreadsCarryOn) {
  const Plan plan = PlanFor(GetParam());
  const std::string expected = Compile(plan, SineKernel(GetParam())).value().bytes;
  ::testing::internal::CaptureStderr();
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      llvm::LLVMContext context;
      for (int round = 0; round < 3; ++round) {
        EXPECT_FALSE(codegen::Compile(plan, *Parse(Fatal(GetParam()), context)).ok());
        EXPECT_TRUE(codegen::Compile(plan, *Parse(SineKernel(GetParam()), context)).value().bytes ==
                    expected);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
}

TEST_P(Refusals, ACrashInAPassIsAStatus) {
  for (const int signal : {SIGSEGV, SIGABRT, SIGILL}) {
    CompileOptions options;
    options.add_passes = [&](llvm::PassBuilder& /*builder*/) { std::raise(signal); };
    EXPECT_THAT(Compile(PlanFor(GetParam()), SineKernel(GetParam()), options).status().message(),
                HasSubstr("LLVM crashed"));
  }
}

[[noreturn]] void ExitWithData(void* status, const char* /*reason*/, bool /*crash_report*/) {
  _exit(*static_cast<int*>(status));
}

// What happens to a host with handlers of its own, if `trouble` comes on one of its threads.
void HostMeets(void (*trouble)(), bool during_a_step) {
  static int status = 41;
  llvm::install_fatal_error_handler(ExitWithData, &status);
  std::signal(SIGBUS, [](int) { _exit(42); });
  const auto step = [&]() -> absl::Status {
    if (during_a_step) std::thread(trouble).join();
    llvm::report_fatal_error("ours");
  };
  if (RunContained(Code::kBadModule, step, [] {}).message() != "LLVM gave up: ours") _exit(1);
  struct sigaction now = {};
  sigaction(SIGABRT, nullptr, &now);
  if (now.sa_handler != SIG_DFL) _exit(2);
  trouble();
}

TEST(ContainmentDeathTest, TheHostsHandlersGetTheHostsTrouble) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  for (const bool during : {false, true}) {
    EXPECT_EXIT(HostMeets([] { llvm::report_fatal_error("theirs"); }, during),
                ::testing::ExitedWithCode(41), "");
    EXPECT_EXIT(HostMeets([] { std::raise(SIGBUS); }, during), ::testing::ExitedWithCode(42), "");
    EXPECT_EXIT(HostMeets([] { std::abort(); }, during), ::testing::KilledBySignal(SIGABRT), "");
  }
}

TEST_F(Codegen, AVendorWithNoBackEndIsRefused) {
  if (kHasNvptx && kHasAmdgpu) GTEST_SKIP() << "this build has both back ends";
  const std::string gpu = kHasNvptx ? "gfx942" : "sm_90";
  EXPECT_EQ(RefusalOf(Prober(options_).PlanFor(gpu).status()).code, "no-back-end");
  options_.llvm_release = LinkedLlvm().version.major;
  EXPECT_THAT(Compile(PlanFor(gpu), SineKernel(gpu)).status().message(), HasSubstr(" back end"));
}

}  // namespace

}  // namespace isaprobe::internal
