// Runs LLVM's optimiser and its back end.

#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/codegen/blame.h"
#include "lib/codegen/checks.h"
#include "lib/codegen/diagnostics.h"
#include "lib/codegen/layout.h"
#include "lib/codegen/numerics.h"
#include "lib/codegen/steps.h"
#include "lib/model/codes.h"
#include "lib/model/finding.h"
#include "lib/nvidia/providers/headers.h"
#include "lib/support/status_macros.h"
#include "lib/vendors/build.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/IPO/Internalize.h"

namespace isaprobe::internal {
namespace {

// Late in LLVM 24 a PassBuilder came to need the context.
template <typename Builder = llvm::PassBuilder>
Builder MakePassBuilder(llvm::LLVMContext& context, llvm::TargetMachine& machine,
                        const llvm::PipelineTuningOptions& tuning) {
  if constexpr (std::is_constructible_v<Builder, llvm::LLVMContext&, llvm::TargetMachine*,
                                        llvm::PipelineTuningOptions>) {
    return Builder(context, &machine, tuning);
  } else {
    return Builder(&machine, tuning);
  }
}

// As clang's driver sets them.
llvm::PipelineTuningOptions TuningFor(int level) {
  llvm::PipelineTuningOptions tuning;
  tuning.LoopUnrolling = tuning.LoopInterleaving = level > 1;
  tuning.LoopVectorization = tuning.SLPVectorization = level > 1;
  return tuning;
}

struct Pipeline {
  Pipeline(llvm::LLVMContext& context, llvm::TargetMachine& machine, int level)
      : builder(MakePassBuilder(context, machine, TuningFor(level))) {}

