// What a module says about itself, and what XLA and Triton ask of a compilation.

#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "lib/core/support/elf.h"
#include "lib/core/system/files.h"
#include "llvm/IR/PassInstrumentation.h"
#include "unittests/codegen/fixture.h"

namespace isaprobe::internal {
namespace {

class BothVendors : public WithGpu {
 protected:
  std::string Text(const std::string& ir, CompileOptions options = {}) {
    options.assembly = true;
    return Compile(PlanFor(GetParam()), ir, options).value().bytes;
  }
  static std::string CodeOf(const absl::StatusOr<Binary>& binary) {
    return binary.ok() ? "ok" : RefusalOf(binary.status()).code;
  }
};
INSTANTIATE_TEST_SUITE_P(, BothVendors, ::testing::ValuesIn(Buildable({"sm_90", "gfx90a"})));

TEST_P(BothVendors, AssemblyAssemblesToTheSameKernels) {
  const Plan plan = PlanFor(GetParam());
  const std::string text = Text(SineKernel(GetParam()));
  EXPECT_THAT(text, HasSubstr(plan.amd ? "s_endpgm" : ".entry k"));
  if (plan.amd && plan.linker->version.major < plan.llvm_version.major) {
    GTEST_SKIP() << "the llvm-mc beside the linker is older than the LLVM that wrote this";
  }
  EXPECT_EQ(Assemble(plan, text).value().kernels.at(0).registers,
            Compile(plan, SineKernel(GetParam())).value().kernels.at(0).registers);
}

TEST_P(BothVendors, AnOptnoneFunctionIsLeftAlone) {
  const auto with = [&](const char* attributes) {
    return Text(absl::StrCat("define i32 @f(i32 %x) ", attributes, R"( {
        %slot = alloca i32, addrspace(5)
        store i32 %x, ptr addrspace(5) %slot
        %y = load i32, ptr addrspace(5) %slot
        ret i32 %y })"));
  };
  const char* store = IsAmd(GetParam()) ? "buffer_store" : "st.local";
  EXPECT_THAT(with("noinline"), Not(HasSubstr(store)));
  EXPECT_THAT(with("noinline optnone"), HasSubstr(store));
  std::vector<std::string> skipped;
  CompileOptions options;
  options.instrument = [&](llvm::PassInstrumentationCallbacks& callbacks) {
    callbacks.registerBeforeSkippedPassCallback(
        [&](llvm::StringRef pass, const auto& /*code*/) { skipped.push_back(pass.str()); });
  };
  Text("define void @f() noinline optnone { ret void }", options);
  EXPECT_THAT(skipped, ::testing::Contains("InstCombinePass"));
}

TEST_P(BothVendors, TheInliningThresholdDecides) {
  std::string body = "%v0 = add i32 %x, 1\n";
  for (int i = 0; i < 40; ++i) {
    absl::SubstituteAndAppend(&body, "%v$1 = udiv i32 %x, %v$0\n", i, i + 1);
  }
  const std::string ir = KernelFor(GetParam(), "i32", "%y = call i32 @f(i32 %x)",
                                   "define i32 @f(i32 %x) {\n" + body + "ret i32 %v40 }");
  const char* call = IsAmd(GetParam()) ? "s_swappc" : "call.uni";
  CompileOptions options;
  options.inline_threshold = 1;
  EXPECT_THAT(Text(ir, options), HasSubstr(call));
  options.inline_threshold = 100000;
  EXPECT_THAT(Text(ir, options), Not(HasSubstr(call)));
}

TEST_P(BothVendors, LibrariesInMemoryGiveTheCodeOfFiles) {
  const Plan plan = PlanFor(GetParam());
  Request bare;
  bare.use_bitcode = false;
  const std::string sine = plan.amd ? "@__ocml_sin_f32" : "@__nv_sinf";
  const std::string own = absl::Substitute(
      "declare float $0(float) define float @mine(float %x) { %y = call float $0(float %x) ret "
      "float %y }",
      sine);
  const std::string ir = KernelFor(GetParam(), "float", "%y = call float @mine(float %x)",
                                   "declare float @mine(float)");
  CompileOptions files;
  files.bitcode = {scratch_.Write("own.ll", own)};
  const std::string vendors = ReadFile(plan.bitcode.at(0), 1 << 25).value();
  CompileOptions memory;
  memory.bitcode_buffers = {{own, "own"}};
  EXPECT_EQ(CodeOf(Compile(PlanFor(GetParam(), bare), ir, memory)), "undefined-symbol");
  memory.device_libraries = {{vendors, "vendor's"}};
  EXPECT_TRUE(Compile(PlanFor(GetParam(), bare), ir, memory).value().bytes ==
              Compile(plan, ir, files).value().bytes);
  memory.bitcode_buffers = {{"nonsense", "mine.bc"}};
  EXPECT_THAT(Compile(plan, ir, memory).status().message(), HasSubstr("mine.bc: "));
}

TEST_P(BothVendors, ACallerMayBindVariablesButNotFunctions) {
  const Plan plan = PlanFor(GetParam());
  const std::string variable = KernelFor(GetParam(), "i32", "%y = load i32, ptr addrspace(1) @v",
                                         "@v = external addrspace(1) global i32");
  const std::string function =
      KernelFor(GetParam(), "i32", "%y = call i32 @f()", "declare i32 @f()");
  EXPECT_THAT(RefusalOf(Compile(plan, variable).status()).remedy, HasSubstr("binds_variables"));
  CompileOptions options;
  options.binds_variables = true;
  EXPECT_EQ(CodeOf(Compile(plan, variable, options)), "ok");
  EXPECT_EQ(CodeOf(Compile(plan, function, options)), "undefined-symbol");
}

TEST_F(Codegen, EveryRouteTellsTheDriversFunctionsFromUndefinedOnes) {
  NEED_BACK_END(kHasNvptx);
  const auto calling = [](const std::string& name) {
    return KernelFor("sm", "i64", "%y = add i64 %x, 1\ncall void @" + name + "(i64 %x, i32 1)",
                     "declare void @" + name + "(i64, i32)");
  };
  for (const Route route : {Route::kCubin, Route::kNvJitLink, Route::kJit}) {
    Request request;
    request.route = route;
    const Plan plan = PlanFor("sm_90", request);
    EXPECT_EQ(Compile(plan, calling("cudaGraphSetConditional")).status(), absl::OkStatus());
    const Note why = RefusalOf(Compile(plan, calling("cudaAbsent")).status());
    EXPECT_EQ(why.code + ": " + why.message, "undefined-symbol: nothing defines 'cudaAbsent'");
  }
}

constexpr char kConstructor[] = R"(
      @v = addrspace(1) global i32 0
      @llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 1, ptr @set, ptr null}]
      define void @set() { store volatile i32 1, ptr addrspace(1) @v
        ret void })";

