#include "lib/core/nvidia/negotiate/plan.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/driver_note.h"
#include "lib/core/model/limits.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/request_key.h"
#include "lib/core/model/select.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/nvidia/negotiate/advisories.h"
#include "lib/core/nvidia/negotiate/features.h"
#include "lib/core/nvidia/negotiate/remedy.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"

namespace isaprobe::internal {
namespace {

// The assembler's own file if it is fit, else the first that is. `flaw` says
// why a file is not fit, or returns "".
template <typename T, typename Flaw>
const T* PickCompanion(const std::vector<T>& candidates, int own, Deliberation& record, Flaw flaw) {
  const auto is_own = [&](const T& candidate) { return &candidate - candidates.data() == own; };
  SelectionRules<T, bool> rules;
  rules.judge = [&](const T& candidate) -> absl::StatusOr<bool> {
    if (const std::string why = flaw(candidate); !why.empty()) {
      return absl::FailedPreconditionError(why);
    }
    return is_own(candidate);
  };
  rules.why_worse = [](const T& /*loser*/, const T& /*winner*/) {
    return "the assembler has its own";
  };
  return SelectCandidate(InOrder(candidates, is_own), rules, record).chosen;
}

// Returns the chosen file's digest.
std::string AddLibdevice(const Inventory& inventory, const Assembler& assembler, Plan& plan,
                         Deliberation& record) {
  const Libdevice* libdevice = PickCompanion(inventory.libdevices, assembler.own_libdevice, record,
                                             [](const Libdevice&) { return std::string(); });
  if (assembler.own_libdevice >= 0) {
    const Libdevice& own = inventory.libdevices[assembler.own_libdevice];
    if (!own.problem.empty()) record.notes.push_back(BrokenCandidateNote(own));
  }
  if (libdevice == nullptr) {
    record.notes.push_back(
        {Code::kNoLibdevice,
         "no usable libdevice.10.bc was found, so kernels cannot call its math functions",
         Remedy(PipInstall(assembler.version.major >= 13 ? "nvidia-nvvm" : "nvidia-cuda-nvcc-cu12"),
                ", or set CUDA_HOME to a folder that has nvvm/libdevice")});
    return "";
  }
  plan.bitcode = {libdevice->path};
  return libdevice->digest;
}

// A recorded release's nvlink has the targets of its ptxas. Any other was asked.
bool LinksFor(const Program& nvlink, SmTarget arch) {
  if (!nvlink.targets.empty()) return Contains(nvlink.targets, arch);
  const absl::StatusOr<Assembler> ptxas = RecordedCuda(Release(nvlink.version));
  return !ptxas.ok() || Contains(ptxas->targets, arch);
}

void AddNvlink(const Inventory& inventory, const Assembler& assembler, SmTarget arch, Plan& plan,
               Deliberation& record) {
  const std::optional<Version>& driver = inventory.driver.cuda;
  const Program* nvlink =
      PickCompanion(inventory.nvlinks, assembler.own_nvlink, record, [&](const Program& linker) {
        if (Release(linker.version) < Release(assembler.version)) {
          return "older than " + assembler.Label();
        }
        if (Release(linker.version) != Release(assembler.version) && !LinksFor(linker, arch)) {
          return "it does not know " + arch.Name();
        }
        return std::string(driver && !LoadsCubinsOf(*driver, linker.version)
                               ? "the driver cannot load what it links"
                               : "");
      });
  if (nvlink != nullptr) {
    plan.linker = nvlink->AsTool();
    return;
  }
  record.notes.push_back(
      {Code::kNoLinker,
       absl::StrCat("no usable nvlink of ", Release(assembler.version).ToString(),
                    " or newer, with ", arch.Name(),
                    ", was found; only separate compilation needs one"),
       assembler.version.major >= 13
           ? InstallPtxas(assembler.version)
           : CondaInstall("cuda-nvcc-tools",
                          absl::StrCat(">=", Release(assembler.version).ToString(), ",<13"))});
}

void AddLimits(const Inventory& inventory, const Request& request, SmTarget gpu,
               const Assembler& assembler, const SmChoice& choice, Plan& plan,
               Deliberation& record) {
  const LlvmFacts& llvm = inventory.llvm;
  const SmTarget top = TopTarget(llvm, assembler, gpu, request.portable);
  bool by_llvm = llvm.ptx.back() < assembler.ptx.back();
  bool by_assembler = assembler.ptx.back() < llvm.ptx.back();
  if (IsFallback(choice, top)) {
    const auto falls_short = [&](const absl::StatusOr<SmChoice>& best) {
      return !best.ok() || IsFallback(*best, top);
    };
    Request bare;
    bare.portable = request.portable;
    by_llvm |= falls_short(ChooseSm(llvm, IdealAssembler(llvm, gpu), gpu, bare));
    by_assembler |= falls_short(ChooseSm(IdealLlvm(assembler), assembler, gpu, bare));
    const std::vector<std::string> lost =
        MainFeatures(Without(NvidiaFeatures(top), choice.features));
    record.notes.push_back(
        {Code::kTargetFallback,
         absl::StrCat(
             gpu.Name(), " gets ", choice.llvm.Name(), " code",
             choice.arch == choice.llvm ? "" : " built for " + choice.arch.Name(), ", since ",
             WhyNot(top, llvm, assembler), ". Lost: ",
             lost.empty() ? "what only " + top.Name() + " offers" : absl::StrJoin(lost, ", ")),
         NvidiaRemedy(inventory, request, gpu, &assembler, RankOf(choice))});
  } else if (const std::vector<std::string> lost =
                 MainFeatures(Without(NvidiaFeatures(choice.llvm), choice.features));
             !lost.empty()) {
    record.notes.push_back(
        {Code::kPtxLimitsFeatures,
         absl::StrCat("PTX ", choice.ptx.ToString(), " is too old for ", absl::StrJoin(lost, ", ")),
         NvidiaRemedy(inventory, request, gpu, &assembler, RankOf(choice))});
  }
  if (by_llvm) plan.limited_by.emplace_back("llvm");
  if (by_assembler) plan.limited_by.emplace_back(assembler.kind->name);
  if (gpu.number == 101 && choice.arch.number == 110) {
    record.notes.push_back({Code::kGpuRenamed,
                            "CUDA 13 calls sm_101 sm_110, and the cubin needs a CUDA 13 driver",
                            ""});
  }
}

InlinePtx InlinePtxOf(const Assembler& assembler, SmTarget gpu, bool portable,
                      const SmChoice& with_llvm) {
  Request bare;
  bare.portable = portable;
  absl::StatusOr<SmChoice> best = ChooseSm(IdealLlvm(assembler), assembler, gpu, bare);
  // A driver lists no targets, so LLVM may know one that our tables do not.
  if (RankOf(best) < RankOf(with_llvm)) best = with_llvm;
  return {best->llvm.Name(), best->ptx, best->features};
}

void AddDriverNotes(const Driver& driver, SmTarget gpu, Plan& plan, Deliberation& record) {
  if (std::optional<Finding> note = DriverNote(driver)) record.notes.push_back(*std::move(note));
  if (!driver.cuda) return;
  plan.sources["driver"] = NameOf(driver.source);
  std::optional<Finding> fault = DriverAgeFault(*driver.cuda, gpu);
  if (!fault && UnknownToDriver(driver, gpu)) {
    fault = {Code::kDriverPredatesGpu,
             absl::StrCat("a driver for CUDA ", driver.cuda->ToString(), " is older than ",
                          gpu.Name(), " and is unlikely to run it"),
             "Update the driver"};
  }
  if (!fault) return;
  fault->remedy.Append(
      Remedy(", or pass ", Use{Control::kDriver, "X.Y"}, " if the code will run elsewhere"));
  record.notes.push_back(*std::move(fault));
}

}  // namespace

Finding BrokenCandidateNote(const Candidate& candidate) {
  return {Code::kCandidateBroken,
          absl::StrCat("passed over (from ", candidate.origin.Label(), "): ", candidate.problem),
          candidate.interrupted ? AskAgainRemedy(candidate)
                                : "Repair or remove " + Printable(candidate.path)};
}

Plan MakeNvidiaPlan(const Inventory& inventory, const Request& request, SmTarget gpu,
                    const Assembler& assembler, const SmChoice& choice, Deliberation& record) {
  const bool jit = assembler.Is(kDriverJit);
  Plan plan;
  plan.llvm = {kNvptxTriple, choice.llvm.Name(),
               absl::StrCat("+ptx", choice.ptx.major, choice.ptx.minor)};
  plan.features = choice.features;
  plan.limits = NvidiaLimits(gpu.number, jit ? choice.llvm : choice.arch, assembler.version);
  record.arch = choice.arch;
  plan.math = MathOf(request, Vendor::kNvidia);
  // LLVM answers libdevice's __nvvm_reflect("__CUDA_FTZ") from this flag.
  if (plan.math.flush_denormals) plan.module_flags["nvvm-reflect-ftz"] = 1;
  plan.nvidia =
      NvidiaPlan{assembler.kind->route, choice.ptx,
                 jit ? std::nullopt : std::optional(assembler.AsTool()), choice.arch.Name()};
  plan.nvidia->inline_ptx = InlinePtxOf(assembler, gpu, request.portable, choice);
  plan.nvidia->reflect = {{"__CUDA_PREC_DIV", plan.math.precise_division ? 1 : 0},
                          {"__CUDA_PREC_SQRT", plan.math.precise_sqrt ? 1 : 0}};
  if (!jit) plan.sources["assembler"] = NameOf(assembler.source);

  AddLimits(inventory, request, gpu, assembler, choice, plan, record);
  Remedy way_out;
  for (const Advisory& advisory : AdvisoriesFor(inventory, assembler, gpu.number)) {
    if (way_out.empty()) {
      way_out = AdvisoryRemedy(inventory, request, gpu, assembler, RankOf(choice));
    }
    record.notes.push_back(
        {Code::kAdvisory,
         absl::StrCat(assembler.Label(), " ", advisory.summary,
                      advisory.source.empty() ? "" : ". Source: ", advisory.source),
         way_out});
  }
  record.notes.insert(record.notes.end(), inventory.site_notes.begin(), inventory.site_notes.end());
  const std::string libdevice =
      request.use_bitcode ? AddLibdevice(inventory, assembler, plan, record) : "";
  if (assembler.kind->links_for_itself) {
    record.notes.push_back({Code::kSelfLinking,
                            assembler.Label() + " links for itself, so the plan names no linker",
                            ""});
  } else {
    AddNvlink(inventory, assembler, choice.arch, plan, record);
  }
  AddDriverNotes(inventory.driver, gpu, plan, record);
  const InlinePtx& inline_ptx = plan.nvidia->inline_ptx;
  plan.fingerprint = Fingerprint(
      inventory.llvm, plan, request,
      {assembler.Label(), jit ? inventory.driver.release : assembler.build, choice.arch.Name(),
       libdevice, inline_ptx.target, inline_ptx.ptx_isa.ToString()});
  return plan;
}

}  // namespace isaprobe::internal
