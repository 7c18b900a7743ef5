// Runs LLVM's optimiser.

#include <memory>
#include <optional>
#include <type_traits>

#include "lib/codegen/annotations.h"
#include "lib/codegen/diagnostics.h"
#include "lib/codegen/fatal_errors.h"
#include "lib/codegen/layout.h"
#include "lib/codegen/steps.h"
#include "lib/core/model/codes.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/vendors/build.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/StandardInstrumentations.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/IPO/Internalize.h"

namespace isaprobe::internal {
namespace {

// Late in LLVM 24 a PassBuilder came to need the context.
template <typename Builder = llvm::PassBuilder>
Builder MakePassBuilder(llvm::LLVMContext& context, llvm::TargetMachine& machine,
                        const llvm::PipelineTuningOptions& tuning,
                        llvm::PassInstrumentationCallbacks& callbacks) {
  if constexpr (std::is_constructible_v<Builder, llvm::LLVMContext&, llvm::TargetMachine*,
                                        llvm::PipelineTuningOptions>) {
    return Builder(context, &machine, tuning, std::nullopt, &callbacks);
  } else {
    return Builder(&machine, tuning, std::nullopt, &callbacks);
  }
}

// As clang's driver sets them.
llvm::PipelineTuningOptions TuningFor(const BuildOptions& options) {
  llvm::PipelineTuningOptions tuning;
  tuning.LoopUnrolling = tuning.LoopInterleaving = options.optimization_level > 1;
  tuning.LoopVectorization = tuning.SLPVectorization = options.optimization_level > 1;
  if (options.inline_threshold) tuning.InlinerThreshold = *options.inline_threshold;
  return tuning;
}

struct Pipeline {
  Pipeline(llvm::LLVMContext& context, llvm::TargetMachine& machine, const BuildOptions& options)
      : builder(MakePassBuilder(context, machine, TuningFor(options), callbacks)) {
    skip_optnone.registerCallbacks(callbacks);
  }

  llvm::OptNoneInstrumentation skip_optnone{/*DebugLogging=*/false};
  llvm::PassInstrumentationCallbacks callbacks;
  llvm::PassBuilder builder;
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;
  llvm::ModulePassManager passes;
};

// From here on, the step is left only from inside a pass that LLVM has a name for. Everything else
// may be the host's code.
void AddHostsCode(const codegen::CompileOptions& options, Pipeline& pipeline) {
  llvm::PassInstrumentationCallbacks& callbacks = pipeline.callbacks;
  NowRunning(Running::kHost);
  if (options.instrument) options.instrument(callbacks);
  if (options.add_passes) options.add_passes(pipeline.builder);
  // These surround the pass alone: the first runs after the host's callbacks, the rest before them.
  callbacks.registerBeforeNonSkippedPassCallback([&callbacks](llvm::StringRef pass,
                                                              const auto& /*code*/) {
    NowRunning(callbacks.getPassNameForClassName(pass).empty() ? Running::kHost : Running::kLlvm);
  });
  const auto after_pass = [](const auto&... /*details*/) { NowRunning(Running::kHost); };
  callbacks.registerAfterPassCallback(after_pass, /*ToFront=*/true);
  callbacks.registerAfterPassInvalidatedCallback(after_pass, /*ToFront=*/true);
}

void BuildPasses(const codegen::CompileOptions& options, Pipeline& pipeline) {
  llvm::PassBuilder& builder = pipeline.builder;
  if (options.add_passes || options.instrument) AddHostsCode(options, pipeline);
  builder.registerLoopAnalyses(pipeline.loops);
  builder.registerFunctionAnalyses(pipeline.functions);
  builder.registerCGSCCAnalyses(pipeline.call_graph);
  builder.registerModuleAnalyses(pipeline.modules);
  builder.crossRegisterProxies(pipeline.loops, pipeline.functions, pipeline.call_graph,
                               pipeline.modules);
  using Level = llvm::OptimizationLevel;
  const Level levels[] = {Level::O0, Level::O1, Level::O2, Level::O3};
  if (options.optimization_level > 0) {
    pipeline.passes = builder.buildPerModuleDefaultPipeline(levels[options.optimization_level]);
  } else {
    pipeline.passes = builder.buildO0DefaultPipeline(Level::O0);
    pipeline.passes.addPass(llvm::GlobalDCEPass());
  }
}

// Variables stay, since a host may look them up by name.
void KeepOnlyKernels(llvm::Module& module) {
  // Before LLVM 20, an NVIDIA kernel is usually marked by an annotation.
  const llvm::DenseSet<const llvm::GlobalValue*> annotated = AnnotatedKernels(module);
  llvm::internalizeModule(module, [&](const llvm::GlobalValue& value) {
    const auto* function = llvm::dyn_cast<llvm::Function>(&value);
    return function == nullptr || annotated.contains(function) ||
           function->getCallingConv() == llvm::CallingConv::PTX_Kernel ||
           function->getCallingConv() == llvm::CallingConv::AMDGPU_KERNEL;
  });
}

}  // namespace

absl::Status RunPipeline(llvm::TargetMachine& machine, llvm::Module& module,
                         const codegen::CompileOptions& options) {
  ISAPROBE_RETURN_IF_ERROR(CheckBuildOptions(options));
  const LentLayout layout(machine, module);
  std::unique_ptr<Pipeline> pipeline;
  const auto step = [&] {
    if (options.only_kernels) KeepOnlyKernels(module);
    pipeline = std::make_unique<Pipeline>(module.getContext(), machine, options);
    BuildPasses(options, *pipeline);
    pipeline->passes.run(module, pipeline->modules);
    pipeline.reset();
    return absl::OkStatus();
  };
  return RunOnModule(module, Code::kUnsupportedOperation, step, [&] { pipeline.reset(); });
}

}  // namespace isaprobe::internal
