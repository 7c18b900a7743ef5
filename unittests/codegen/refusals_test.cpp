// A faulty module is a status, and prints nothing.

#include <thread>

#include "lib/core/support/strings.h"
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
      {with("call i32 asm sideeffect \"\", \"=m\"()"), "unsupported-operation", "=*m"},
      {IsAmd(gpu)
           ? with("%s = call ptr addrspace(5) @llvm.sponentry.p5()\n"
                  "store volatile ptr addrspace(5) %s, ptr addrspace(1) %p",
                  "declare ptr addrspace(5) @llvm.sponentry.p5()")
           : with("%s = call ptr @llvm.sponentry.p0()\nstore volatile ptr %s, ptr addrspace(1) %p",
                  "declare ptr @llvm.sponentry.p0()"),
       "unsupported-operation", "llvm.sponentry"},
      {with("call void @i()", "define ptr @r(ptr %a) { ret ptr %a }\n@i = ifunc void(), ptr @r"),
       "unsupported-operation", "ifunc"},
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

TEST_F(Codegen, WhatWouldCrashTheAmdBackEndIsAStatus) {
  NEED_BACK_END(kHasAmdgpu);
  const Plan plan = PlanFor("gfx90a");
  const auto refusal = [&](const std::string& ir) {
    return RefusalOf(Compile(plan, ir).status()).message;
  };
  // LLVM selects gfx11's instruction for this one.
  EXPECT_THAT(
      refusal(KernelFor("gfx", "i32",
                        "call void @llvm.amdgcn.s.wait.event.export.ready()\n%y = add i32 %x, 1",
                        "declare void @llvm.amdgcn.s.wait.event.export.ready()")),
      HasSubstr("gfx90a lacks llvm.amdgcn.s.wait.event"));
  EXPECT_THAT(
      refusal("define void @f(ptr addrspace(8) %p) { store i32 1, ptr addrspace(8) %p ret void }"),
      HasSubstr("address space 8"));
  for (const char* metadata : {R"(reqd_work_group_size !{!"a", !"b", !"c"})", "vec_type_hint !{}",
                               "kernel_arg_name !{i32 1}"}) {
    EXPECT_THAT(
        refusal(absl::StrCat("define amdgpu_kernel void @k(i32 %a) !", metadata, " { ret void }")),
        HasSubstr("of 'k' is malformed"));
  }
}

// LLVM's reader would crash on these too, so they get their name only once they are read.
TEST_F(Codegen, AMalformedAnnotationIsRefused) {
  NEED_BACK_END(kHasNvptx);
  const Plan plan = PlanFor("sm_90");
  const auto compile = [&](const char* row) {
    llvm::LLVMContext context;
    const std::unique_ptr<llvm::Module> module =
        Parse(absl::StrCat("@v = addrspace(1) global i32 0\ndefine void @k(ptr %p) { ret void "
                           "}\n!rows = !{!0}\n!0 = ",
                           row),
              context);
    module->getOrInsertNamedMetadata("nvvm.annotations")
        ->addOperand(module->getNamedMetadata("rows")->getOperand(0));
    return codegen::Compile(plan, *module);
  };
  for (const char* row :
       {R"(!{ptr @k, i32 1, !"kernel"})", R"(!{ptr @k, !"kernel"})", "!{}",
        R"(!{ptr @k, null, null})", R"(!{ptr @k, !"maxntidx", !"many"})",
        R"(!{ptr @k, !"kernel", null})", R"(!{ptr addrspace(1) @v, !"kernel", i32 1})",
        R"(!{ptr @k, !"grid_constant", i32 1})", R"(!{ptr @k, !"grid_constant", !{i32 2}})",
        R"(!{ptr @k, !"align", i32 3})", R"(!{ptr @k, !"maxnreg", i128 -1})"}) {
    const Note why = RefusalOf(compile(row).status());
    EXPECT_EQ(why.code, "bad-module") << row;
    EXPECT_THAT(why.message, HasSubstr("nvvm.annotations"));
  }
  EXPECT_EQ(compile(R"(!{ptr @k, !"kernel", i32 1, !"maxntidx", i32 64})").value().kernels.size(),
            1U);
  EXPECT_EQ(compile(R"(!{null, !"align", i32 8})").status(), absl::OkStatus());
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
