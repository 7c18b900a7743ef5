#include "isaprobe/build.h"

#include "isaprobe/subprocess.h"
#include "lib/core/model/code_object.h"
#include "lib/core/model/recorded.h"
#include "lib/core/support/elf.h"
#include "lib/core/system/files.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

constexpr char kEmptyKernel[] =
    ".version 8.0\n.target sm_90a\n.address_size 64\n.visible .entry k() { ret; }";

TEST(Assemble, ReturnsTheCubinTheLogAndSass) {
  NEED_REAL_TOOL(cuda, "cuda-13.1");
  NEED_REAL_TOOL(nvdisasm, "nvdisasm/bin/nvdisasm");
  const Scratch scratch;
  Options options = scratch.Isolated();
  options.cuda_roots = {cuda};
  const Prober prober(options);
  BuildOptions build;
  build.verbose = build.sass = true;
  build.nvdisasm = nvdisasm;
  for (const Route route : {Route::kCubin, Route::kNvJitLink}) {
    Request request = RequestFor("sm_90");
    request.route = route;
    const absl::StatusOr<Plan>& plan = prober.PlanFor(request);
    ASSERT_TRUE(plan.ok()) << plan.status();
    const absl::StatusOr<Binary> cubin = Assemble(*plan, kEmptyKernel, build);
    ASSERT_TRUE(cubin.ok()) << cubin.status();
    EXPECT_THAT(cubin->bytes, StartsWith("\177ELF"));
    EXPECT_THAT(cubin->log, HasSubstr("registers"));
    EXPECT_THAT(cubin->sass, HasSubstr("EXIT"));
    const Note error = RefusalOf(Assemble(*plan, ".version 99.9").status());
    EXPECT_EQ(error.code, "build-failed");
    EXPECT_THAT(error.message, HasSubstr("Unsupported .version"));
  }
}

TEST(Assemble, RefusesAToolThatHasChanged) {
  NEED_REAL_TOOL(first, "cuda-12.6/bin/ptxas");
  NEED_REAL_TOOL(second, "cuda-12.8/bin/ptxas");
  const Scratch scratch;
  scratch.Script("cuda/bin/ptxas", "exec " + first + " \"$@\"");
  Options options = scratch.Isolated();
  options.snapshot = scratch.Write("snapshot", *Prober(scratch.Isolated({"cuda"})).Snapshot());
  const Plan plan = *Prober(options).PlanFor("sm_90");
  EXPECT_TRUE(Assemble(plan, kEmptyKernel).ok());
  scratch.Script("cuda/bin/ptxas", "exec " + second + " \"$@\"");
  EXPECT_THAT(RefusalOf(Assemble(plan, kEmptyKernel).status()).message, HasSubstr("it is 12.8.93"));
  scratch.Script("cuda/bin/ptxas", "touch " + scratch.Path("ran"));
  EXPECT_EQ(RefusalOf(Assemble(plan, kEmptyKernel).status()).code, "tool-changed");
  EXPECT_FALSE(Stat(scratch.Path("ran")).Exists());
}

TEST(Link, RefusesAnObjectThatIsNotThePlans) {
  NEED_REAL_TOOL(llvm, "llvm-22");
  const Scratch scratch;
  Options options = scratch.Isolated();
  options.rocm_roots = {llvm};
  options.llvm_release = 22;
  options.rocm_version = {6, 2};
  Request request = RequestFor("gfx942:xnack-");
  request.use_bitcode = false;
  const Plan plan = Prober(options).PlanFor(request).value();
  const auto object = [&](const char* cpu, const char* features, const char* version) {
    return RunTool({{llvm + "/bin/llc", "-mtriple=amdgcn-amd-amdhsa", "-filetype=obj", "-mcpu", cpu,
                     "-mattr", features, "--amdhsa-code-object-version", version},
                    "define amdgpu_kernel void @k() { ret void }"})
        .out;
  };
  const auto fault = [&](const std::string& bytes) {
    return RefusalOf(Link(plan, bytes).status()).message;
  };
  EXPECT_EQ(fault(object("gfx942", "-xnack", "5")), "");
  EXPECT_EQ(fault(object("gfx942", "", "5")), "");
  EXPECT_EQ(fault(object("gfx90a", "", "5")),
            "the object is for gfx90a, but the plan is for gfx942:xnack-");
  EXPECT_THAT(fault(object("gfx942", "+xnack", "5")), HasSubstr("for gfx942:xnack+, but"));
  EXPECT_THAT(fault(object("gfx942", "", "6")), HasSubstr("version 6, but the plan is for 5"));
  EXPECT_THAT(fault(object("gfx942", "", "5").substr(0, 900)), HasSubstr("not a whole ELF file"));
  EXPECT_THAT(fault(*ReadFile("/bin/true")), HasSubstr("not for an AMD GPU"));

  const LlvmFacts recorded = *RecordedLlvm(22);
  for (const std::string& processor : recorded.gfx) {
    EXPECT_EQ(
        CodeObjectOf(ReadWholeElf(object(processor.c_str(), "", "6")).value())->target.processor,
        processor);
  }
}

TEST(Assemble, SaysWhenAPlanHasNoToolToRun) {
  const Scratch scratch;
  Options options = scratch.Isolated();
  options.cuda_release = options.driver = Version{12, 8};
  const Prober prober(options);
  EXPECT_EQ(RefusalOf(Assemble(*prober.PlanFor("sm_90"), kEmptyKernel).status()).code,
            "not-installed");
  EXPECT_EQ(RefusalOf(Link(*prober.PlanFor("sm_90"), "").status()).code, "wrong-plan");
  Request request = RequestFor("gfx90a");
  request.use_bitcode = false;
  EXPECT_EQ(RefusalOf(Link(*prober.PlanFor(request), "").status()).code, "no-linker");
}

}  // namespace
}  // namespace isaprobe::internal
