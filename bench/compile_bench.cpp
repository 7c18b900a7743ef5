// Prints the median seconds of a warm Compile() and of its parts, and the resident megabytes
// after 100 and 1,000 more, each followed by one on which LLVM aborts.
// bench/measure.py runs it: compile_bench FILE.ll GPU

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "isaprobe/codegen.h"
#include "isaprobe/isaprobe.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/SourceMgr.h"

namespace isaprobe {
namespace {

class Timings {
 public:
  template <typename Action>
  auto Time(const char* name, Action action) {
    const auto start = std::chrono::steady_clock::now();
    auto result = action();
    seconds_[name].push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    if (!result.ok()) std::abort();
    return result;
  }

  void Print() {
    for (auto& [name, all] : seconds_) {
      std::sort(all.begin(), all.end());
      std::printf("%s %.9f\n", name.c_str(), all[all.size() / 2]);
    }
  }

 private:
  std::map<std::string, std::vector<double>> seconds_;
};

struct Source {
  explicit Source(const char* file) : module(llvm::parseIRFile(file, error, context)) {}
  llvm::LLVMContext context;
  llvm::SMDiagnostic error;
  std::unique_ptr<llvm::Module> module;
};

// "passes" and "emit" are LLVM's, though the second includes our checks. "tool" is the bare
// assembler or linker. The rest of "compile" is ours.
void TimeSteps(const Plan& plan, const char* file, Timings& timings) {
  const Source whole(file);
  timings.Time("compile", [&] { return codegen::Compile(plan, *whole.module); }).IgnoreError();
  const Source source(file);
  llvm::Module& module = *source.module;
  const auto machine = timings.Time("machine", [&] { return codegen::MakeTargetMachine(plan); });
  timings.Time("prepare", [&] { return codegen::PrepareModule(plan, **machine, module); })
      .IgnoreError();
  timings.Time("link", [&] { return codegen::LinkBitcode(plan, module); }).IgnoreError();
  timings.Time("passes", [&] { return codegen::Optimize(**machine, module); }).IgnoreError();
  const auto code = timings.Time("emit", [&] { return codegen::Emit(plan, **machine, module); });
  timings.Time("build", [&] { return Assemble(plan, code->bytes); }).IgnoreError();
  ToolCall call{{}, code->bytes};
  if (plan.amd) {
    call.argv = {plan.linker->path, "-shared", "/dev/stdin", "-o", "-"};
  } else {
    call.argv = {plan.nvidia->assembler->path,
                 "-arch",
                 plan.nvidia->arch,
                 "/dev/stdin",
                 "-o",
                 "/dev/stdout"};
  }
  timings.Time("tool", [&] { return RunTool(call).status; }).IgnoreError();
}

bool IsRefused(const Plan& plan) {
  const std::string callee = plan.amd ? "i32 @llvm.amdgcn.sudot4" : "float @llvm.powi.f32.i32";
  const std::string ir =
      plan.amd
          ? "declare " + callee +
                "(i1, i32, i1, i32, i32, i1)\ndefine i32 @f(i32 %x) {\n%y = call " + callee +
                "(i1 0, i32 %x, i1 0, i32 %x, i32 %x, i1 0)\nret i32 %y }"
          : "declare " + callee + "(float, i32)\ndefine float @f(float %x, i32 %n) {\n%y = call " +
                callee + "(float %x, i32 %n)\nret float %y }";
  llvm::LLVMContext context;
  llvm::SMDiagnostic error;
  return !codegen::Compile(plan, *llvm::parseIR({ir, ""}, error, context)).ok();
}

double ResidentMegabytes() {
  double size = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * getpagesize() / 1e6;
}

}  // namespace
}  // namespace isaprobe

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const isaprobe::Plan plan = isaprobe::Prober().PlanFor(argv[2]).value();
  isaprobe::Timings timings;
  for (int i = 0; i < 60; ++i) isaprobe::TimeSteps(plan, argv[1], timings);
  timings.Print();
  for (int i = 1; i <= 1000; ++i) {
    if (!isaprobe::codegen::Compile(plan, *isaprobe::Source(argv[1]).module).ok()) return 1;
    if (!isaprobe::IsRefused(plan)) return 1;
    if (i == 100 || i == 1000) std::printf("resident_%d %.1f\n", i, isaprobe::ResidentMegabytes());
  }
}
