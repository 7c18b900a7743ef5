#include "lib/mlir/planning_pass.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "mlir/Pass/PassRegistry.h"

namespace isaprobe::internal {

std::string DiagnosticText(const Note& note) {
  return absl::StrCat(note.message, note.remedy.empty() ? "" : ". Fix: ", note.remedy, " [",
                      note.code, "]");
}

absl::StatusOr<Options> PlanningPass::ProberOptions() const {
  Options options;
  options.audience = Audience::kShell;  // The passes' options have the names of the CLI's flags.
  options.ptxas = ptxas_;
  options.device_libs = device_libs_;
  for (const auto& [option, version] :
       {std::pair(&driver_, &options.driver), std::pair(&rocm_version_, &options.rocm_version)}) {
    if (option->empty()) continue;
    if (const absl::StatusOr<Version> read = Version::Parse(option->getValue()); read.ok()) {
      *version = *read;
    }
    if (*version) continue;
    return Refusal(Code::kBadOption,
                   absl::StrCat(option->getArgStr().str(), "=", Quoted(option->getValue()),
                                " is not a version"),
                   "Give one such as 12.4");
  }
  if (toolkit_.empty()) return options;
  const std::string ptxas = JoinPath(toolkit_.getValue(), "bin/ptxas");
  const std::string bitcode = JoinPath(toolkit_.getValue(), "amdgcn/bitcode");
  if (!Stat(ptxas).Exists() && !Stat(bitcode).Exists()) {
    return Refusal(
        Code::kBadOption,
        "the toolkit " + Quoted(toolkit_.getValue()) + " has neither bin/ptxas nor amdgcn/bitcode",
        "Name the root of a CUDA or a ROCm, or drop the option to search");
  }
  options.cuda_roots = options.rocm_roots = {toolkit_.getValue()};
  if (options.ptxas.empty() && Stat(ptxas).Exists()) options.ptxas = ptxas;
  if (options.device_libs.empty() && Stat(bitcode).Exists()) options.device_libs = bitcode;
  return options;
}

mlir::LogicalResult PlanningPass::initialize(mlir::MLIRContext* context) {
  absl::StatusOr<Options> options = ProberOptions();
  for (const Option<std::string>* option :
       {&toolkit_, &ptxas_, &device_libs_, &driver_, &rocm_version_}) {
    if (callers_ == nullptr || option->empty()) continue;
    options = Refusal(Code::kBadOption,
                      "this pass has a Prober, so it takes no " + option->getArgStr().str(),
                      "Set that in the Prober's Options");
  }
  if (!options.ok()) {
    return mlir::emitError(mlir::UnknownLoc::get(context),
                           DiagnosticText(NoteOf(options.status())));
  }
  if (callers_ == nullptr) own_ = std::make_shared<Prober>(*std::move(options));
  return mlir::success();
}

std::vector<mlir::gpu::GPUModuleOp> PlanningPass::GpuModules() {
  std::vector<mlir::gpu::GPUModuleOp> modules;
  getOperation()->walk<mlir::WalkOrder::PreOrder>([&](mlir::gpu::GPUModuleOp module) {
    modules.push_back(module);
    return mlir::WalkResult::skip();
  });
  return modules;
}

Note PlanningPass::NoteOf(const absl::Status& refusal) const {
  return RefusalOf(Worded(refusal, callers_ != nullptr ? Audience::kCpp : Audience::kShell));
}

}  // namespace isaprobe::internal

namespace isaprobe::passes {

std::unique_ptr<mlir::Pass> CreateAttachTarget(const Prober& prober, AttachTargetOptions options) {
  return internal::MakeAttachTarget(&prober, std::move(options));
}

std::unique_ptr<mlir::Pass> CreateModuleToBinary(const Prober& prober,
                                                 ModuleToBinaryOptions options) {
  return internal::MakeModuleToBinary(&prober, std::move(options));
}

void Register(const Prober* prober) {
  mlir::registerPass([prober] { return internal::MakeAttachTarget(prober, {}); });
  mlir::registerPass([prober] { return internal::MakeModuleToBinary(prober, {}); });
}

}  // namespace isaprobe::passes
