#include "lib/mlir/targets.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/codegen/checks.h"
#include "lib/codegen/features.h"
#include "lib/codegen/steps.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/IR/Builders.h"

namespace isaprobe::internal {
namespace {

using mlir::NVVM::NVVMTargetAttr;
using mlir::ROCDL::ROCDLTargetAttr;

constexpr char kOurFlag[] = "isaprobe";
// The choices that it may hold, besides `gpu` and `route`.
constexpr std::pair<const char*, std::optional<bool> Request::*> kOurChoices[] = {
    {"precise_sqrt", &Request::precise_sqrt},
    {"precise_division", &Request::precise_division},
    {"unsafe_math", &Request::unsafe_math}};
constexpr std::pair<const char*, bool Request::*> kOurSwitches[] = {
    {"use_bitcode", &Request::use_bitcode},
    {"address_sanitizer", &Request::address_sanitizer},
    {"portable", &Request::portable}};

absl::Status CannotHonour(absl::string_view what, const Remedy& remedy = "Leave it out") {
  return Refusal(Code::kBadOption, absl::StrCat("the target's ", what), remedy);
}

mlir::DictionaryAttr FlagsOf(const Plan& plan, const Request& request, mlir::Builder builder) {
  mlir::NamedAttrList flags;
  const auto set = [&](const char* name, bool is_on) {
    if (is_on) flags.set(name, builder.getUnitAttr());
  };
  mlir::NamedAttrList ours;
  for (const auto& [name, field] : kOurSwitches) {
    if (request.*field != Request().*field && field != &Request::portable) {
      ours.set(name, builder.getBoolAttr(request.*field));
    }
  }
  if (plan.amd) {
    set("no_wave64", plan.amd->wavefront_size == 32);
    set("daz", plan.math.flush_denormals);
    set("unsafe_math", plan.math.fast);
    set("finite_only", plan.math.finite_only);
    set("unsafe_sqrt", !plan.math.precise_sqrt);
    if (!plan.math.precise_division) ours.set("precise_division", builder.getBoolAttr(false));
  } else {
    set("fast", request.fast_math);
    set("ftz", plan.math.flush_denormals);
    for (const auto& [name, field] : kOurChoices) {
      if (request.*field) ours.set(name, builder.getBoolAttr(*(request.*field)));
    }
    if (request.route != Route::kAuto) {
      ours.set("route", builder.getStringAttr(NameOf(request.route)));
    }
    // The chip is what LLVM writes for. It names the GPU only if LLVM knows all that ptxas does.
    if (plan.nvidia->arch != plan.llvm.cpu || plan.nvidia->inline_ptx.target != plan.llvm.cpu) {
      ours.set("gpu", builder.getStringAttr(plan.gpu));
      if (request.portable) ours.set("portable", builder.getBoolAttr(true));
    }
  }
  if (!ours.empty()) flags.set(kOurFlag, ours.getDictionary(builder.getContext()));
  return flags.empty() ? nullptr : flags.getDictionary(builder.getContext());
}

bool ReadOurEntry(mlir::NamedAttribute entry, Request& request) {
  if (const auto text = mlir::dyn_cast<mlir::StringAttr>(entry.getValue())) {
    const std::optional<Route> route = ValueNamed<Route>(text.str(), kRouteNames);
    if (entry.getName() == "gpu") request.gpu = text.str();
    if (entry.getName() == "route" && route) request.route = *route;
    return entry.getName() == "gpu" || (entry.getName() == "route" && route);
  }
  const auto read = [&,
                     value = mlir::dyn_cast<mlir::BoolAttr>(entry.getValue())](const auto& table) {
    for (const auto& [name, field] : table) {
      if (!value || entry.getName() != name) continue;
      request.*field = value.getValue();
      return true;
    }
    return false;
  };
  return read(kOurChoices) || read(kOurSwitches);
}

// Refuses the flags that are not `known`, and reads ours.
absl::Status ReadFlags(mlir::DictionaryAttr flags, const char* known, Request& request) {
  for (const mlir::NamedAttribute flag :
       flags ? flags.getValue() : llvm::ArrayRef<mlir::NamedAttribute>()) {
    const std::string name = flag.getName().str();
    if (MatchesAny(name, known)) continue;
    const auto ours = mlir::dyn_cast<mlir::DictionaryAttr>(flag.getValue());
    if (name != kOurFlag || !ours) {
      return CannotHonour(absl::StrCat("flag ", Quoted(name), " is unknown"),
                          absl::StrCat("The flags are: ", known));
    }
    for (const mlir::NamedAttribute entry : ours) {
      if (!ReadOurEntry(entry, request)) {
        return CannotHonour("flag isaprobe has a bad entry " + Quoted(entry.getName().str()));
      }
    }
  }
  return absl::OkStatus();
}

absl::Status ReadLinks(mlir::ArrayAttr links, codegen::CompileOptions& options) {
  for (const mlir::Attribute link : links ? links.getValue() : llvm::ArrayRef<mlir::Attribute>()) {
    if (const auto path = mlir::dyn_cast<mlir::StringAttr>(link)) {
      options.bitcode.push_back(path.str());
    } else if (const auto blob = mlir::dyn_cast<mlir::BlobAttr>(link)) {
      options.bitcode_buffers.emplace_back(
          llvm::StringRef(blob.getData().data(), blob.getData().size()), "a linked resource");
    } else {
      return CannotHonour("link has an entry that is neither a file nor a resource");
    }
  }
  return absl::OkStatus();
}

// A target is never traded for a lesser one. The stock pass would build just what it names.
absl::StatusOr<Plan> PlanForChip(const Prober& prober, Request request, const std::string& chip) {
  const bool names_gpu = !request.gpu.empty();
  if (!names_gpu) request.gpu = chip;
  ISAPROBE_ASSIGN_OR_RETURN(const Gpu wanted, ParseGpu(chip));
  if (!names_gpu && wanted.sm() != nullptr) {
    request.portable = wanted.sm()->suffix == SmSuffix::kBase;
  }
  const std::string cpu = wanted.sm() != nullptr ? wanted.sm()->Name() : wanted.gfx()->processor;
  absl::StatusOr<Plan> plan = PlanEvenWithoutBitcode(prober, request);
  if (!plan.ok() || plan->llvm.cpu == cpu) return plan;
  request.exact = true;
  plan = PlanEvenWithoutBitcode(prober, request);
  if (!plan.ok() || plan->llvm.cpu == cpu) return plan;
  return CannotHonour(absl::StrCat("chip is ", cpu, ", but these tools build ", plan->llvm.cpu,
                                   " for ", request.gpu),
                      "Attach the target again on this machine");
}

absl::StatusOr<Plan> ReadNvvm(const Prober& prober, NVVMTargetAttr target,
                              codegen::CompileOptions& options) {
  Request request;
  ISAPROBE_RETURN_IF_ERROR(ReadFlags(target.getFlags(), "fast ftz ptxas-cmd-options", request));
  request.fast_math = target.hasFlag("fast");
  request.flush_denormals = target.hasFlag("ftz");
  if (target.hasFlag("ptxas-cmd-options")) {
    const auto words = target.getFlags().getAs<mlir::ArrayAttr>("ptxas-cmd-options");
    if (!words || !llvm::all_of(words, llvm::IsaPred<mlir::StringAttr>)) {
      return CannotHonour("ptxas-cmd-options is not a list of strings", R"(Write it as in ["-v"])");
    }
    for (const llvm::StringRef word : words.getAsValueRange<mlir::StringAttr>()) {
      options.extra_args.push_back(word.str());
    }
  }
  for (const std::string& feature : SplitOn(target.getFeatures().str(), ", ")) {
    const std::optional<Version> ptx =
        feature[0] == '+' ? ParsePtxFeature(feature.substr(1)) : std::nullopt;
    if (!ptx || !Contains(RegisterCodeGenerators().ptx, *ptx)) {
      return CannotHonour("feature " + Quoted(feature) +
                          " is not a PTX version that this LLVM knows");
    }
    request.min_ptx_isa = std::max(request.min_ptx_isa, ptx);
  }
  const std::optional<SmTarget> chip = ParseSmTarget(target.getChip().str());
  if (!chip) {
    return CannotHonour("chip " + Quoted(target.getChip().str()) + " is not NVIDIA's",
                        "Name one such as sm_90a");
  }
  ISAPROBE_ASSIGN_OR_RETURN(Plan plan, PlanForChip(prober, request, chip->Name()));
  if (!request.min_ptx_isa || *request.min_ptx_isa == plan.nvidia->ptx_isa) return plan;

  const Version ptx = *request.min_ptx_isa;
  if (const std::optional<Version> floor = PtxFloor(*chip); ptx < floor) {
    return CannotHonour(absl::StrCat("PTX ", ptx.ToString(), " is older than ", chip->Name(),
                                     ", which came with ", floor->ToString()),
                        "Raise it, or leave the features out to get the newest that works");
  }
  plan.nvidia->ptx_isa = ptx;
  plan.llvm.features = absl::StrCat("+ptx", ptx.major, ptx.minor);
  // Whoever compiles this text later may know no newer version.
  if (options.assembly) plan.nvidia->inline_ptx.ptx_isa = ptx;
  return plan;
}

// The wavefront size that the flags or the features name, or else 0.
absl::StatusOr<int> WaveSizeIn(ROCDLTargetAttr target, const std::vector<std::string>& features) {
  const bool wide = target.hasFlag("wave64") || Contains(features, "+wavefrontsize64") ||
                    Contains(features, "-wavefrontsize32");
  const bool narrow = target.hasFlag("no_wave64") || Contains(features, "+wavefrontsize32") ||
                      Contains(features, "-wavefrontsize64");
  if (wide && narrow) {
    return CannotHonour("flags and features name both wavefront sizes", "Keep one");
  }
  return wide ? 64 : narrow ? 32 : 0;
}

absl::StatusOr<Plan> ReadRocdl(const Prober& prober, ROCDLTargetAttr target) {
  Request request;
  ISAPROBE_RETURN_IF_ERROR(ReadFlags(
      target.getFlags(), "wave64 no_wave64 fast daz finite_only unsafe_math unsafe_sqrt", request));
  // MLIR's `fast` stands for all four.
  request.fast_math = target.hasFlag("fast");
  request.flush_denormals = request.fast_math || target.hasFlag("daz");
  if (target.hasFlag("finite_only")) request.finite_only = true;
  if (target.hasFlag("unsafe_math")) request.unsafe_math = true;
  if (request.fast_math || target.hasFlag("unsafe_sqrt")) request.precise_sqrt = false;
  request.code_object_version = ParseNumber(target.getAbi().str()).value_or(-100) / 100;
  const std::vector<std::string> features = SplitOn(target.getFeatures().str(), ", ");
  ISAPROBE_ASSIGN_OR_RETURN(request.wavefront_size, WaveSizeIn(target, features));

  std::string id = target.getChip().str();
  if (!absl::StartsWith(id, "gfx")) {
    return CannotHonour("chip " + Quoted(id) + " is not AMD's", "Name one such as gfx942");
  }
  std::vector<std::string> modes;
  for (const std::string& feature : features) {
    const std::string name = feature.substr(1);
    if ((feature[0] != '+' && feature[0] != '-') || !IsAmdFeature(name)) {
      return CannotHonour("feature " + Quoted(feature) + " is not one that this LLVM knows");
    }
    if (name == "xnack" || name == "sramecc") {
      absl::StrAppend(&id, ":", name, feature.substr(0, 1));
    } else if (!absl::StartsWith(name, "wavefrontsize")) {
      modes.push_back(feature);
    }
  }
  ISAPROBE_ASSIGN_OR_RETURN(Plan plan, PlanForChip(prober, request, id));
  for (const std::string& mode : modes) {
    absl::StrAppend(&plan.llvm.features, plan.llvm.features.empty() ? "" : ",", mode);
  }
  return plan;
}

// The stock pass links device libraries that predate the GPU, and their portable parts work. Every
// release has gfx900, so its plan finds them. Our code generator defines the GPU's own controls.
void BorrowOlderLibraries(const Prober& prober, Plan& plan) {
  const absl::StatusOr<Plan>& older = prober.PlanFor("gfx900");
  // Versions 5 and 6 keep the implicit arguments, which the libraries read, in the same places.
  if (!older.ok() ||
      !Contains(older->amd->code_object_versions, std::min(plan.amd->code_object_version, 5))) {
    return;
  }
  llvm::copy_if(older->bitcode, std::back_inserter(plan.bitcode),
                [](const std::string& file) { return !absl::StartsWith(BaseName(file), "oclc_"); });
}

template <typename Target>
absl::StatusOr<TargetJob> Completed(Target target, absl::StatusOr<Plan> plan,
                                    codegen::CompileOptions& options) {
  if (!plan.ok()) return plan.status();
  ISAPROBE_RETURN_IF_ERROR(CheckTriple(*plan, target.getTriple().str()));
  ISAPROBE_RETURN_IF_ERROR(ReadLinks(target.getLink(), options));
  options.optimization_level = target.getO();
  return TargetJob{*std::move(plan), std::move(options)};
}

}  // namespace

absl::StatusOr<Plan> PlanEvenWithoutBitcode(const Prober& prober, Request request) {
  const absl::StatusOr<Plan>& plan = prober.PlanFor(request);
  const Code code = FindingOf(plan.status()).code;
  if (plan.ok() || (code != Code::kNoBitcode && code != Code::kBitcodeTooNew)) return plan;
  request.use_bitcode = false;
  absl::StatusOr<Plan> bare = prober.PlanFor(request);
  if (!bare.ok()) return plan;
  bare->notes.push_back(RefusalOf(plan.status()));
  if (code == Code::kNoBitcode) BorrowOlderLibraries(prober, *bare);
  return bare;
}

mlir::Attribute TargetAttribute(const Plan& plan, const Request& request, int optimization_level,
                                mlir::MLIRContext& context) {
  const mlir::DictionaryAttr flags = FlagsOf(plan, request, mlir::Builder(&context));
  const auto& [triple, chip, features] = plan.llvm;
  if (plan.nvidia) {
    return NVVMTargetAttr::get(&context, optimization_level, triple, chip, features, flags);
  }
  return ROCDLTargetAttr::get(&context, optimization_level, triple, chip, features,
                              absl::StrCat(100 * plan.amd->code_object_version), flags);
}

absl::StatusOr<TargetJob> ReadTarget(const Prober& prober, mlir::Attribute target,
                                     codegen::CompileOptions options) {
  if (const auto nvvm = mlir::dyn_cast<NVVMTargetAttr>(target)) {
    return Completed(nvvm, ReadNvvm(prober, nvvm, options), options);
  }
  if (const auto rocdl = mlir::dyn_cast<ROCDLTargetAttr>(target)) {
    return Completed(rocdl, ReadRocdl(prober, rocdl), options);
  }
  return CannotHonour("kind is neither #nvvm.target nor #rocdl.target",
                      "Run gpu-module-to-binary on this module");
}

}  // namespace isaprobe::internal
