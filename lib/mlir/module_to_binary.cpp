// The pass isaprobe-module-to-binary.

#include <cstddef>
#include <iterator>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/support/unicode.h"
#include "lib/mlir/locate.h"
#include "lib/mlir/objects.h"
#include "lib/mlir/planning_pass.h"
#include "lib/mlir/targets.h"
#include "mlir/IR/Threading.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/ROCDL/ROCDLToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"

namespace isaprobe::internal {
namespace {

using passes::Format;

// The stock pass's names.
constexpr std::pair<const char*, Format> kFormats[] = {
    {"assembly", Format::kAssembly}, {"isa", Format::kAssembly},     {"binary", Format::kBinary},
    {"bin", Format::kBinary},        {"fatbinary", Format::kFatbin}, {"fatbin", Format::kFatbin}};

class ModuleToBinary final : public mlir::PassWrapper<ModuleToBinary, PlanningPass> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ModuleToBinary)

  ModuleToBinary(const Prober* prober, passes::ModuleToBinaryOptions options)
      : given_(std::move(options)) {
    UseProber(prober);
  }
  ModuleToBinary(const ModuleToBinary& other) : PassWrapper(other), given_(other.given_) {}

  llvm::StringRef getArgument() const override { return "isaprobe-module-to-binary"; }
  llvm::StringRef getDescription() const override {
    return "Build each gpu.module with the tools that fit its targets";
  }
  void getDependentDialects(mlir::DialectRegistry& registry) const override {
    mlir::registerBuiltinDialectTranslation(registry);
    mlir::registerGPUDialectTranslation(registry);
    mlir::registerLLVMDialectTranslation(registry);
    mlir::registerNVVMDialectTranslation(registry);
    mlir::registerROCDLDialectTranslation(registry);
  }

  void runOnOperation() override {
    const absl::StatusOr<passes::ModuleToBinaryOptions> options = WholeOptions();
    if (!options.ok()) {
      Report(getOperation().getLoc(), options.status());
      return signalPassFailure();
    }
    std::vector<mlir::gpu::GPUModuleOp> modules = GpuModules();
    std::vector<mlir::ArrayAttr> objects(modules.size());
    // Every module is tried, so that the diagnostics do not depend on the threads.
    mlir::parallelFor(&getContext(), 0, modules.size(),
                      [&](std::size_t i) { objects[i] = ObjectsOf(modules[i], *options); });
    if (llvm::is_contained(objects, nullptr)) return signalPassFailure();
    for (std::size_t i = 0; i < modules.size(); ++i) {
      mlir::OpBuilder builder(modules[i]);
      mlir::gpu::BinaryOp::create(builder, modules[i].getLoc(), modules[i].getName(),
                                  modules[i].getOffloadingHandlerAttr(), objects[i]);
      modules[i].erase();
    }
  }

 private:
  // The caller's options, with what those of the pass add.
  absl::StatusOr<passes::ModuleToBinaryOptions> WholeOptions() const {
    passes::ModuleToBinaryOptions options = given_;
    if (!format_.empty()) {
      const auto* found = llvm::find_if(
          kFormats, [&](const auto& each) { return format_.getValue() == each.first; });
      if (found == std::end(kFormats)) {
        return Refusal(
            Code::kBadOption, "this pass has no format " + Quoted(format_.getValue()),
            "Give assembly, binary or fatbin. For LLVM's bitcode, run gpu-module-to-binary");
      }
      options.format = found->second;
    }
    if (!section_.empty()) options.section = section_;
    codegen::CompileOptions& compile = options.compile;
    if (compile.assembly) options.format = Format::kAssembly;
    compile.assembly = options.format == Format::kAssembly;
    compile.bitcode.insert(compile.bitcode.end(), links_.begin(), links_.end());
    compile.relocatable |= relocatable_;
    compile.binds_variables |= binds_variables_;
    compile.runs_constructors |= runs_constructors_;
    const auto words = mlir::gpu::TargetOptions::tokenizeCmdOptions(tool_options_);
    compile.extra_args.insert(compile.extra_args.end(), words.second.begin(), words.second.end());
    return options;
  }

  std::nullptr_t Report(mlir::Location location, const absl::Status& refusal) const {
    mlir::emitError(location, DiagnosticText(NoteOf(refusal)));
    return nullptr;
  }

  // Null once an error has been reported.
  mlir::ArrayAttr ObjectsOf(mlir::gpu::GPUModuleOp module,
                            const passes::ModuleToBinaryOptions& options) const {
    if (!module.getTargetsAttr()) {
      return Report(module.getLoc(), Refusal(Code::kBadModule, "the module has no target",
                                             "Run isaprobe-attach-target first"));
    }
    std::vector<TargetCode> codes;
    for (const mlir::Attribute target : module.getTargetsAttr()) {
      const absl::StatusOr<TargetJob> job = ReadTarget(prober(), target, options.compile);
      if (!job.ok()) return Report(module.getLoc(), job.status());
      llvm::LLVMContext context;
      const std::unique_ptr<llvm::Module> translated =
          mlir::translateModuleToLLVMIR(module, context);
      if (translated == nullptr) {
        return Report(module.getLoc(),
                      Refusal(Code::kBadModule, "the module cannot be translated to LLVM IR",
                              "Lower all of it to the LLVM dialect and NVVM or ROCDL first"));
      }
      absl::StatusOr<TargetCode> code = BuildForTarget(*translated, target, *job);
      if (!code.ok()) return Report(Locate(FindingOf(code.status()), module, *job), code.status());
      if (!code->log.empty()) {
        mlir::emitWarning(module.getLoc(), llvm::StringRef(code->log).rtrim());
      }
      codes.push_back(*std::move(code));
    }
    std::vector<absl::Status> warnings;
    const absl::StatusOr<std::vector<mlir::Attribute>> objects =
        MakeObjects(module, codes, options, warnings);
    for (const absl::Status& warning : warnings) {
      mlir::emitWarning(module.getLoc(), DiagnosticText(NoteOf(warning)));
    }
    return objects.ok() ? mlir::ArrayAttr::get(module.getContext(), *objects)
                        : Report(module.getLoc(), objects.status());
  }

  passes::ModuleToBinaryOptions given_;
  Option<std::string> format_{*this, "format", llvm::cl::desc("assembly, binary or fatbin")};
  ListOption<std::string> links_{*this, "l", llvm::cl::desc("More bitcode files to link")};
  Option<std::string> tool_options_{*this, "opts",
                                    llvm::cl::desc("More arguments for ptxas or ld.lld")};
  Option<std::string> section_{*this, "section",
                               llvm::cl::desc("The ELF section that is to hold the binary")};
  Option<bool> relocatable_{*this, "relocatable",
                            llvm::cl::desc("Leave undefined symbols to a later link")};
  Option<bool> binds_variables_{*this, "binds-variables",
                                llvm::cl::desc("You bind the undefined variables")};
  Option<bool> runs_constructors_{*this, "runs-constructors",
                                  llvm::cl::desc("You run the constructors (NVIDIA)")};
};

}  // namespace

std::unique_ptr<mlir::Pass> MakeModuleToBinary(const Prober* prober,
                                               passes::ModuleToBinaryOptions options) {
  return std::make_unique<ModuleToBinary>(prober, std::move(options));
}

}  // namespace isaprobe::internal
