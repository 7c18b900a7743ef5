// Real toolchains, and small kernels for them.

#ifndef ISAPROBE_UNITTESTS_CODEGEN_FIXTURE_H_
#define ISAPROBE_UNITTESTS_CODEGEN_FIXTURE_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "isaprobe/codegen.h"
#include "lib/core/llvm/subtargets.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/Support/SourceMgr.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {

using codegen::CompileOptions;

inline bool IsAmd(const std::string& gpu) { return gpu[0] == 'g'; }

// A kernel that replaces the value %x at %p with %y, which `body` defines.
inline std::string KernelFor(const std::string& gpu, const std::string& type,
                             const std::string& body, const std::string& rest = "") {
  return absl::Substitute(
      "$3\ndefine $0 void @k(ptr addrspace(1) %p) {\n%x = load $1, ptr addrspace(1) %p\n$2\n"
      "store $1 %y, ptr addrspace(1) %p\nret void\n}\n",
      IsAmd(gpu) ? "amdgpu_kernel" : "ptx_kernel", type, body, rest);
}

inline std::string SineKernel(const std::string& gpu) {
  const char* sine = IsAmd(gpu) ? "@__ocml_sin_f32" : "@__nv_sinf";
  return KernelFor(gpu, "float", absl::StrCat("%y = call float ", sine, "(float %x)"),
                   absl::StrCat("declare float ", sine, "(float)"));
}

// A valid module on which LLVM reports a fatal error.
inline std::string Fatal(const std::string& gpu) {
  if (IsAmd(gpu)) {
    return KernelFor(gpu, "i32",
                     "%y = call i32 @llvm.amdgcn.sudot4(i1 0, i32 %x, i1 0, i32 %x, i32 %x, i1 0)",
                     "declare i32 @llvm.amdgcn.sudot4(i1, i32, i1, i32, i32, i1)");
  }
  return KernelFor(gpu, "i32", "call void @llvm.nvvm.barrier.cluster.wait()\n%y = add i32 %x, 1",
                   "declare void @llvm.nvvm.barrier.cluster.wait()");
}

// Those that this build has a back end for.
inline std::vector<std::string> Buildable(const std::vector<std::string>& gpus) {
  std::vector<std::string> kept;
  for (const std::string& gpu : gpus) {
    if (IsAmd(gpu) ? kHasAmdgpu : kHasNvptx) kept.push_back(gpu);
  }
  return kept;
}

class Codegen : public ::testing::Test {
 protected:
  void SetUp() override {
    NEED_REAL_TOOL(cuda, "cuda-13.1");
    NEED_REAL_TOOL(llvm, "llvm-22");
    // No LLVM reads the bitcode of a later one.
    NEED_REAL_TOOL(libs, LinkedLlvm().version.major >= 19 ? "rocm-6.4.3/lib/amdgcn/bitcode"
                                                          : "rocm-5.2.3/bitcode");
    options_.llvm_release.reset();
    options_.cuda_roots = {cuda};
    options_.rocm_roots = {llvm};
    options_.device_libs = libs;
    options_.driver = {13, 1};
  }

  Plan PlanFor(const std::string& gpu, Request request = {}) {
    request.gpu = gpu;
    return Prober(options_).PlanFor(request).value();
  }

  static std::unique_ptr<llvm::Module> Parse(const std::string& ir, llvm::LLVMContext& context) {
    llvm::SMDiagnostic error;
    std::unique_ptr<llvm::Module> module = llvm::parseAssemblyString(ir, error, context);
    EXPECT_NE(module, nullptr) << error.getMessage().str() << "\n" << ir;
    return module;
  }

  static absl::StatusOr<Binary> Compile(const Plan& plan, const std::string& ir,
                                        const CompileOptions& options = {}) {
    llvm::LLVMContext context;
    return codegen::Compile(plan, *Parse(ir, context), options);
  }

  const Scratch scratch_;
  Options options_ = scratch_.Isolated();
};

class WithGpu : public Codegen, public ::testing::WithParamInterface<std::string> {};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_UNITTESTS_CODEGEN_FIXTURE_H_
