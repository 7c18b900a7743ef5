// The pass isaprobe-attach-target.

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/session/gpu_lists.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/unicode.h"
#include "lib/core/vendors/build.h"
#include "lib/mlir/planning_pass.h"
#include "lib/mlir/targets.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/Regex.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"

namespace isaprobe::internal {
namespace {

class AttachTarget final : public mlir::PassWrapper<AttachTarget, PlanningPass> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(AttachTarget)

  AttachTarget(const Prober* prober, passes::AttachTargetOptions options)
      : request_(std::move(options.request)) {
    UseProber(prober);
    gpus_ = options.gpus;
    level_ = options.optimization_level;
  }
  AttachTarget(const AttachTarget& other) : PassWrapper(other), request_(other.request_) {}

  llvm::StringRef getArgument() const override { return "isaprobe-attach-target"; }
  llvm::StringRef getDescription() const override {
    return "Attach the best target that LLVM, the assembler and the driver all accept";
  }
  void getDependentDialects(mlir::DialectRegistry& registry) const override {
    registry.insert<mlir::NVVM::NVVMDialect, mlir::ROCDL::ROCDLDialect>();
  }

  void runOnOperation() override {
    const std::vector<mlir::gpu::GPUModuleOp> modules = GpuModules();
    if (modules.empty()) return;
    const absl::StatusOr<std::vector<mlir::Attribute>> targets = Targets(modules.front()->getLoc());
    if (!targets.ok()) {
      mlir::emitError(modules.front()->getLoc(), DiagnosticText(NoteOf(targets.status())));
      return signalPassFailure();
    }
    for (mlir::gpu::GPUModuleOp module : modules) {
      if (!llvm::Regex(module_.empty() ? ".*" : module_.getValue()).match(module.getName())) {
        continue;
      }
      llvm::SetVector<mlir::Attribute> all;
      if (const mlir::ArrayAttr own = module.getTargetsAttr()) all.insert(own.begin(), own.end());
      all.insert(targets->begin(), targets->end());
      module.setTargetsAttr(mlir::ArrayAttr::get(&getContext(), all.getArrayRef()));
    }
  }

 private:
  // The caller's request, with what the options add.
  absl::StatusOr<Request> WholeRequest() const {
    Request request = request_;
    request.require.insert(request.require.end(), require_.begin(), require_.end());
    request.exact |= exact_;
    request.portable |= portable_;
    request.fast_math |= fast_math_;
    request.flush_denormals |= flush_denormals_;
    if (wavefront_size_ != 0) request.wavefront_size = wavefront_size_;
    if (code_object_version_ != 0) request.code_object_version = code_object_version_;
    if (precise_sqrt_.hasValue()) request.precise_sqrt = precise_sqrt_;
    if (precise_division_.hasValue()) request.precise_division = precise_division_;
    if (route_.empty()) return request;
    const std::optional<Route> route = ValueNamed<Route>(route_.getValue(), kRouteNames);
    if (!route) {
      return Refusal(Code::kBadOption, "there is no route " + Quoted(route_.getValue()),
                     "Give auto, cubin, jit or nvjitlink");
    }
    request.route = *route;
    return request;
  }

  absl::StatusOr<std::vector<std::string>> GpuNames() const {
    ISAPROBE_ASSIGN_OR_RETURN(const std::vector<Gpu> named,
                              NamedGpus({gpus_.begin(), gpus_.end()}, request_));
    std::vector<std::string> names;
    for (const Gpu& gpu : named) AddOnce(names, gpu.Name());
    if (!names.empty()) return names;
    ISAPROBE_ASSIGN_OR_RETURN(const std::vector<Device> visible, prober().Devices());
    for (const Device& device : visible) AddOnce(names, device.gpu);
    // With no name, the Prober says why there is no GPU.
    if (names.empty()) names.emplace_back();
    return names;
  }

  absl::StatusOr<std::vector<mlir::Attribute>> Targets(mlir::Location location) {
    BuildOptions build;
    build.optimization_level = level_;
    ISAPROBE_RETURN_IF_ERROR(CheckBuildOptions(build));
    if (std::string flaw; !module_.empty() && !llvm::Regex(module_.getValue()).isValid(flaw)) {
      return Refusal(Code::kBadOption, "the option module is not a regular expression: " + flaw);
    }
    ISAPROBE_ASSIGN_OR_RETURN(Request request, WholeRequest());
    ISAPROBE_ASSIGN_OR_RETURN(const std::vector<std::string> gpus, GpuNames());
    std::vector<mlir::Attribute> targets;
    for (const std::string& gpu : gpus) {
      request.gpu = gpu;
      ISAPROBE_ASSIGN_OR_RETURN(const Plan plan, PlanEvenWithoutBitcode(prober(), request));
      for (const Note& note : plan.notes) {
        if (note.code == NameOf(Code::kTargetFallback)) {
          mlir::emitWarning(location, DiagnosticText(note));
        }
      }
      targets.push_back(TargetAttribute(plan, request, level_, getContext()));
    }
    return targets;
  }

  Request request_;
  ListOption<std::string> gpus_{
      *this, "gpu", llvm::cl::desc("sm_90, H100, gfx942, ...; default: the visible GPUs")};
  Option<std::string> module_{*this, "module",
                              llvm::cl::desc("Only the modules whose names match this")};
  Option<int> level_{*this, "O", llvm::cl::desc("The optimization level"), llvm::cl::init(3)};
  ListOption<std::string> require_{*this, "require",
                                   llvm::cl::desc("Refuse without these features")};
  Option<bool> exact_{*this, "exact", llvm::cl::desc("Refuse any fallback")};
  Option<bool> portable_{*this, "portable", llvm::cl::desc("Plain targets, with no a or f")};
  Option<std::string> route_{*this, "route", llvm::cl::desc("auto, cubin, jit or nvjitlink")};
  Option<bool> fast_math_{*this, "fast-math", llvm::cl::desc("Quick, less exact math")};
  Option<bool> flush_denormals_{*this, "flush-denormals",
                                llvm::cl::desc("Treat denormals as zero")};
  Option<bool> precise_sqrt_{*this, "prec-sqrt",
                             llvm::cl::desc("Round float square roots correctly")};
  Option<bool> precise_division_{*this, "prec-div",
                                 llvm::cl::desc("Round float divisions correctly")};
  Option<int> wavefront_size_{*this, "wavefront-size", llvm::cl::desc("32 or 64 (AMD)")};
  Option<int> code_object_version_{*this, "code-object-version", llvm::cl::desc("4, 5 or 6 (AMD)")};
};

}  // namespace

std::unique_ptr<mlir::Pass> MakeAttachTarget(const Prober* prober,
                                             passes::AttachTargetOptions options) {
  return std::make_unique<AttachTarget>(prober, std::move(options));
}

}  // namespace isaprobe::internal
