#include "isaprobe/codegen.h"

#include <filesystem>
#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "lib/codegen/diagnostics.h"
#include "lib/core/llvm/subtargets.h"
#include "llvm/Passes/PassBuilder.h"
#include "unittests/codegen/fixture.h"

namespace isaprobe::internal {
namespace {

// It keeps `count` values alive at once.
std::string HungryKernel(const std::string& gpu, int count) {
  std::string body;
  for (int i = 0; i < count; ++i) {
    absl::SubstituteAndAppend(&body,
                              "%a$0 = getelementptr float, ptr addrspace(1) %q, i32 $0\n%v$0 = "
                              "load volatile float, ptr addrspace(1) %a$0\n",
                              i);
  }
  for (int i = 0; i < count; ++i) {
    absl::SubstituteAndAppend(&body, "store volatile float %v$0, ptr addrspace(1) %a$0\n", i);
  }
  const char* thread =
      IsAmd(gpu) ? "@llvm.amdgcn.workitem.id.x()" : "@llvm.nvvm.read.ptx.sreg.tid.x()";
  return KernelFor(gpu, "float",
                   absl::StrCat("%t = call i32 ", thread,
                                "\n%q = getelementptr float, ptr addrspace(1) %p, i32 %t\n", body,
                                "%y = fadd float %x, 1.0"),
                   absl::StrCat("declare i32 ", thread));
}

class EachVendor : public WithGpu {};
INSTANTIATE_TEST_SUITE_P(, EachVendor, ::testing::ValuesIn(Buildable({"sm_90", "gfx90a:xnack-"})));

TEST_P(EachVendor, TheStepsEqualCompileAndExportOnlyTheKernel) {
  const Plan plan = PlanFor(GetParam());
  for (const int level : {0, 3}) {
    CompileOptions options;
    options.optimization_level = level;
    llvm::LLVMContext context;
    const std::unique_ptr<llvm::Module> module = Parse(SineKernel(GetParam()), context);
    const std::unique_ptr<llvm::TargetMachine> machine =
        codegen::MakeTargetMachine(plan, options).value();
    ASSERT_EQ(codegen::PrepareModule(plan, *machine, *module, options), absl::OkStatus());
    ASSERT_EQ(codegen::LinkBitcode(plan, *module, options), absl::OkStatus());
    EXPECT_LT(module->size(), 60U);
    for (const llvm::Function& function : *module) {
      EXPECT_EQ(function.isDeclaration() || function.hasLocalLinkage(), function.getName() != "k");
    }
    ASSERT_EQ(codegen::Optimize(*machine, *module, options), absl::OkStatus());
    const Binary code = codegen::Emit(plan, *machine, *module, options).value();
    const Binary whole = Compile(plan, SineKernel(GetParam()), options).value();
    EXPECT_EQ(LinkAll(plan, {code.bytes}, options).status(), absl::OkStatus());
    EXPECT_TRUE(Assemble(plan, code.bytes, options).value().bytes == whole.bytes);
    EXPECT_EQ(whole.log, "");
    ASSERT_EQ(whole.kernels.size(), 1U);
    EXPECT_EQ(whole.kernels[0].target, plan.amd ? "gfx90a:xnack-" : "sm_90a");
  }
}

TEST_P(EachVendor, OnlyKernelsAreKeptOnRequest) {
  const Plan plan = PlanFor(GetParam());
  const std::string ir = KernelFor(GetParam(), "i32", "%y = call i32 @helper(i32 %x)",
                                   "define i32 @helper(i32 %x) { ret i32 %x }");
  CompileOptions options;
  options.relocatable = true;
  EXPECT_TRUE(absl::StrContains(Compile(plan, ir, options).value().bytes, "helper"));
  options.only_kernels = true;
  const Binary pruned = Compile(plan, ir, options).value();
  EXPECT_FALSE(absl::StrContains(pruned.bytes, "helper"));
  EXPECT_EQ(pruned.kernels.size(), 1U);
}

struct Rename : llvm::PassInfoMixin<Rename> {
  static llvm::PreservedAnalyses run(llvm::Module& module,  // NOLINT(readability-identifier-naming)
                                     llvm::ModuleAnalysisManager& /*analyses*/) {
    module.getFunction("k")->setName("renamed");
    return llvm::PreservedAnalyses::all();
  }
};

TEST_P(EachVendor, ACallersPassesRunAtEveryLevel) {
  CompileOptions options;
  options.add_passes = [](llvm::PassBuilder& builder) {
    builder.registerPipelineStartEPCallback(
        [](llvm::ModulePassManager& passes, llvm::OptimizationLevel) { passes.addPass(Rename()); });
  };
  for (const int level : {0, 3}) {
    options.optimization_level = level;
    EXPECT_EQ(
        Compile(PlanFor(GetParam()), SineKernel(GetParam()), options).value().kernels.at(0).name,
        "renamed");
  }
}

TEST_F(Codegen, AMachineServesModulesOfDifferentLayoutsInTurn) {
  NEED_BACK_END(kHasNvptx);
  if (LinkedLlvm().version.major < 19) GTEST_SKIP() << "LLVM 18 cannot be told of short pointers";
  const Plan plan = PlanFor("sm_90");
  const std::unique_ptr<llvm::TargetMachine> machine = codegen::MakeTargetMachine(plan).value();
  for (const auto& [layout, offset] :
       {std::pair("e-m:o-p3:32:32-i64:64", "+8]"), std::pair("", "+16]")}) {
    llvm::LLVMContext context;
    const std::unique_ptr<llvm::Module> module = Parse(
        KernelFor(
            "sm", "i32",
            "%a = getelementptr [4 x ptr addrspace(3)], ptr addrspace(1) %p, i32 0, i32 2\n"
            "%s = load ptr addrspace(3), ptr addrspace(1) %a\n%y = load i32, ptr addrspace(3) %s",
            absl::StrCat("target datalayout = \"", layout, "\"")),
        context);
    ASSERT_EQ(codegen::PrepareModule(plan, *machine, *module), absl::OkStatus());
    const std::string ptx = codegen::Emit(plan, *machine, *module).value().bytes;
    EXPECT_THAT(ptx, HasSubstr(offset));
    EXPECT_EQ(Assemble(plan, ptx).value().kernels.at(0).name, "k");
  }
}

TEST_F(Codegen, InlineAssemblyMayUseWhatTheAssemblerKnows) {
  NEED_BACK_END(kHasNvptx);
  const Plan plan = PlanFor("sm_90");
  Request request;
  request.route = Route::kJit;
  const std::string ir =
      KernelFor("sm", "i32", R"(%y = call i32 asm "mov.u32 $0, %laneid;", "=r"())");
  EXPECT_THAT(Compile(PlanFor("sm_90", request), ir).value().bytes, HasSubstr(".version 9.1\n"));
  EXPECT_THAT(Compile(PlanFor("sm_90", request), SineKernel("sm")).value().bytes,
              HasSubstr(".version " + plan.nvidia->ptx_isa.ToString()));
}

TEST_F(Codegen, AModuleKeepsItsOwnMathControls) {
  NEED_BACK_END(kHasAmdgpu);
  const auto prepared = [&](const std::string& name, int value) {
    llvm::LLVMContext context;
    const std::unique_ptr<llvm::Module> module =
        Parse(absl::StrCat("@", name, " = addrspace(4) constant i8 ", value), context);
    const Plan plan = PlanFor("gfx90a");
    const absl::Status status =
        codegen::PrepareModule(plan, *codegen::MakeTargetMachine(plan).value(), *module);
    return status.ok() ? TextOf(*module->getNamedGlobal(name)->getInitializer())
                       : RefusalOf(status).code;
  };
  EXPECT_EQ(prepared("__oclc_finite_only_opt", 1), "'i8 1'");
  EXPECT_EQ(prepared("__oclc_wavefrontsize64", 0), "bad-module");
}

TEST_P(EachVendor, ExtraBitcodeMayCallTheDeviceLibraryAndIsNeverStale) {
  const Plan plan = PlanFor(GetParam());
  const std::string sine = plan.amd ? "@__ocml_sin_f32" : "@__nv_sinf";
  const std::string ir = KernelFor(GetParam(), "float", "%y = call float @mine(float %x)",
                                   "declare float @mine(float)");
  CompileOptions options;
  options.bitcode = {
      scratch_.Write("inner.ll",
                     absl::Substitute("\xEF\xBB\xBF"
                                      "declare float $0(float)\r\ndefine float @inner(float %x) "
                                      "{\r\n%y = call float $0(float %x)\r\nret float %y }",
                                      sine)),
      scratch_.Write("outer.ll",
                     "declare float @inner(float)\ndefine float @mine(float %x) {\n%y = call float "
                     "@inner(float %x)\nret float %y }")};
  const std::size_t with_sine = Compile(plan, ir, options).value().bytes.size();
  scratch_.Write("inner.ll", "define float @inner(float %x) { ret float %x }");
  EXPECT_LT(Compile(plan, ir, options).value().bytes.size(), with_sine);
  // Package managers give every file one time, so neither that nor the size tells of a change.
  const auto build_with_factor = [&](const char* factor) {
    const std::string path = scratch_.Write(
        "inner.ll", absl::StrCat("define float @inner(float %x) { %y = fmul float %x, ", factor,
                                 " ret float %y }"));
    std::filesystem::last_write_time(path, std::filesystem::file_time_type());
    return Compile(plan, ir, options).value().bytes;
  };
  EXPECT_NE(build_with_factor("3.0"), build_with_factor("5.0"));
  scratch_.Write("inner.ll", "nonsense");
  EXPECT_THAT(Compile(plan, ir, options).status().message(), HasSubstr("inner.ll: "));
  options.bitcode = {scratch_.Path("absent.bc")};
  EXPECT_EQ(RefusalOf(Compile(plan, ir, options).status()).code, "cannot-read");
}

TEST_P(EachVendor, ThreadsWithTheirOwnContextsGiveTheSameBytes) {
  const Plan plan = PlanFor(GetParam());
  std::vector<std::string> results(6);
  std::vector<std::thread> threads;
  for (std::string& result : results) {
    threads.emplace_back([&] { result = Compile(plan, SineKernel(GetParam())).value().bytes; });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_THAT(results, ::testing::Each(Compile(plan, SineKernel(GetParam())).value().bytes));
}

TEST_P(EachVendor, TwoRelocatableModulesLinkIntoOne) {
  const Plan plan = PlanFor(GetParam());
  CompileOptions options;
  options.relocatable = true;
  const Binary caller =
      Compile(plan, KernelFor(GetParam(), "i32", "%y = call i32 @f(i32 %x)", "declare i32 @f(i32)"),
              options)
          .value();
  const Binary callee = Compile(plan, "define i32 @f(i32 %x) { ret i32 %x }", options).value();
  EXPECT_EQ(LinkAll(plan, {caller.bytes, callee.bytes}).value().kernels.size(), 1U);
  EXPECT_EQ(RefusalOf(LinkAll(plan, {caller.bytes}).status()).code, "build-failed");
  EXPECT_EQ(RefusalOf(LinkAll(plan, {caller.bytes, callee.bytes.substr(0, 200)}).status()).code,
            "build-failed");
}

TEST_P(EachVendor, AKernelsOwnLowerRegisterLimitStands) {
  const Plan plan = PlanFor(GetParam());
  const auto registers = [&](int own, int ours) {
    std::string ir = HungryKernel(GetParam(), 80);
    if (plan.amd) {
      ir = absl::StrReplaceAll(
          ir, {{"%p) {", absl::StrCat("%p) \"amdgpu-num-vgpr\"=\"", own / 2, "\" {")}});
    } else {
      absl::StrAppend(&ir, "!nvvm.annotations = !{!0}\n!0 = !{ptr @k, !\"maxnreg\", i32 ", own,
                      "}");
    }
    CompileOptions options;
    options.max_registers = ours;
    return Compile(plan, ir, options).value().kernels.at(0).registers;
  };
  EXPECT_LE(registers(40, 72), 40);
  EXPECT_LE(registers(72, 40), 40);
}

TEST_F(Codegen, AmdLibrariesFollowThePlan) {
  NEED_BACK_END(kHasAmdgpu);
  if (LinkedLlvm().version.major < 19) GTEST_SKIP() << "ROCm 5.2's bitcode has no such functions";
  Request request;
  request.wavefront_size = 64;
  const Plan wide = PlanFor("gfx1030", request);
  const auto calling = [](const std::string& name) {
    return KernelFor("gfx", "i32", "%y = call i32 @" + name + "(i32 %x)",
                     "declare i32 @" + name + "(i32)");
  };
  CompileOptions options;
  options.sass = true;
  EXPECT_THAT(Compile(wide, calling("__ockl_wfred_add_i32"), options).value().sass,
              ::testing::ContainsRegex("v_readlane_b32 s[0-9]+, v[0-9]+, 32"));

  options.bitcode = {scratch_.Write("mine.ll", R"(
      define internal i32 @inner(i32 %x) noinline "target-features"="+gfx11-insts" {
        %y = mul i32 %x, 12345
        ret i32 %y
      }
      define i32 @mine(i32 %x) "target-cpu"="gfx1100" "target-features"="+gfx11-insts" {
        %y = call i32 @inner(i32 %x)
        ret i32 %y
      })")};
  Plan plan = PlanFor("gfx90a");
  EXPECT_THAT(Compile(plan, calling("mine"), options).value().sass, HasSubstr("0x3039"));
  plan.bitcode.push_back(options.bitcode[0]);
  EXPECT_THAT(Compile(plan, calling("mine")).status().message(), HasSubstr("needs gfx11-insts"));

  const std::string narrow =
      R"(define amdgpu_kernel void @k() "target-features"="+wavefrontsize32" { ret void })";
  EXPECT_THAT(Compile(wide, narrow).status().message(), HasSubstr("wavefront size of 32"));
  EXPECT_EQ(Compile(PlanFor("gfx1030"), narrow).status(), absl::OkStatus());
  llvm::LLVMContext context;
  EXPECT_THAT(codegen::Compile(std::vector<Plan>{PlanFor("gfx942"), PlanFor("gfx942:xnack+")},
                               *Parse(SineKernel("gfx"), context))
                  .status()
                  .message(),
              HasSubstr("one bundle cannot hold both"));
}

struct Way {
  std::string gpu;
  Route route;

  friend void PrintTo(const Way& way, std::ostream* out) { *out << way.gpu; }
};

class EachRoute : public Codegen, public ::testing::WithParamInterface<Way> {};
INSTANTIATE_TEST_SUITE_P(
    , EachRoute,
    ::testing::Values(Way{"sm_90", Route::kCubin}, Way{"sm_90", Route::kNvJitLink},
                      Way{"sm_90", Route::kNvPtxCompiler}, Way{"sm_90", Route::kJit},
                      Way{"gfx90a", Route::kAuto}, Way{"gfx1030", Route::kAuto}),
    [](const auto& info) { return info.param.gpu + "_" + NameOf(info.param.route); });

TEST_P(EachRoute, TakesTheSameOptions) {
  NEED_REAL_TOOL(disassembler, "nvdisasm/bin");
  const auto& [gpu, route] = GetParam();
  NEED_BACK_END(IsAmd(gpu) ? kHasAmdgpu : kHasNvptx);
  if (route == Route::kNvPtxCompiler) options_.nvptxcompiler = LinkedAssembler{{13, 1}, {}, {}};
  Request request;
  request.route = route;
  const Plan plan = PlanFor(gpu, request);
  request.flush_denormals = true;
  const Plan flushing = PlanFor(gpu, request);
  options_.nvptxcompiler.reset();
  CompileOptions plain;
  plain.tool_folders = {disassembler};
  const auto build = [&, jit = route == Route::kJit, gpu = gpu](
                         const Plan& with, const std::string& ir, auto change) {
    CompileOptions options = plain;
    change(options);
    const Binary binary = Compile(with, ir, options).value();
    CompileOptions bare = plain;
    bare.sass = options.sass;
    // As the driver would, with none of the options.
    return jit ? Assemble(PlanFor(gpu), binary.bytes, bare).value() : binary;
  };
  if (route == Route::kNvPtxCompiler &&
      RefusalOf(Assemble(plan, "").status()).code == "wrong-plan") {
    GTEST_SKIP() << "MISSING REAL TOOL nvPTXCompiler, which only the CMake build links";
  }
  const auto as_is = [](CompileOptions& /*options*/) {};
  const auto with_sass = [](CompileOptions& options) { options.sass = true; };

  const auto fuses = [&, gpu = gpu](const char* flags, std::optional<bool> fma) {
    const std::string ir = KernelFor(
        gpu, "double",
        absl::Substitute("%m = fmul $0 double %x, %x\n%y = fadd $0 double %m, 3.0", flags));
    return absl::StrContains(build(plan, ir,
                                   [&](CompileOptions& o) {
                                     o.fma = fma;
                                     o.sass = true;
                                   })
                                 .sass,
                             plan.amd ? "v_fma" : "DFMA");
  };
  EXPECT_TRUE(fuses("contract", std::nullopt) && fuses("", true));
  EXPECT_FALSE(fuses("", std::nullopt) || fuses("contract", false));

  const Kernel free = build(plan, HungryKernel(gpu, 80), as_is).kernels.at(0);
  EXPECT_GT(free.registers, 80);
  EXPECT_EQ(free.spill_bytes, 0);
  const Kernel limited = build(plan, HungryKernel(gpu, 80), [](CompileOptions& o) {
                           o.max_registers = 48;
                         }).kernels.at(0);
  EXPECT_LE(limited.registers, 48);
  EXPECT_GE(limited.registers, 40);
  EXPECT_GT(limited.spill_bytes, 100);
  EXPECT_GT(limited.stack_bytes, 100);

  const std::string sine = SineKernel(gpu);
  EXPECT_FALSE(build(plan, sine, [](CompileOptions& o) { o.optimization_level = 0; }).bytes ==
               build(plan, sine, as_is).bytes);

  const std::string square = KernelFor(gpu, "float", "%y = fmul float %x, %x");
  if (plan.amd) {
    EXPECT_FALSE(build(flushing, square, as_is).bytes == build(plan, square, as_is).bytes);
  } else {
    EXPECT_THAT(build(flushing, square, with_sass).sass, HasSubstr("FMUL.FTZ"));
    EXPECT_THAT(build(plan, square, with_sass).sass, Not(HasSubstr("FMUL.FTZ")));
  }

  const std::string lines =
      absl::StrReplaceAll(KernelFor(gpu, "float", "%y = fmul float %x, %x, !dbg !4", R"(
      !llvm.module.flags = !{!0}
      !llvm.dbg.cu = !{!2}
      !0 = !{i32 2, !"Debug Info Version", i32 3}
      !1 = !DIFile(filename: "model.py", directory: "/")
      !2 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
      !3 = distinct !DISubprogram(name: "k", file: !1, unit: !2, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition)
      !4 = !DILocation(line: 7, scope: !3))"),
                          {{"%p) {", "%p) !dbg !3 {"}});
  EXPECT_FALSE(absl::StrContains(build(plan, lines, as_is).bytes, "model.py"));
  CompileOptions with_lines;
  with_lines.line_info = true;
  EXPECT_TRUE(absl::StrContains(Compile(plan, lines, with_lines).value().bytes, "model.py"));

  if (plan.amd || route == Route::kJit) return;
  // PTX that leaves the rounding open, as other compilers write it.
  constexpr char kOpen[] =
      ".version 8.0\n.target sm_90\n.address_size 64\n.entry k(.param .u64 p) { .reg .u64 a; .reg "
      ".f64 x; ld.param.u64 a, [p]; "
      "ld.global.f64 x, [a]; mul.f64 x, x, x; add.f64 x, x, 3.0; st.global.f64 [a], x; }";
  plain.sass = true;
  EXPECT_THAT(Assemble(plan, kOpen, plain).value().sass, HasSubstr("DFMA"));
  plain.extra_args = {"--fmad=false"};
  EXPECT_THAT(Assemble(plan, kOpen, plain).value().sass, Not(HasSubstr("DFMA")));
  const std::string big = KernelFor(gpu, "i8", "%y = load volatile i8, ptr addrspace(3) @s",
                                    "@s = addrspace(3) global [400000 x i8] undef");
  EXPECT_EQ(RefusalOf(Compile(plan, big).status()).code, "too-much-shared-memory");
  // What nvJitLink returns depends on its earlier calls.
  EXPECT_FALSE(Assemble(plan, ".version 99.9\n").ok());
  EXPECT_TRUE(Assemble(plan, kOpen).ok());
  EXPECT_EQ(RefusalOf(Compile(plan, big).status()).code, "too-much-shared-memory");
}

TEST_F(Codegen, SeveralPlansGiveOneFile) {
  NEED_BACK_END(kHasNvptx);
  Request request;
  request.portable = true;
  const std::vector<Plan> plans = Prober(options_).PlanFewest({"90,80", "sm_86"}, request).value();
  llvm::LLVMContext context;
  const Binary fatbin = codegen::Compile(plans, *Parse(SineKernel("sm"), context)).value();
  EXPECT_THAT(fatbin.bytes, StartsWith("\x50\xED\x55\xBA"));
  EXPECT_TRUE(absl::StrContains(fatbin.bytes, ".target sm_90\n"));
  ASSERT_EQ(fatbin.kernels.size(), 2U);
  EXPECT_EQ(fatbin.kernels[0].target + fatbin.kernels[1].target, "sm_80sm_90");
}

}  // namespace

}  // namespace isaprobe::internal
