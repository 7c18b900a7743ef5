// Times plans beside a hand-written probe. bench/measure.py prepares the folder
// $ISAPROBE_BENCH_DIR, runs this, and prints the ratios.

#include <sys/mman.h>

#include <chrono>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "benchmark/benchmark.h"
#include "isaprobe/launch.h"
#include "isaprobe/prober.h"
#include "isaprobe/subprocess.h"
#include "lib/core/llvm/subtargets.h"
#include "lib/core/model/inventory.h"
#include "lib/core/nvidia/probe/tool_output.h"

namespace isaprobe {
namespace {

std::string Fixture(absl::string_view name) {
  return absl::StrCat(absl::NullSafeStringView(std::getenv("ISAPROBE_BENCH_DIR")), "/", name);
}

// The process's real environment, with nothing installed but what is added.
Options Bare() {
  Options options;
  options.sysroot = Fixture("empty");
  return options;
}

// What compilers do today: one ptxas call and a scan of LLVM's features.
bool HandWrittenProbe() {
  const ToolResult result =
      RunTool({{Fixture("recorded-0/bin/ptxas"), "--input-as-string", internal::kTooNewPtx}, ""});
  internal::LlvmFacts llvm;
  internal::AddLinkedNvptx(llvm);
  return result.err.find("current version is") != std::string::npos && !llvm.ptx.empty();
}

bool FirstPlan(const char* kind, int installs) {
  Options options = Bare();
  for (int i = 0; i < installs; ++i) {
    options.cuda_roots.push_back(Fixture(absl::StrCat(kind, "-", i)));
  }
  const Prober prober(std::move(options));
  const absl::StatusOr<Plan>& plan = prober.PlanFor("sm_90");
  return plan.ok() && !plan->bitcode.empty();
}

bool PlanFromSnapshot() {
  Options options;
  options.snapshot = Fixture("snapshot.json");
  return Prober(std::move(options)).PlanFor("sm_90").ok();
}

// Each iteration runs in a new process that has yet to plan, and times itself.
// This file is executed again for that, since a fork's page faults would count.
constexpr struct {
  const char* name;
  bool (*run)();
} kFirstPlans[] = {
    {"baseline", HandWrittenProbe},
    {"recorded", [] { return FirstPlan("recorded", 1); }},
    {"recorded_8", [] { return FirstPlan("recorded", 8); }},
    {"recorded_80", [] { return FirstPlan("recorded", 80); }},
    {"unseen", [] { return FirstPlan("unseen", 1); }},
    {"unseen_8", [] { return FirstPlan("unseen", 8); }},
    {"unseen_clean", [] { return FirstPlan("unseen-clean", 1); }},
    {"unseen_clean_8", [] { return FirstPlan("unseen-clean", 8); }},
    {"snapshot", PlanFromSnapshot},
};

int TimeOnce(absl::string_view name) {
  for (const auto& plan : kFirstPlans) {
    if (name != plan.name) continue;
    const auto start = std::chrono::steady_clock::now();
    const bool ok = plan.run();
    std::printf("%.9f",
                std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    return ok ? 0 : 1;
  }
  return 1;
}

void InNewProcess(benchmark::State& state, const char* name) {
  while (state.KeepRunning()) {
    const ToolResult result = RunTool({{"/proc/self/exe", "--once", name}, ""});
    if (!result.status.ok()) state.SkipWithError("no plan");
    state.SetIterationTime(std::strtod(result.out.c_str(), nullptr));
  }
}

// With an unseen build, so that tools are spawned.
void HostWithResidentGigabytes(benchmark::State& state) {
  const std::size_t size = (static_cast<std::size_t>(state.range(0)) << 30) + 4096;
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (memory == MAP_FAILED) state.SkipWithError("not enough memory");
  while (state.KeepRunning()) {
    if (!FirstPlan("unseen", 1)) state.SkipWithError("no plan");
  }
  munmap(memory, size);
}
BENCHMARK(HostWithResidentGigabytes)->Arg(0)->Arg(8)->Iterations(40)->UseRealTime();

void DistinctRequests(benchmark::State& state) {
  Options options = Bare();
  options.cuda_release = {13, 5};
  while (state.KeepRunning()) {
    const Prober prober(options);
    Request request;
    request.gpu = "sm_90";
    for (int i = 0; i < state.range(0); ++i) {
      request.min_ptx_isa = Version{1, 0, i};
      if (!prober.PlanFor(request).ok()) state.SkipWithError("no plan");
    }
  }
}
BENCHMARK(DistinctRequests)->Arg(1000)->Arg(10000)->Iterations(1);

void LongPath(benchmark::State& state) {
  Options options = Bare();
  options.cuda_release = {13, 5};
  std::string& path = options.environment.emplace()["PATH"];
  for (int i = 0; i < state.range(0); ++i) absl::StrAppend(&path, ":", Fixture("empty/"), i);
  while (state.KeepRunning()) {
    if (!Prober(options).PlanFor("sm_90").ok()) state.SkipWithError("no plan");
  }
}
BENCHMARK(LongPath)->Arg(1000)->Arg(10000)->Iterations(2);

void Fit(benchmark::State& state) {
  Options options = Bare();
  options.cuda_release = {13, 5};
  const Plan plan = *Prober(options).PlanFor("sm_90");
  Kernel kernel;
  kernel.registers = 96;
  const Launch launch = {256, static_cast<int>(state.range(0))};
  while (state.KeepRunning()) benchmark::DoNotOptimize(FitLaunch(plan, kernel, launch));
}
BENCHMARK(Fit)->Arg(100000)->Arg(300000);

void RepeatedPlan(benchmark::State& state) {
  static const auto* prober = [] {
    Options options = Bare();
    options.cuda_roots = {Fixture("recorded-0")};
    return new Prober(options);
  }();
  if (!prober->PlanFor("sm_90").ok()) state.SkipWithError("no plan");
  while (state.KeepRunning()) benchmark::DoNotOptimize(&prober->PlanFor("sm_90"));
}
BENCHMARK(RepeatedPlan)->Threads(1)->Threads(2);

}  // namespace
}  // namespace isaprobe

int main(int argc, char** argv) {
  if (argc == 3 && std::strcmp(argv[1], "--once") == 0) return isaprobe::TimeOnce(argv[2]);
  for (const auto& plan : isaprobe::kFirstPlans) {
    benchmark::RegisterBenchmark(plan.name, isaprobe::InNewProcess, plan.name)
        ->UseManualTime()
        ->Iterations(20);
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}
