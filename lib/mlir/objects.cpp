#include "lib/mlir/objects.h"

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/codegen/steps.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/nvidia/providers/headers.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/vendors/build.h"
#include "lib/core/vendors/generated.h"
#include "lib/mlir/planning_pass.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVM/ROCDL/Utils.h"

namespace isaprobe::internal {
namespace {

using mlir::gpu::CompilationTarget;
using passes::Format;

// The stock pass keeps whatever debug information the module has.
void KeepDebugInfo(const llvm::Module& module, const Plan& plan, BuildOptions& options) {
  for (const llvm::DICompileUnit* unit : module.debug_compile_units()) {
    options.line_info = true;
    // ptxas cannot optimise code that has more than lines.
    options.debug_info |= unit->getEmissionKind() == llvm::DICompileUnit::FullDebug &&
                          (plan.amd || options.optimization_level == 0);
  }
}

// A missing device library is the cause of what it would have defined.
absl::Status WithMissingLibrary(const absl::Status& failure, const Plan& plan) {
  Finding why = FindingOf(failure);
  if (why.code != Code::kUndefinedSymbol) return failure;
  for (const Note& note : plan.notes) {
    if (!MatchesAny(note.code, "no-bitcode bitcode-too-new no-libdevice")) continue;
    absl::StrAppend(&why.message, ": ", note.message);
    why.remedy = note.remedy;
  }
  return RefusalAs(failure.code(), why);
}

// A warning, if the module calls device libraries that were not made for its GPU.
std::string OlderLibraryWarning(const llvm::Module& module, const Plan& plan) {
  const auto is_needed = [](const llvm::Function& each) {
    return each.isDeclaration() && each.getName().starts_with("__oc");
  };
  if (plan.bitcode.empty() || plan.notes.empty() ||
      plan.notes.back().code != NameOf(Code::kNoBitcode) || llvm::none_of(module, is_needed)) {
    return "";
  }
  return "linking device libraries that are older than the GPU, as " +
         DiagnosticText(plan.notes.back()) + "\n";
}

mlir::gpu::KernelTableAttr KernelTable(mlir::gpu::GPUModuleOp module, const TargetCode& code) {
  mlir::Builder builder(module.getContext());
  const std::string& bytes = code.binary->bytes;
  // The stock pass gives AMD kernels these entries too.
  llvm::DenseMap<mlir::StringAttr, mlir::NamedAttrList> entries;
  if (code.plan.amd) {
    entries = mlir::ROCDL::getAMDHSAKernelsELFMetadata(builder, {bytes.data(), bytes.size()})
                  .value_or(entries);
  }
  const mlir::SymbolTable symbols(module);
  std::vector<mlir::gpu::KernelMetadataAttr> kernels;
  for (const Kernel& kernel : code.binary->kernels) {
    auto function = symbols.lookup<mlir::LLVM::LLVMFuncOp>(kernel.name);
    if (!function) continue;
    mlir::NamedAttrList& list = entries[function.getNameAttr()];
    const auto set = [&](const char* name, int value) {
      list.set(name, builder.getI64IntegerAttr(value));
    };
    set("registers", kernel.registers);
    if (code.plan.amd) set("scalar_registers", kernel.scalar_registers);
    if (kernel.spill_bytes) set("spill_bytes", *kernel.spill_bytes);
    set("stack_bytes", kernel.stack_bytes);
    set("shared_bytes", kernel.shared_bytes);
    kernels.push_back(
        mlir::gpu::KernelMetadataAttr::get(function, list.getDictionary(module.getContext())));
  }
  return mlir::gpu::KernelTableAttr::get(module.getContext(), kernels);
}

// Each binary, and on NVIDIA each PTX too, which later GPUs can run. Of two for one target, the
// first is taken.
absl::StatusOr<Binary> Fatbin(const std::vector<const TargetCode*>& codes) {
  std::vector<Plan> plans;
  std::vector<Binary> parts;
  const auto add = [&](Plan plan, const std::string& bytes) {
    plans.push_back(PlanForCode(std::move(plan), {bytes}));
    const auto is_same = [&](const Plan& other) {
      return TargetOf(other) == TargetOf(plans.back()) &&
             IsForDriver(other) == IsForDriver(plans.back());
    };
    if (llvm::count_if(plans, is_same) > 1) return plans.pop_back();
    parts.push_back({bytes, "", ""});
  };
  for (const TargetCode* code : codes) {
    if (code->binary) add(code->plan, code->binary->bytes);
    if (!code->plan.nvidia) continue;
    Plan for_driver = code->plan;
    for_driver.nvidia->route = Route::kJit;
    add(for_driver, code->text);
  }
  return PackWith(plans, parts, codes.front()->options);
}

// Launch lowering embeds one object, by default the first. So that one must serve every target.
std::vector<const TargetCode*> PackedWith(const TargetCode& code,
                                          const std::vector<TargetCode>& codes,
                                          mlir::gpu::GPUModuleOp module) {
  const mlir::Attribute handler = module.getOffloadingHandlerAttr();
  const auto selection = mlir::dyn_cast_or_null<mlir::gpu::SelectObjectAttr>(handler);
  if (&code != codes.data() || (handler && (!selection || selection.getTarget()))) return {&code};
  std::vector<const TargetCode*> all;
  for (const TargetCode& other : codes) {
    if (other.plan.amd.has_value() == code.plan.amd.has_value()) all.push_back(&other);
  }
  return all;
}

struct Content {
  CompilationTarget kind;
  std::string bytes;
};

// `codes` are the object's own, and then the others that a fatbin would hold.
absl::StatusOr<Content> ContentOf(const std::vector<const TargetCode*>& codes, Format format,
                                  std::vector<absl::Status>& warnings) {
  const TargetCode& code = *codes.front();
  Content alone = code.binary ? Content{CompilationTarget::Binary, code.binary->bytes}
                              : Content{CompilationTarget::Assembly, code.text};
  if (format == Format::kBinary && !code.binary) {
    return Refusal(Code::kToolMissing,
                   "no assembler here can build for " + code.plan.gpu + ", so only the driver can",
                   {"Ask for the format assembly, or plan with ", Use{Control::kCubinRoute},
                    " to learn what to install"});
  }
  const bool may_stay_alone = codes.size() == 1 && (format == Format::kAuto || code.plan.amd);
  if (format == Format::kAssembly || format == Format::kBinary ||
      (may_stay_alone && (code.plan.amd || !code.binary))) {
    return alone;
  }
  absl::StatusOr<Binary> fatbin = Fatbin(codes);
  if (fatbin.ok()) return Content{CompilationTarget::Fatbin, std::move(fatbin->bytes)};
  Finding why = FindingOf(fatbin.status());
  if (!may_stay_alone || why.code != Code::kToolMissing) return fatbin.status();
  // The PTX of an `a` target would serve no other GPU.
  if (!absl::EndsWith(code.plan.llvm.cpu, "a")) {
    why.message =
        "the binary is a cubin without PTX, which later GPUs cannot run, since " + why.message;
    warnings.push_back(RefusalAs(fatbin.status().code(), why));
  }
  return alone;
}

}  // namespace

absl::StatusOr<TargetCode> BuildForTarget(llvm::Module& translated, mlir::Attribute target,
                                          TargetJob job) {
  KeepDebugInfo(translated, job.plan, job.options);
  TargetCode code{target, job.plan,     job.options,
                  "",     std::nullopt, OlderLibraryWarning(translated, job.plan)};
  // A fatbin holds the PTX too, so it must have the header that its inline assembly needs.
  job.options.assembly |= job.plan.nvidia.has_value();
  const auto generate = [&](const Plan& plan) {
    absl::StatusOr<Binary> emitted = Generate(plan, translated, job.options);
    if (emitted.ok() && job.options.assembly) code.text = emitted->bytes;
    return emitted;
  };
  absl::StatusOr<Built> built = BuildGenerated({&job.plan, 1}, generate, code.options);
  if (!built.ok()) return WithMissingLibrary(built.status(), job.plan);
  code.log += built->binary.log;
  if (!code.options.assembly && !IsForDriver(job.plan)) code.binary = std::move(built->binary);
  return code;
}

absl::StatusOr<std::vector<mlir::Attribute>> MakeObjects(
    mlir::gpu::GPUModuleOp module, const std::vector<TargetCode>& codes,
    const passes::ModuleToBinaryOptions& options, std::vector<absl::Status>& warnings) {
  mlir::Builder builder(module.getContext());
  std::vector<mlir::Attribute> objects;
  for (const TargetCode& code : codes) {
    ISAPROBE_ASSIGN_OR_RETURN(const Content content,
                              ContentOf(PackedWith(code, codes, module), options.format, warnings));
    mlir::NamedAttrList properties;
    // Launch lowering passes this on to the driver's compiler.
    if (content.kind == CompilationTarget::Assembly) {
      properties.set("O", builder.getI32IntegerAttr(code.options.optimization_level));
    }
    if (!options.section.empty()) {
      properties.set(mlir::gpu::elfSectionName, builder.getStringAttr(options.section));
    }
    objects.push_back(mlir::gpu::ObjectAttr::get(
        code.target, content.kind, builder.getStringAttr(content.bytes),
        properties.empty() ? nullptr : properties.getDictionary(module.getContext()),
        code.binary ? KernelTable(module, code) : nullptr));
  }
  return objects;
}

}  // namespace isaprobe::internal