TEST_F(Codegen, ACallerMayRunConstructors) {
  NEED_BACK_END(kHasNvptx);
  const Plan plan = PlanFor("sm_90");
  EXPECT_THAT(RefusalOf(Compile(plan, kConstructor).status()).remedy,
              HasSubstr("runs_constructors"));
  if (LinkedLlvm().version.major < 21) GTEST_SKIP() << "this LLVM lowers them only for OpenMP";
  CompileOptions options;
  options.runs_constructors = true;
  EXPECT_EQ(Compile(plan, kConstructor, options).value().kernels.at(0).name, "nvptx$device$init");
}

TEST_F(Codegen, AmdsConstructorsAreWhereItsRuntimeLooks) {
  NEED_BACK_END(kHasAmdgpu);
  EXPECT_THAT(
      SectionIn(Compile(PlanFor("gfx90a"), kConstructor).value().bytes, ".init_array").size(), 8U);
}

TEST_F(Codegen, AmdsPrintfAndModuleAssemblyAreDefined) {
  NEED_BACK_END(kHasAmdgpu);
  const Plan plan = PlanFor("gfx90a");
  const std::string in_assembly = KernelFor(
      "gfx", "i32", "%y = call i32 @f()",
      "module asm \".globl f\"\nmodule asm \"f: s_setpc_b64 s[30:31]\"\ndeclare i32 @f()");
  EXPECT_EQ(Compile(plan, in_assembly).status(), absl::OkStatus());
  if (LinkedLlvm().version.major < 19) GTEST_SKIP() << "ROCm 5.2's ockl has no printf";
  const std::string prints = KernelFor(
      "gfx", "i32", "%y = call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) @text, i32 %x)",
      "@text = private addrspace(4) constant [5 x i8] c\"n=%d\\00\"\ndeclare i32 @printf(ptr "
      "addrspace(4), ...)");
  for (const int level : {0, 3}) {
    CompileOptions options;
    options.optimization_level = level;
    EXPECT_TRUE(
        absl::StrContains(Compile(plan, prints, options).value().bytes, "hidden_printf_buffer"));
  }
}

TEST_F(Codegen, AProcessorImpliesItsWavefrontSize) {
  NEED_BACK_END(kHasAmdgpu);
  const auto written_for = [](const std::string& processor) {
    return absl::StrReplaceAll(
        KernelFor("gfx", "i32", "%y = call i32 @llvm.amdgcn.ds.bpermute(i32 128, i32 %x)",
                  "declare i32 @llvm.amdgcn.ds.bpermute(i32, i32)"),
        {{"%p) {", "%p) \"target-cpu\"=\"" + processor + "\" {"}});
  };
  const Note why = RefusalOf(Compile(PlanFor("gfx1030"), written_for("gfx942")).status());
  EXPECT_THAT(why.message, HasSubstr("wavefront size of 64"));
  EXPECT_THAT(why.remedy, HasSubstr("wavefront_size = 64"));
  Request wide;
  wide.wavefront_size = 64;
  EXPECT_EQ(Compile(PlanFor("gfx1030", wide), written_for("gfx942")).status(), absl::OkStatus());
  EXPECT_EQ(Compile(PlanFor("gfx90a"), written_for("gfx942")).status(), absl::OkStatus());
  EXPECT_THAT(Compile(PlanFor("gfx90a"), written_for("gfx1100")).status().message(),
              HasSubstr("wavefront size of 32"));
}

