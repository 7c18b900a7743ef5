#include "lib/doctor/commands/report/report.h"

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "isaprobe/doctor.h"
#include "isaprobe/plan.h"
#include "isaprobe/prober.h"
#include "lib/core/elf/elf_library.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/decision.h"
#include "lib/core/model/driver_note.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/session/session.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/explicit_choice.h"
#include "lib/core/vendors/negotiate.h"
#include "lib/doctor/commands/common/describe.h"
#include "lib/doctor/commands/common/query.h"
#include "lib/doctor/commands/common/toolchain_choice.h"
#include "lib/doctor/commands/diagnosis/diagnosis.h"
#include "lib/doctor/commands/diagnosis/faults.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/read/machines/machines.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {
namespace {

constexpr std::size_t kMaxErrorBytes = std::size_t{16} << 20;

// With no GPU, shows what the tools here, or else a recorded CUDA, would do.
std::optional<GpuDecision> Example(const Inventory& inventory, const Request& request) {
  const Gpu hopper(SmTarget{90});
  for (const Gpu& gpu : {hopper, Gpu(GfxTarget{"gfx942"})}) {
    if (gpu == hopper ? inventory.assemblers.empty() : inventory.device_libs.empty()) continue;
    Decision decision = NegotiateAsIs(inventory, gpu, request);
    if (decision.plan.ok()) return GpuDecision{gpu, std::move(decision)};
  }
  Inventory what_if;
  what_if.llvm = inventory.llvm;
  what_if.assemblers = {RecordedCudaReleases().back()};
  Decision decision = NegotiateAsIs(what_if, hopper, request);
  if (!decision.plan.ok()) return std::nullopt;
  return GpuDecision{hopper, {std::move(decision.plan), {}, {}}};
}

std::optional<doctor::Standing> StandingOf(const Candidate& candidate, const Decision& decision) {
  using Kind = doctor::Standing::Kind;
  constexpr Kind kKindOfLoss[] = {Kind::kBroken, Kind::kUnfit, Kind::kWorse, Kind::kLater};
  if (const auto loser = decision.losers.find(candidate.path); loser != decision.losers.end()) {
    return doctor::Standing{kKindOfLoss[static_cast<int>(loser->second.kind)],
                            loser->second.reason};
  }
  if (!decision.plan.ok()) return std::nullopt;
  const Plan& plan = *decision.plan;
  const bool chosen =
      (plan.linker && plan.linker->path == candidate.path) ||
      (plan.nvidia && plan.nvidia->assembler && plan.nvidia->assembler->path == candidate.path) ||
      (!plan.bitcode.empty() &&
       (plan.amd ? DirName(plan.bitcode[0]) : plan.bitcode[0]) == candidate.path);
  return chosen ? std::optional(doctor::Standing{}) : std::nullopt;
}

std::vector<doctor::Candidate> DescribeCandidates(const Inventory& inventory,
                                                  const std::vector<GpuDecision>& decisions) {
  std::vector<doctor::Candidate> rows;
  const auto add = [&](const char* kind, const Candidate& candidate, const std::string& version) {
    doctor::Candidate row{kind,
                          candidate.path,
                          candidate.origin.Label(),
                          candidate.Usable() ? version : "",
                          NameOf(candidate.source),
                          candidate.problem,
                          {}};
    for (const auto& [gpu, decision] : decisions) {
      if (auto standing = StandingOf(candidate, decision)) {
        row.standings[gpu.Name()] = *std::move(standing);
      }
    }
    rows.push_back(std::move(row));
  };
  const auto add_tools = [&](ToolList list) {
    for (const Program& tool : inventory.Tools(list)) {
      add(tool.kind->name, tool, tool.version.ToString());
    }
  };
  add_tools(ToolList::kAssemblers);
  add_tools(ToolList::kNvlinks);
  for (const Libdevice& libdevice : inventory.libdevices) add("libdevice", libdevice, "");
  for (const DeviceLibs& libs : inventory.device_libs) {
    add(kDeviceLibsKind, libs, libs.files.empty() ? "empty" : "LLVM " + libs.producer.ToString());
  }
  add_tools(ToolList::kLlds);
  add_tools(ToolList::kOthers);
  return rows;
}

doctor::Report::Llvm DescribeLlvmInUse(const LlvmFacts& facts) {
  doctor::Report::Llvm llvm{{facts.version,
                             facts.revision,
                             {},
                             facts.ptx,
                             facts.gfx,
                             facts.amd_module_flags,
                             facts.amd_subarch},
                            NameOf(facts.source),
                            facts.llc,
                            facts.library,
                            facts.amd_generator ? facts.amd_generator->library : "",
                            {}};
  std::vector<std::string>& sm = llvm.description.sm.emplace();
  for (const SmTarget target : facts.sm) sm.push_back(target.Name());
  for (const LlvmFact fact : facts.assumed) llvm.assumed.push_back(NameOf(fact));
  return llvm;
}

// Messages hold paths, so nothing is taken from their text.
doctor::ProblemSummary SummaryOf(const Finding& finding, const std::string& package) {
  doctor::ProblemSummary summary{NameOf(finding.code), package, {}, ""};
  for (const std::string& name : finding.names) {
    const std::string file = BaseName(name);
    if (IsNvidiaLibrary(file) || IsAmdLibrary(file)) AddOnce(summary.libraries, file);
  }
  const std::vector<Install> installs = finding.remedy.Installs();
  if (!installs.empty()) summary.install = Remedy(installs[0]).WordedFor(Audience::kShell);
  return summary;
}

void DescribeMachine(const Inventory& inventory, Audience audience, doctor::Report& report) {
  report.devices = inventory.devices.AsDevices();
  report.device_notes = Worded(inventory.devices.notes, audience);
  report.device_errors = Worded(inventory.devices.FailuresToTell(), audience);
  const Driver& driver = inventory.driver;
  report.driver = {NameOf(driver.kind), driver.cuda,           driver.release,
                   driver.path,         NameOf(driver.source), {}};
  if (const std::optional<Finding> note = DriverNote(driver)) {
    report.driver.note = Worded(*note, audience);
  }
  report.rocm = {inventory.rocm.version, inventory.rocm.root, NameOf(inventory.rocm.source)};
  report.llvm = DescribeLlvmInUse(inventory.llvm);
  report.variables = inventory.variables;
}

}  // namespace

