// Triton: it brings its own LLVM and ptxas, and a variable can replace the ptxas.

#include "lib/frameworks/triton.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/version.h"
#include "lib/amd/negotiate/rules.h"
#include "lib/elf/library_search.h"
#include "lib/frameworks/frameworks.h"
#include "lib/frameworks/reading.h"
#include "lib/frameworks/recorded.h"
#include "lib/frameworks/rules.h"
#include "lib/llvm/bitcode.h"
#include "lib/model/codes.h"
#include "lib/model/finding.h"
#include "lib/model/framework.h"
#include "lib/model/gpu.h"
#include "lib/model/inventory.h"
#include "lib/model/remedy.h"
#include "lib/model/sm_target.h"
#include "lib/model/tool_kind.h"
#include "lib/support/containers.h"
#include "lib/support/paths.h"
#include "lib/support/shell.h"
#include "lib/support/strings.h"
#include "lib/support/unicode.h"
#include "lib/support/versions.h"
#include "lib/system/explicit_choice.h"
#include "lib/system/files.h"
#include "lib/system/programs.h"
#include "lib/system/search.h"
#include "lib/verdicts/judgement.h"
#include "lib/verdicts/load_findings.h"

namespace isaprobe::internal {
namespace {

constexpr char kPtxasVariable[] = "TRITON_PTXAS_PATH";
constexpr char kSecondVariable[] = "TRITON_PTXAS_BLACKWELL_PATH";
constexpr char kLibdeviceVariable[] = "TRITON_LIBDEVICE_PATH";
constexpr char kLldVariable[] = "TRITON_HIP_LLD_PATH";

// How releases differ in ways that the recorded table does not show. A row holds from its release
// up to the next row's.
struct TritonHabits {
  Version first;
  // If TRITON_PTXAS_PATH names something that does not work, Triton usually falls back to its
  // bundled ptxas. It crashes instead on what it tries to run and cannot, which is one of these.
  enum class Runs { kAnyFile, kAnyExecutable, kAnything } runs;
  Version oldest_cuda;    // An older ptxas lacks an option that it passes, --regAllocOptLevel.
  bool links_libcuda_so;  // Its launcher is linked with -lcuda, and not with libcuda.so.1.
  bool imports_setuptools = false;  // Without requiring it.
};
constexpr TritonHabits kTritonHabits[] = {
    {{3, 0, 0}, TritonHabits::Runs::kAnyFile, {}, true, true},
    {{3, 3, 0}, TritonHabits::Runs::kAnyFile, {}, true},
    {{3, 4, 0}, TritonHabits::Runs::kAnyExecutable, {}, true},
    {{3, 5, 0}, TritonHabits::Runs::kAnything, {}, true},
    {{3, 6, 0}, TritonHabits::Runs::kAnything, {}, false},
    {{3, 7, 0}, TritonHabits::Runs::kAnything, {12, 2}, false}};

const TritonHabits& TritonHabitsOf(const Framework& triton) {
  const TritonHabits* found = kTritonHabits;
  for (const TritonHabits& row : kTritonHabits) {
    if (row.first <= LeadingVersion(triton.version)) found = &row;
  }
  return *found;
}

// That very release, or else the last one before it.
const RecordedTriton& TritonRow(const Framework& triton) {
  const Version version = LeadingVersion(triton.version).value_or(Version{});
  const RecordedTriton* nearest = kRecordedTritons;
  for (const RecordedTriton& row : kRecordedTritons) {
    if (row.version <= version) nearest = &row;
  }
  return *nearest;
}

// A build from a branch has a suffix such as "+git1234".
bool IsRecordedTriton(const Framework& triton) {
  return triton.version == TritonRow(triton).version.ToString();
}

// No shell can export a name with a hyphen, which 3.3 reads.
std::string Exportable(const std::string& variable) {
  return absl::StrContains(variable, '-') ? "" : variable;
}

std::vector<PickedTool> RecordedTools(const RecordedTriton& row) {
  std::vector<PickedTool> tools;
  if (row.second_from > 0) {
    tools.push_back({kPtxas.name, "", *ParseVersion(row.second_ptxas),
                     Exportable(row.second_variable), false, row.second_from});
  }
  tools.push_back({kPtxas.name, "", *ParseVersion(row.ptxas), kPtxasVariable});
  return tools;
}

void AddPtxas(Environment& environment, const std::string& variable, const std::string& own,
              int min_sm, Framework& triton) {
  const std::size_t first = triton.tools.size();
  using Runs = TritonHabits::Runs;
  const Runs runs = TritonHabitsOf(triton).runs;
  const bool runs_any = runs == Runs::kAnything;
  if (const std::optional<std::string> named = environment.search().Variable(variable);
      named && (runs_any || !named->empty())) {
    std::string path = named->substr(0, named->find(" -"));
    if (runs_any && !path.empty()) path = LocateProgram(path, environment.search());
    PickedTool tool = AskTool(environment, kPtxas, path);
    if (path.empty()) tool.problem = variable + " is set, but empty";
    tool.steered = true;
    const FileInfo info = Stat(path);
    const bool raises = runs_any ? path.empty() || (info.Exists() && !info.executable)
                        : runs == Runs::kAnyFile ? info.is_file
                                                 : info.is_folder;
    if (tool.Usable() || tool.interrupted || raises) {
      triton.tools.push_back(std::move(tool));
    } else {
      triton.notes.push_back({Code::kCandidateBroken,
                              absl::StrCat("Triton cannot use ", variable, ": ", tool.problem),
                              "Correct or unset it"});
    }
  }
  triton.tools.push_back(AskTool(environment, kPtxas, own));
  for (std::size_t i = first; i < triton.tools.size(); ++i) {
    triton.tools[i].variable = Exportable(variable);
    triton.tools[i].min_sm = min_sm;
  }
}

void AddTritonPtxas(Environment& environment, Framework& triton) {
  const RecordedTriton& row = TritonRow(triton);
  const std::string backend = JoinPath(triton.folder, "backends/nvidia");
  const std::string variable = row.second_variable;
  const int second_from = row.second_from;
  if (second_from > 0) {
    AddPtxas(environment, variable, JoinPath(backend, "bin/ptxas-blackwell"), second_from, triton);
  }
  if ((second_from == 0 || variable != kSecondVariable) &&
      environment.search().Variable(kSecondVariable)) {
    triton.notes.push_back(
        {Code::kVariableIgnored,
         absl::StrCat(PackageLabel(triton), " does not read ", kSecondVariable)});
  }
  AddPtxas(environment, kPtxasVariable, JoinPath(backend, "bin/ptxas"), 0, triton);
  // conda-forge's build has none of its own, and takes the environment's.
  for (PickedTool& tool : triton.tools) {
    if (!Stat(tool.path).Exists() &&
        Stat(JoinPath(triton.folder, "../../../../conda-meta")).is_folder) {
      PickedTool conda =
          AskTool(environment, kPtxas, RealPath(JoinPath(triton.folder, "../../../../bin/ptxas")));
      conda.variable = tool.variable;
      conda.min_sm = tool.min_sm;
      tool = std::move(conda);
    }
  }
}

void AddTritonLld(Environment& environment, Framework& triton) {
  Search& search = environment.search();
  const std::string named = search.Variable(kLldVariable).value_or("");
  if (Stat(named).is_file) {
    PickedTool& tool = triton.tools.emplace_back(AskTool(environment, kLld, named));
    tool.variable = kLldVariable;
    tool.steered = true;
  }
  const std::string usual =
      FirstFileIn({JoinPath(triton.folder, "backends/amd/llvm/bin"),
                   search.System("/opt/rocm/llvm/bin"), search.System("/usr/bin")},
                  "ld.lld");
  triton.tools.push_back(usual.empty() ? PickedTool{kLld.name, ""}
                                       : AskTool(environment, kLld, usual));
  triton.tools.back().variable = kLldVariable;
}

// A vendor's bitcode that is missing or damaged becomes a tool with a problem.
void CheckBitcode(const char* kind, const std::string& path, Framework& triton) {
  const absl::StatusOr<std::string> bytes = ReadFile(path, kMaxBitcodeBytes);
  const absl::Status status = bytes.ok() ? SummarizeBitcode(*bytes).status() : bytes.status();
  if (status.ok()) return;
  PickedTool& broken = triton.tools.emplace_back(PickedTool{kind, path});
  broken.problem =
      bytes.ok() ? Printable(path) + " is cut short or damaged" : std::string(status.message());
}

bool HasBitcode(Judgement& judgement, const char* kind) {
  const Framework& triton = judgement.framework();
  for (const PickedTool& tool : triton.tools) {
    if (tool.kind != kind) continue;
    judgement.Fail(Code::kFrameworkIncomplete,
                   "cannot compile without its device library: " + tool.problem,
                   absl::StartsWith(tool.path, triton.folder)
                       ? NotInstalledWhole(triton.package, triton.version, "").remedy
                       : Remedy("Correct or unset ", kLibdeviceVariable));
    return false;
  }
  return true;
}

// Some containers have the driver only as libcuda.so.1, which -lcuda does not find.
void CheckLinkName(Environment& environment, Framework& triton) {
  const std::string driver = environment.NewProcess().Find("libcuda.so.1");
  if (driver.empty() || !TritonHabitsOf(triton).links_libcuda_so) return;
  std::vector<std::string> folders = {DirName(driver),
                                      JoinPath(triton.folder, "backends/nvidia/lib")};
  for (const char* variable : {"TRITON_LIBCUDA_PATH", "LIBRARY_PATH"}) {
    for (const Place& folder : environment.search().Folders(variable)) {
      folders.push_back(folder.path);
    }
  }
  for (const char* folder :
       {"/usr/" ISAPROBE_MULTIARCH_LIB, "/usr/lib64", "/usr/lib", "/usr/local/lib"}) {
    folders.push_back(environment.search().System(folder));
  }
  if (!FirstFileIn(folders, "libcuda.so").empty()) return;
  triton.faults.push_back(
      {Code::kHostCompiler,
       absl::StrCat(PackageLabel(triton), " links its launcher with -lcuda, but ",
                    Printable(DirName(driver)), " has only libcuda.so.1"),
       "ln -s libcuda.so.1 " + PrintableShellWord(JoinPath(DirName(driver), "libcuda.so"))});
}

void ReadTriton(Environment& environment, std::vector<Framework>& found) {
  std::optional<Framework> triton = FindFramework(
      environment, "triton",
      {"triton", "pytorch-triton", "triton-nightly", "pytorch-triton-rocm", "triton-rocm"},
      "triton", "__init__.py");
  if (!triton) return;
  if (absl::EndsWith(triton->package, "rocm")) triton->vendor = Vendor::kAmd;
  const std::string library = JoinPath(triton->folder, "_C/libtriton.so");
  if (triton->unread) {
    if (IsRecordedTriton(*triton)) triton->tools = RecordedTools(TritonRow(*triton));
  } else if (NeedLibrary(library, *triton)) {
    ReadLlvm(environment, library, !IsRecordedTriton(*triton), *triton);
    if (!IsRecordedTriton(*triton)) AddUnverified(*triton);
    if (LeadingVersion(triton->version) >= kRecordedTritons[0].version) {
      if (!triton->vendor) AddTritonPtxas(environment, *triton);
      if (!triton->vendor) CheckLinkName(environment, *triton);
      const std::string named = environment.search().Variable(kLibdeviceVariable).value_or("");
      CheckBitcode(
          "libdevice",
          named.empty() ? JoinPath(triton->folder, "backends/nvidia/lib/libdevice.10.bc") : named,
          *triton);
      for (const char* file : {"backends/amd/lib/ocml.bc", "backends/amd/lib/ockl.bc"}) {
        CheckBitcode("device-libs", JoinPath(triton->folder, file), *triton);
      }
      if (TritonRow(*triton).code_object > 0) AddTritonLld(environment, *triton);
    } else if (const std::string own = JoinPath(triton->folder, "third_party/cuda/bin/ptxas");
               Stat(own).Exists()) {
      AddPtxas(environment, kPtxasVariable, own, 0, *triton);
    }
    if (TritonHabitsOf(*triton).imports_setuptools &&
        !environment.session().Python().interpreter.empty() &&
        environment.Module("setuptools").empty()) {
      triton->faults.push_back(
          {Code::kPinUnmet, PackageLabel(*triton) + " imports setuptools, which is not installed",
           Install{Install::With::kPip, "setuptools"}});
    }
    const std::vector<Place> path = environment.search().Folders("PATH");
    if (!environment.search().Variable("CC") && absl::c_none_of(path, [](const Place& folder) {
          return Stat(JoinPath(folder.path, "gcc")).executable ||
                 Stat(JoinPath(folder.path, "clang")).executable;
        })) {
      triton->notes.push_back(
          {Code::kNoCCompiler,
           "Triton builds a launcher before it runs a kernel, and finds no C compiler",
           "Put gcc or clang on PATH, or set CC"});
    }
  }
  found.push_back(*std::move(triton));
}

// Whether its LLVM and its own code can serve the GPU. `name` is spelt as in the lists.
bool CheckTritonKnows(Judgement& judgement, const std::string& name, bool tried, bool worked,
                      std::optional<bool> in_llvm) {
  const bool recorded = IsRecordedTriton(judgement.framework());
  if (recorded ? !tried : !in_llvm.has_value()) {
    judgement.CannotJudge("has not been tried on " + name);
  } else if (recorded ? !worked : !*in_llvm) {
    judgement.Fail(Code::kGpuUnsupported, "cannot compile for " + name);
    return false;
  } else if (tried && !worked) {
    judgement.CannotJudge("is close to a release that cannot compile for " + name);
  }
  if (FindFinding(judgement.framework().notes, Code::kNoCCompiler) != nullptr) {
    judgement.CannotJudge("can run a kernel only if its cache has the launcher");
  }
  return true;
}

void JudgeTritonOnAmd(Judgement& judgement, const std::string& gfx) {
  const Framework& triton = judgement.framework();
  const RecordedTriton& row = TritonRow(triton);
  if (!CheckTritonKnows(
          judgement, gfx, Contains(SplitOn(kTriedGfx, " "), gfx),
          Contains(SplitOn(row.gfx, " "), gfx),
          triton.llvm_gfx.empty() ? std::nullopt : std::optional(Contains(triton.llvm_gfx, gfx)))) {
    return;
  }
  if (const PickedTool* lld = judgement.UseTool(kLld);
      lld != nullptr && LldCodeObject(lld->version) < row.code_object) {
    judgement.FailTool(Code::kToolUnfit,
                       absl::StrCat("uses ", ToolLabel(*lld),
                                    ", which cannot link code object version ", row.code_object));
  }
  RocmRuntime rocm = judgement.inventory().rocm;
  // It prefers the runtime that comes with torch.
  for (const Framework& other : FrameworksOf(judgement.inventory())) {
    if (other.name == "torch" && other.vendor == Vendor::kAmd) rocm = {other.runtime, ""};
  }
  for (const PackageFacts& package : PackagesOf(judgement.inventory())) {
    if (package.name == "torch" && !package.hip.path.empty()) rocm.hip = package.hip;
  }
  const RuntimeSupport support = rocm.Supports(gfx);
  if (!rocm.version && rocm.hip.path.empty()) {
    judgement.CannotJudge("needs a HIP runtime to run its kernels, and no ROCm was found",
                          Remedy("Set ROCM_PATH, or pass ", Use{Control::kRocmVersion, "X.Y"}));
  } else if (support.answer == RuntimeSupport::Answer::kNo) {
    judgement.Fail(Code::kRuntimeTooOld, absl::StrCat("compiles for ", gfx, ", but ", support.why),
                   "Install a newer ROCm");
  } else if (support.answer == RuntimeSupport::Answer::kUnknown) {
    judgement.CannotJudge(absl::StrCat("compiles for ", gfx, ", but ", support.why));
  }
}

void JudgeTriton(Judgement& judgement) {
  const Framework& triton = judgement.framework();
  if (LeadingVersion(triton.version) < kRecordedTritons[0].version) {
    if (judgement.gpu().sm() != nullptr && !triton.tools.empty() &&
        !judgement.CheckAssembler(kPtxas, judgement.gpu().sm()->With(SmSuffix::kBase))) {
      return;
    }
    return judgement.CannotJudge("is older than any release that is recorded");
  }
  if (!HasBitcode(judgement, judgement.gpu().gfx() != nullptr ? "device-libs" : "libdevice")) {
    return;
  }
  if (LeadingVersion(triton.version) > std::end(kRecordedTritons)[-1].version &&
      Release(*LeadingVersion(triton.version)) != Release(std::end(kRecordedTritons)[-1].version)) {
    judgement.CannotJudge("is newer than any release that is recorded");
  }
  if (judgement.gpu().gfx() != nullptr) {
    return JudgeTritonOnAmd(judgement, judgement.gpu().gfx()->processor);
  }
  const RecordedTriton& row = TritonRow(triton);
  const SmTarget gpu = judgement.gpu().sm()->With(SmSuffix::kBase);
  const std::vector<SmTarget> asked = *ParseSmList(row.targets);
  const auto recorded =
      absl::c_find_if(asked, [&](SmTarget target) { return target.number == gpu.number; });
  const SmTarget target = recorded != asked.end() ? *recorded : ArchTarget(gpu);
  if (const PickedTool* ptxas = judgement.Tool(kPtxas)) judgement.verdict().tool = *ptxas;
  if (!CheckTritonKnows(judgement, gpu.Name(), Contains(*ParseSmList(kTriedSm), gpu),
                        recorded != asked.end(),
                        triton.llvm_sm.empty() ? std::nullopt
                                               : std::optional(Contains(triton.llvm_sm, target)))) {
    return;
  }
  const PickedTool* ptxas = judgement.Tool(kPtxas);
  const std::optional<Version> newest = ParseVersion(row.newest_cuda);
  const Version oldest = TritonHabitsOf(triton).oldest_cuda;
  if (ptxas != nullptr && ptxas->steered && newest && Release(ptxas->version) > *newest) {
    return judgement.FailTool(
        Code::kToolUnfit, absl::StrCat("uses ", ToolLabel(*ptxas), ", but takes none newer than ",
                                       newest->ToString()));
  }
  if (ptxas != nullptr && ptxas->Usable() && Release(ptxas->version) < oldest) {
    return judgement.FailTool(
        Code::kToolUnfit, absl::StrCat("uses ", ToolLabel(*ptxas), ", but takes none older than ",
                                       oldest.ToString()));
  }
  judgement.CheckAssembler(kPtxas, target);
}

bool WorksOrLacksRocm(const Inventory& inventory, const Framework& triton, const Gpu& gpu) {
  const Outcome outcome = JudgeByRules(inventory, triton, gpu).outcome();
  return outcome == Outcome::kWorks || (outcome == Outcome::kUnknown && gpu.gfx() != nullptr &&
                                        Contains(SplitOn(kTriedGfx, " "), gpu.gfx()->processor));
}

// The releases that work as they come.
Remedy OtherTriton(const Inventory& inventory, const Framework& triton, const Gpu& gpu) {
  Inventory there = inventory;
  std::vector<const RecordedTriton*> working;
  for (const RecordedTriton& row : kRecordedTritons) {
    Framework other{"triton", "triton", row.version.ToString(), ""};
    other.tools = RecordedTools(row);
    const bool installs =
        inventory.host.python.value_or(Version{4}) >= Version{3, row.python_minor};
    const auto serves = [&](const Peer& peer) {
      there.driver = peer.driver;
      return JudgeByRules(there, other, peer.gpu).outcome() != Outcome::kFails;
    };
    if (installs && WorksOrLacksRocm(inventory, other, gpu) &&
        absl::c_all_of(inventory.peers, serves)) {
      if (!working.empty() && working.back() + 1 != &row) working.clear();
      working.push_back(&row);
    }
  }
  if (working.empty()) {
    return absl::StrCat("No recorded Triton works on ", gpu.Name(), " with this driver and Python");
  }
  const Version first = working.front()->version;
  const std::string from = (first.patch > 0 ? first : Release(first)).ToString();
  const std::string last = working.back()->version.ToString();
  const bool open = working.back() == std::end(kRecordedTritons) - 1;
  Remedy remedy(
      "Install Triton ", from, open ? " or newer" : " to " + last, ": ",
      Install{Install::With::kPip, absl::StrCat("'triton>=", from, open ? "" : ",<=" + last, "'")});
  for (const PickedTool& tool : triton.tools) {
    if (tool.steered && !tool.variable.empty()) remedy.Append(", and unset ").Append(tool.variable);
  }
  // The other release may read it.
  if (FindFinding(triton.notes, Code::kVariableIgnored) != nullptr) {
    remedy.Append(", and unset ").Append(kSecondVariable);
  }
  return remedy;
}

constexpr char kTritonTrial[] = R"(
import triton, triton.language as tl
from triton.backends.compiler import GPUTarget
passed("import", triton.__file__)
@triton.jit
def kernel(data):
    tl.store(data, tl.sum(tl.load(data + tl.arange(0, 256)), 0))
source = triton.compiler.ASTSource
by_position = triton.__version__.startswith(("3.0.", "3.1."))
target = GPUTarget("cuda", sm, 32) if sm else GPUTarget("hip", gpu, 64 if gpu[3] == "9" else 32)
built = triton.compile(source(kernel, {0 if by_position else "data": "*fp32"}), target=target)
passed("compile", f"{len(built.kernel)} bytes")
if run:
    torch = need("torch")
    data = torch.ones(256, device=torch_device(torch))
    with torch.cuda.device(data.device):
        kernel[(1,)](data)
    ran(data[0].item(), 256)
)";

}  // namespace

std::vector<std::pair<std::string, std::string>> TritonVariablesFor(
    const std::map<int, std::string>& ptxas_by_sm) {
  int second_from = std::numeric_limits<int>::max();
  for (const RecordedTriton& row : kRecordedTritons) {
    if (absl::string_view(row.second_variable) == kSecondVariable) {
      second_from = std::min(second_from, row.second_from);
    }
  }
  std::vector<std::pair<std::string, std::string>> variables;
  if (ptxas_by_sm.empty()) return variables;
  if (const auto& [newest, ptxas] = *ptxas_by_sm.rbegin(); newest >= second_from) {
    variables.emplace_back(kSecondVariable, ptxas);
  }
  variables.emplace_back(kPtxasVariable, ptxas_by_sm.begin()->second);
  return variables;
}

extern const Rules kTritonRules = {
    "triton",
    /*other_names=*/"",
    /*packages=*/"triton pytorch-triton triton-nightly pytorch-triton-rocm triton-rocm",
    /*variables=*/"TRITON_*",
    /*signs=*/"triton",
    ReadTriton,
    JudgeTriton,
    OtherTriton,
    kTritonTrial,
    /*may_be_unused=*/false,
    /*compiles=*/true,
};

}  // namespace isaprobe::internal