TEST_F(Codegen, AModuleKeepsItsCodeObjectVersion) {
  NEED_BACK_END(kHasAmdgpu);
  if (LinkedLlvm().version.major < 19) GTEST_SKIP() << "LLVM 18 has no version 6";
  const auto of_version = [](int version) {
    return absl::StrCat(
        SineKernel("gfx"),
        "!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"amdhsa_code_object_version\", i32 ", version,
        "00}");
  };
  const auto version_of = [](const absl::StatusOr<Binary>& binary) {
    return binary.value().bytes[8] + 2;
  };
  const Plan plan = PlanFor("gfx90a");
  for (const int version : {4, 5, 6}) {
    EXPECT_EQ(version_of(Compile(plan, of_version(version))), version);
    llvm::LLVMContext context;
    const std::unique_ptr<llvm::Module> module = Parse(of_version(version), context);
    const std::unique_ptr<llvm::TargetMachine> machine = codegen::MakeTargetMachine(plan).value();
    ASSERT_EQ(codegen::PrepareModule(plan, *machine, *module), absl::OkStatus());
    ASSERT_EQ(codegen::LinkBitcode(plan, *module), absl::OkStatus());
    ASSERT_EQ(codegen::Optimize(*machine, *module), absl::OkStatus());
    EXPECT_EQ(version_of(Link(plan, codegen::Emit(plan, *machine, *module).value().bytes)),
              version);

    Request request;
    request.code_object_version = version;
    const Plan named = PlanFor("gfx90a", request);
    EXPECT_EQ(version_of(Compile(named, SineKernel("gfx"))), version);
    EXPECT_EQ(Compile(named, of_version(5)).ok(), version == 5);
  }
  options_.rocm_version = {6, 0};
  EXPECT_THAT(Compile(PlanFor("gfx90a"), of_version(6)).status().message(),
              HasSubstr("allows only 4 or 5"));
}

TEST_F(Codegen, ALayoutMayDifferInUnusedAddressSpaces) {
  NEED_BACK_END(kHasAmdgpu);
  const std::string layout =
      "target datalayout = "
      "\"e-p:64:64-p1:64:64-p2:64:64-p3:32:32-p4:32:32-p5:32:32-i64:64-n32:64-A5\"\n";
  EXPECT_EQ(Compile(PlanFor("gfx90a"), layout + SineKernel("gfx")).status(), absl::OkStatus());
  EXPECT_THAT(
      Compile(PlanFor("gfx90a"),
              layout + "@table = addrspace(1) global [2 x {ptr addrspace(4)}] zeroinitializer")
          .status()
          .message(),
      HasSubstr("32 bits in address space 4"));
}

TEST_F(Codegen, UnsafeAndFiniteOnlyMathAreApart) {
  NEED_BACK_END(kHasAmdgpu);
  std::set<std::string> fingerprints;
  for (const bool unsafe : {false, true}) {
    for (const bool finite : {false, true}) {
      Request request;
      request.fast_math = true;
      request.unsafe_math = unsafe;
      request.finite_only = finite;
      const Plan plan = PlanFor("gfx90a", request);
      fingerprints.insert(plan.fingerprint);
      const std::string files = absl::StrJoin(plan.bitcode, " ");
      EXPECT_THAT(files, HasSubstr(unsafe ? "unsafe_math_on" : "unsafe_math_off"));
      EXPECT_THAT(files, HasSubstr(finite ? "finite_only_on" : "finite_only_off"));
    }
  }
  EXPECT_EQ(fingerprints.size(), 4U);
}

TEST_F(Codegen, SharingATargetLosesNoKernel) {
  NEED_BACK_END(kHasNvptx);
  if (LinkedLlvm().version.major < 21) GTEST_SKIP() << "this LLVM has no sm_100f";
  const std::vector<Plan> plans = Prober(options_).PlanFewest({"sm_100,sm_103"}).value();
  ASSERT_EQ(plans.size(), 1U);
  const auto targets = [&](int bytes) {
    const Binary binary =
        Compile(plans[0],
                KernelFor("sm", "i8", "%y = load volatile i8, ptr addrspace(3) @s",
                          absl::StrCat("@s = addrspace(3) global [", bytes, " x i8] undef")))
            .value();
    return absl::StrJoin(binary.kernels, " ",
                         [](std::string* out, const Kernel& kernel) { *out += kernel.target; });
  };
  EXPECT_EQ(targets(1024), "sm_100f");
  EXPECT_EQ(targets(102400), "sm_100a sm_103a");
}

}  // namespace
}  // namespace isaprobe::internal