  llvm::PassBuilder builder;
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;
  llvm::ModulePassManager passes;
};

void BuildPasses(const codegen::CompileOptions& options, Pipeline& pipeline) {
  llvm::PassBuilder& builder = pipeline.builder;
  if (options.add_passes) options.add_passes(builder);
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
  llvm::DenseSet<const llvm::Value*> annotated;
  if (const llvm::NamedMDNode* annotations = module.getNamedMetadata("nvvm.annotations")) {
    for (const llvm::MDNode* node : annotations->operands()) {
      for (unsigned i = 1; i < node->getNumOperands(); i += 2) {
        if (node->getOperand(i).equalsStr("kernel")) {
          annotated.insert(llvm::mdconst::dyn_extract_or_null<llvm::Function>(node->getOperand(0)));
        }
      }
    }
  }
  llvm::internalizeModule(module, [&](const llvm::GlobalValue& value) {
    const auto* function = llvm::dyn_cast<llvm::Function>(&value);
    return function == nullptr || annotated.contains(function) ||
           function->getCallingConv() == llvm::CallingConv::PTX_Kernel ||
           function->getCallingConv() == llvm::CallingConv::AMDGPU_KERNEL;
  });
}

absl::Status RunBackEndOnce(llvm::TargetMachine& machine, llvm::Module& module,
                            llvm::SmallString<0>& code, bool& crashed) {
  llvm::raw_svector_ostream out(code);
  auto passes = std::make_unique<llvm::legacy::PassManager>();
  const auto step = [&] {
    const llvm::Triple& triple = machine.getTargetTriple();
    // Without this, LLVM takes the C library to be there.
    passes->add(new llvm::TargetLibraryInfoWrapperPass(triple));
    if (machine.addPassesToEmitFile(*passes, out, nullptr,
                                    triple.isNVPTX() ? llvm::CodeGenFileType::AssemblyFile
                                                     : llvm::CodeGenFileType::ObjectFile)) {
      return Refusal(Code::kWrongPlan,
                     "the target machine cannot emit code for " + machine.getTargetCPU().str(),
                     "Make it with MakeTargetMachine()");
    }
    passes->run(module);
    passes.reset();
    return absl::OkStatus();
  };
  return RunOnModule(module, Code::kUnsupportedOperation, step, [&] {
    crashed = true;
    passes.reset();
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
    pipeline = std::make_unique<Pipeline>(module.getContext(), machine, options.optimization_level);
    BuildPasses(options, *pipeline);
    pipeline->passes.run(module, pipeline->modules);
    pipeline.reset();
    return absl::OkStatus();
  };
  return RunOnModule(module, Code::kUnsupportedOperation, step, [&] { pipeline.reset(); });
}

absl::StatusOr<std::string> RunBackEnd(llvm::TargetMachine& machine, llvm::Module& module) {
  const LentLayout layout(machine, module);
  llvm::SmallString<0> code;
  bool crashed = false;
  absl::Status status = RunBackEndOnce(machine, module, code, crashed);
  if (status.ok()) return std::string(code);
  // NVPTX remembers a module's annotations by its address until it has emitted it, so a later
  // module at that address would get them. The module is empty by now.
  if (crashed && machine.getTargetTriple().isNVPTX()) {
    RunBackEndOnce(machine, module, code, crashed).IgnoreError();
  }
  return status;
}

absl::StatusOr<Binary> EmitCode(const Plan& plan, llvm::TargetMachine& machine,
                                llvm::Module& module, const BuildOptions& options, Header header) {
  if (module.getDataLayoutStr().empty()) {
    return Refusal(Code::kBadModule, "the module has no data layout", "Call PrepareModule() first");
  }
  const CaughtDiagnostics log(module.getContext(), Code::kUnsupportedOperation);
  bool raise = false;
  std::optional<Suspects> suspects;
  ISAPROBE_RETURN_IF_ERROR(RunOnModule(module, Code::kBadModule, [&]() -> absl::Status {
    ISAPROBE_RETURN_IF_ERROR(SettleLayout(machine, module));
    ISAPROBE_RETURN_IF_ERROR(CheckCanEmit(plan, module, options.relocatable));
    raise = plan.nvidia && header == Header::kRaisedForAssembly && HasOwnAssembly(module);
    Approximate(plan, module);
    suspects.emplace(module);
    return absl::OkStatus();
  }));
  absl::StatusOr<std::string> code = RunBackEnd(machine, module);
  if (!code.ok()) {
    Finding why = FindingOf(code.status());
    if (why.code != Code::kUnsupportedOperation) return code.status();
    why = suspects->Blame(plan, machine).value_or(why);
    if (plan.amd && options.optimization_level == 0) {
      why.remedy.AddSentence(
          "If that is in AMD's library, optimize at level 1, which removes its code for other "
          "GPUs");
    }
    return RefusalAs(code.status().code(), why);
  }
  if (raise) code = RaiseHeader(plan, *code);
  if (!code.ok()) return code.status();
  return Binary{WithDebugMarkAsAsked(*std::move(code), options), log.warnings(), ""};
}

absl::StatusOr<Binary> Generate(const Plan& plan, llvm::Module& module,
                                const codegen::CompileOptions& options) {
  ISAPROBE_ASSIGN_OR_RETURN(const std::unique_ptr<llvm::TargetMachine> machine,
                            MakeMachine(plan, options));
  const CaughtDiagnostics log(module.getContext(), Code::kUnsupportedOperation);
  ISAPROBE_RETURN_IF_ERROR(Prepare(plan, *machine, module, options));
  ISAPROBE_RETURN_IF_ERROR(LinkLibraries(plan, module, options));
  ISAPROBE_RETURN_IF_ERROR(RunPipeline(*machine, module, options));
  const bool for_driver = plan.nvidia && plan.nvidia->route == Route::kJit;
  ISAPROBE_ASSIGN_OR_RETURN(Binary code,
                            EmitCode(plan, *machine, module, options,
                                     for_driver ? Header::kRaisedForAssembly : Header::kLlvms));
  code.log = log.warnings();
  return code;
}

}  // namespace isaprobe::internal