absl::StatusOr<doctor::Report> MakeReport(Session& session, const doctor::Query& query,
                                          const doctor::ReportOptions& options) {
  ISAPROBE_ASSIGN_OR_RETURN(const std::vector<Gpu> gpus, ChosenGpusIfAny(session, query));
  ISAPROBE_ASSIGN_OR_RETURN(
      Machine machine,
      ThisMachine(session, options.thorough || AssemblerKind(query.request.route).slow_to_ask));
  machine.gpus = gpus;
  machine.gpus_are_named = !query.gpus.empty();
  std::vector<Machine> machines = {std::move(machine)};
  AddSourceBuilds(session, /*asked=*/{}, machines);
  const JudgedMachine judged = JudgeMachine(std::move(machines[0]));
  const Inventory& inventory = judged.machine.inventory;
  std::vector<GpuDecision> decisions;
  if (!gpus.empty()) {
    ISAPROBE_ASSIGN_OR_RETURN(decisions, DecideAll(session, query));
  }
  for (const auto& [gpu, decision] : decisions) {
    if (absl::IsInvalidArgument(decision.plan.status())) return decision.plan.status();
  }
  doctor::Report report;
  DescribeMachine(inventory, session.audience(), report);
  if (judged.machine.environment->known != Environment::Known::kNothing) {
    report.frameworks = DescribeFrameworks(judged, session.audience());
  }
  report.packages = DescribePackages(judged, session.audience());
  for (const Fault& fault : FaultsOf(judged)) {
    if (!fault.is_certain) continue;
    report.problems.push_back(Worded(fault.finding, session.audience()));
    report.problem_summaries.push_back(SummaryOf(fault.finding, fault.package));
  }
  for (const auto& [gpu, decision] : decisions) {
    // Installed packages need no plan of ours.
    if (decision.plan.ok() || !report.packages.empty()) continue;
    report.problem_summaries.push_back(SummaryOf(FindingOf(decision.plan.status()), ""));
  }
  report.plans = WordedPlans(decisions, session.audience());
  if (std::optional<GpuDecision> example =
          gpus.empty() ? Example(inventory, query.request) : std::nullopt) {
    report.example = *example->decision.WordedFor(session.audience());
    decisions.push_back(*std::move(example));
  }
  report.candidates = DescribeCandidates(inventory, decisions);
  std::set<absl::string_view> seen;
  for (const std::string& place : session.search().log()) {
    if (seen.insert(place).second) report.searched.push_back(place);
  }
  if (options.error_text) {
    ISAPROBE_ASSIGN_OR_RETURN(report.diagnosis,
                              MakeDiagnosis(session, *options.error_text, query, options.programs));
  }
  return report;
}

absl::StatusOr<doctor::Diagnosis> MakeDiagnosis(Session& session, absl::string_view error_text,
                                                const doctor::Query& query,
                                                const std::vector<std::string>& programs) {
  for (const std::string& program : programs) {
    const absl::Status status = ElfLibrary::Open(LocateProgram(program, session.search())).status();
    if (!status.ok()) {
      return Refusal(
          Code::kCannotRead,
          absl::StrCat(Quoted(program), " is not a program or shared library that can be read"),
          "Name the compiled file itself, and not a script");
    }
  }
  if (error_text.size() > kMaxErrorBytes) {
    return Refusal(Code::kBadUsage,
                   absl::StrCat("the error text is longer than ", kMaxErrorBytes, " bytes"),
                   "Pass the end of the log, as with `tail -n 1000`");
  }
  ISAPROBE_ASSIGN_OR_RETURN(const std::vector<Gpu> gpus, ChosenGpusIfAny(session, query));
  ISAPROBE_ASSIGN_OR_RETURN(const Diagnosed diagnosed,
                            Diagnose(error_text, session, gpus, !query.gpus.empty(), programs));
  const auto& [causes, faults, machine] = diagnosed;
  return doctor::Diagnosis{Worded(causes, session.audience()), Worded(faults, session.audience()),
                           machine};
}

}  // namespace isaprobe::internal
