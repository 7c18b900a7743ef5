// What the isa-probe program does, as functions that return plain values
// (CMake: isaprobe::doctor). isaprobe/doctor_output.h prints them.
//
//   isaprobe::Prober prober;
//   isaprobe::doctor::Query query;
//   query.request.require = {"wgmma"};
//   absl::StatusOr<isaprobe::doctor::Checks> checks = isaprobe::doctor::Check(prober, query);
//   if (checks.ok() && !checks->passed()) std::cerr << isaprobe::doctor::ToText(*checks);
//
// Each function takes what it cannot do without, then a Query, then options.
// It takes its facts from a Prober, is thread-safe, and has that class's error
// codes. docs/cli.md describes each under its command's name.
// Later releases may append fields to these structs and values to these enums.

#ifndef ISAPROBE_DOCTOR_H_
#define ISAPROBE_DOCTOR_H_

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "isaprobe/build.h"
#include "isaprobe/launch.h"
#include "isaprobe/plan.h"
#include "isaprobe/prober.h"
#include "isaprobe/version.h"

namespace isaprobe::doctor {

// One request, for several GPUs.
struct Query {
  // For Check(), a GPU may have a driver or ROCm release of its own, as in "T4@535".
  // Each may be a list, as in "sm_90,gfx942", but not blank. None means the visible
  // GPUs; if there are none, that is the error "no-gpu" unless a function says otherwise.
  std::vector<std::string> gpus;
  Request request;  // Its `gpu` must be empty.
};

struct FleetInput {
  // Files of snapshots, folders of *.json files, or pipes; "-" is standard input.
  std::vector<std::string> paths;
  // The same in memory, as gathered from TakeSnapshot().
  std::vector<std::string> texts;
};

// ---- plan

struct Answer {
  std::string gpu;
  absl::StatusOr<Plan> plan;
};

struct Plans {
  std::vector<Answer> answers;  // One for each distinct GPU.
};

absl::StatusOr<Plans> PlanAll(const Prober& prober, const Query& query = {});

// ---- report

// How a candidate fared for one GPU.
struct Standing {
  enum class Kind {
    kChosen,
    kBroken,  // It cannot be used at all.
    kUnfit,   // It cannot serve this request.
    kWorse,   // Another gives a better plan.
    kLater,   // Another is as good, and comes first.
  };
  Kind kind = Kind::kChosen;
  std::string reason;
};

// A tool or bitcode that was found.
struct Candidate {
  std::string kind;  // "ptxas", "nvlink", "libdevice", "device-libs", "ld.lld", ...
  std::string path;  // Empty for a recorded or supplied one.
  std::string origin;
  std::string version;                        // For people. Empty if it has none.
  std::string source;                         // As in Plan::sources.
  std::string problem;                        // Why it cannot be used at all, if so.
  std::map<std::string, Standing> standings;  // By GPU, where it played a part.
};

struct Diagnosis {
  // The known errors in the text. If there is none, one with the code "likely-cause" or
  // "unknown-error".
  std::vector<Note> causes;
  // What else is wrong with this machine, which may have nothing to do with the text.
  std::vector<Note> faults;
  // Set if the text describes another machine, which was then judged in place of this one.
  std::string pasted_machine = {};
};

struct FrameworkVerdict {
  enum class Result { kWorks, kFails, kUnknown };
  std::string gpu;
  Result result = Result::kUnknown;
  std::optional<Tool> assembler;  // What makes its machine code there: ptxas, NVRTC, ld.lld, ...
  std::vector<Note> notes;        // Why it fails, then warnings.
  std::optional<Version> runtime =
      {};  // The driver's CUDA level, or the ROCm, that it was judged with.
  // False for a package that was not asked about, or is not meant for this GPU. It then has no
  // part in the exit status.
  bool counts = true;
  std::vector<std::string> evidence = {};  // Why it works, and what it does without. For people.
};

// An installed framework. docs/frameworks.md has the rules for each.
struct Framework {
  std::string name;  // "triton", "jax", "torch", "tensorflow", "numba-cuda", "cupy" or "julia"
  std::string version;
  std::string path;
  std::optional<Version> llvm;       // The one that it embeds.
  std::optional<Version> runtime;    // The CUDA or ROCm that it was built for.
  std::vector<std::string> kernels;  // The targets that it ships: "sm_90", "compute_90", "gfx942"
  std::vector<std::pair<std::string, Tool>> tools;  // Those that it picks, each with its kind.
  std::map<std::string, std::string> libraries;     // Those that it loads. Snapshots have none.
  std::vector<Note> notes;                          // What holds whatever the GPU.
  std::vector<FrameworkVerdict> verdicts;
};

// A package that holds or needs GPU code.
struct JudgedPackage {
  std::string name;
  std::string version;
  std::vector<FrameworkVerdict> verdicts;
};

// One of Report::problems, or a refused plan, in words that name no folder, user or host.
struct ProblemSummary {
  std::string code;
  std::string package;                 // Empty if it is the machine's.
  std::vector<std::string> libraries;  // Those that it is about, without their folders.
  std::string install;                 // The command of its fix, if that only names packages.
};

struct Report {
  struct Driver {
    std::string kind;  // "absent", "installed", "compat", "stub", "mismatch" or "broken"
    std::optional<Version> cuda;
    std::string release;
    std::string path;
    std::string source;
    std::optional<Note> note;  // What is unusual about it.
  };
  struct Rocm {
    std::optional<Version> version;
    std::string root;
    std::string source;
  };
  struct Llvm {
    LlvmDescription description;  // With every field set.
    std::string source;
    std::string llc;
    std::string library;
    std::string amd_library;
    std::vector<std::string> assumed;  // The facts in `description` that are not known.
  };

  std::vector<Device> devices;
  std::vector<Note> device_notes;
  std::vector<Note> device_errors;  // Why a vendor's GPUs could not be looked for.
  Driver driver;
  Rocm rocm;
  Llvm llvm;
  Plans plans;
  // With no GPU: what one would get here, or with a recorded CUDA if there is no toolchain.
  std::optional<Plan> example;
  Diagnosis diagnosis;  // Of ReportOptions::error_text.
  std::vector<Candidate> candidates;
  std::map<std::string, std::string> variables;  // Those that were read, if set.
  std::vector<std::string> searched;
  std::optional<std::vector<Framework>> frameworks;  // Unset if a snapshot does not tell.
  std::vector<JudgedPackage> packages = {};
  std::vector<Note> problems = {};  // What keeps the machine or a package from working.
  std::vector<ProblemSummary> problem_summaries = {};
};

struct ReportOptions {
  // Also examine the libraries that are slow to ask, such as nvJitLink.
  bool thorough = false;
  // Another tool's output, as for Diagnose().
  std::optional<std::string> error_text;
  // Programs or libraries to judge as if that text named them.
  std::vector<std::string> programs = {};
};

// It succeeds even with no GPU, toolchain or plan.
absl::StatusOr<Report> MakeReport(const Prober& prober, const Query& query = {},
                                  const ReportOptions& options = {});

// Explains another tool's output from this machine's facts. The text may be
// UTF-8 or UTF-16, of up to 16 MiB. It needs no GPU.
absl::StatusOr<Diagnosis> Diagnose(const Prober& prober, absl::string_view error_text,
                                   const Query& query = {});

// ---- check

struct Requirements {
  std::vector<std::string> ranges;      // "cuda>=12.8,<13", "glibc>=2.38", "torch>=2.7"
  std::vector<std::string> frameworks;  // Those that must be installed and work: "jax".
  // Judge on these nodes, not on the Prober's machine. The packages are each node's own, unless
  // Options::python names others.
  FleetInput fleet = {};
  // A CUDA or HIP source file must build with this machine's tools, and so must an extension of
  // the torch that is installed.
  bool build = false;
};

struct CheckResult {
  enum class Grade { kPass, kWarn, kFail, kUnknown };
  Grade grade = Grade::kPass;
  Note note;
  std::string gpu;  // Empty if it is about the machine.
  std::string machine =
      {};  // The GPU with its driver, as in "sm_75@12.2", which starts the message.
  std::string package = {};             // The package or framework that it is about, if any.
  std::vector<std::string> nodes = {};  // Of a fleet, those that fail this or cannot be judged.
};

struct Checks {
  std::vector<CheckResult> results;
  bool could_not_ask = false;  // A tool that was needed could not be asked.
  std::vector<JudgedPackage> packages = {};

  // Whether nothing failed, and all that was asked about could be judged.
  bool passed() const;
};

// An unmet requirement, or a missing GPU, is a result and not an error: see passed().
absl::StatusOr<Checks> Check(const Prober& prober, const Query& query = {},
                             const Requirements& requirements = {});

// ---- choose

// What to install for the GPUs of one vendor.
struct ChosenSet {
  std::vector<std::string> machines;      // Each GPU with its driver, as in "sm_75@12.2".
  std::vector<std::string> requirements;  // "torch==2.10.0". Empty if no set serves them all.
  std::string index;                      // Where they are, if not on the default one: "cu126".
  std::string command;                    // For the installer in use.
  std::vector<Note> notes;                // What else to know; or with no set, why there is none.
};

struct Choices {
  std::vector<ChosenSet> sets;
  std::optional<Version> python;  // The one that they are for, if it is known.
};

// The newest builds of `packages`, such as "torch" or "jax<0.10", that serve all the machines.
// Those are as for Check(). It reads only the table of builds, and needs no network.
absl::StatusOr<Choices> Choose(const Prober& prober, const std::vector<std::string>& packages,
                               const Query& query = {}, const FleetInput& fleet = {});

// ---- env

struct Exports {
  std::vector<std::pair<std::string, std::string>> variables;
  std::vector<Note> warnings;
};

struct ExportOptions {
  // In place of the plans, choose a toolkit and a host compiler with which a source file builds.
  // A GPU may then have a driver of its own, as for Check(). If there are none, that is the error.
  bool build = false;
};

// The variables that point unmodified tools at the plans. A GPU's refusal is the error.
absl::StatusOr<Exports> ExportVariables(const Prober& prober, const Query& query = {},
                                        const ExportOptions& options = {});
// Only the lists of architectures, which need no toolchain.
absl::StatusOr<Exports> ExportArchitectures(const Prober& prober, const Query& query = {});

enum class FlagFormat { kClang, kLlc, kMlir, kLit };

struct Flags {
  struct Line {
    std::string gpu;
    std::vector<std::string> words;  // Not quoted.
    std::string prologue;            // What the module itself must start with, if anything.
  };
  std::vector<Line> lines;
  std::vector<Note> warnings;
};

absl::StatusOr<Flags> ExportFlags(const Prober& prober, FlagFormat format, const Query& query = {});

// ---- verify

struct VerifyStep {
  enum class Result { kPassed, kFailed, kCouldNotRun, kNotAsked };
  std::string name;  // "plan", "import", "compile", "bitcode", "assemble", "link", "build" or "run"
  Result result = Result::kNotAsked;
  std::string detail;
};

struct Verification {
  Answer answer;
  std::vector<VerifyStep> steps;
  std::string framework;  // If set, that one was tried, and `answer` has only the GPU.
};

struct Verifications {
  std::vector<Verification> each;
};

struct VerifyOptions {
  bool run = false;  // Also launch the kernel, and check its result.
  // The program isa-probe-verify, which holds LLVM's code generators. By default
  // it is in libexec/isa-probe, beside the folder of the file that this code is in.
  std::string helper;
  std::string framework;  // Have this installed framework compile the kernel, in place of the plan.
  // In place of the plan, have nvcc or hipcc build a source file, and torch an extension.
  bool build = false;
};

// Builds a kernel with each plan's tools. All of it, CUDA included, runs in child processes.
absl::StatusOr<Verifications> Verify(const Prober& prober, const Query& query = {},
                                     const VerifyOptions& options = {});

// ---- compile

struct CompileOptions : BuildOptions {
  std::vector<std::string> bitcode;  // As in isaprobe/codegen.h.
  // A file to write the binary to. A failure leaves none, or the old one whole.
  std::string output;
  std::string helper;  // As in VerifyOptions.
  // Every kernel must fit this launch, and gets its `blocks_per_sm`.
  std::optional<Launch> launch = {};
};

struct Compilation {
  std::vector<Plan> plans;  // Those that it was built to.
  std::string format;       // "cubin", "ptx", "hsaco", "amdgcn", "fatbin" or "bundle"
  Binary binary;
  std::string output;
  std::vector<Note> warnings;  // The plans' notes that matter to the binary.
};

// As codegen::Compile(), for IR as text or bitcode, of up to 512 MiB. LLVM runs in a child
// process, so nothing in the IR can abort this one, and no code generator need be linked.
absl::StatusOr<Compilation> Compile(const Prober& prober, absl::string_view ir,
                                    const Query& query = {}, const CompileOptions& options = {});

// ---- diff

struct TargetDiff {
  struct Side {
    std::string target;
    std::vector<std::string> only;  // The features that the other side lacks.
    std::map<std::string, std::string> properties;
  };
  Side a;
  Side b;
};

// `query` must name exactly two targets.
absl::StatusOr<TargetDiff> DiffTargets(const Prober& prober, const Query& query);

// ---- snapshot and fleet

// As Prober::Snapshot(), with the installed packages too.
absl::StatusOr<std::string> TakeSnapshot(const Prober& prober);
// Writes that to a file, of which a reader never sees a part.
absl::Status SaveSnapshot(const Prober& prober, const std::string& path);
// A note on each tool that timed out or was killed, and so is unusable in a snapshot taken now.
absl::StatusOr<std::vector<Note>> UnansweredTools(const Prober& prober);
// The same snapshot, compressed if this LLVM has zlib.
std::string PackSnapshot(absl::string_view snapshot);

struct FleetGroup {
  std::vector<std::string> nodes;
  std::map<std::string, std::string> facts;  // For people; releases add keys.
  // The keys of `facts` whose values are not those of the largest group.
  std::vector<std::string> differences;
  std::vector<Framework> frameworks;  // Those of its first node, judged for that one's GPUs.
};

struct FleetTarget {
  std::string target;
  std::string kind;  // "cubin", "ptx" or "code-object"
  std::vector<std::string> gpus;
};

struct Fleet {
  std::size_t node_count = 0;
  std::vector<FleetGroup> groups;   // Largest first.
  std::vector<FleetTarget> common;  // One target for all, for each vendor that has one.
  std::vector<FleetTarget> cover;   // The fewest binaries that serve all.
  std::vector<Note> notes;
};

// Each node keeps its snapshot's LLVM, unless the Prober's options name another.
absl::StatusOr<Fleet> SummarizeFleet(const Prober& prober, const FleetInput& input);

struct SnapshotDiff {
  struct Change {
    std::string fact;  // A key of FleetGroup::facts, a tool's kind, "$VARIABLE", or "plan GPU".
    std::string a;
    std::string b;
  };
  std::string a;  // The two inputs' names.
  std::string b;
  std::vector<Change> changes;
};

// `input` must hold exactly two snapshots. Their LLVMs are as for SummarizeFleet().
absl::StatusOr<SnapshotDiff> DiffSnapshots(const Prober& prober, const FleetInput& input);

// ---- pins

// One project's choice of another's commit.
struct Pin {
  enum class State { kSame, kDiffers, kUnknown };
  std::string parent;   // "reactant", "enzyme-jax", "jax", "xla" or "triton"
  std::string project;  // One of those, or "llvm".
  std::string commit;   // Or a tag, or for an override by a folder that one's commit.
  std::string file;
  bool is_override = false;  // It replaces the pin of the project's own parent.
  // How it compares with the project's checkout, or for an override with the pin that it replaces.
  State state = State::kUnknown;
};

struct Checkout {
  std::string project;
  std::string path;
  std::string commit;  // Empty if it has no git history.
};

struct Pins {
  std::vector<Checkout> checkouts;
  std::vector<Pin> pins;  // From the top of the chain down.
  std::vector<Note> notes;
};

// Each folder is a checkout, or holds some. The Prober supplies the toolchains' headers.
absl::StatusOr<Pins> TracePins(const Prober& prober, const std::vector<std::string>& folders);

// ---- overlay

struct Overlay {
  std::string root;
  std::string bitcode;  // The folder that the device libraries come from.
  std::size_t links_made = 0;
  std::size_t links_removed = 0;
  std::vector<std::string> conflicts;  // Someone else's entries, which were left alone.
  std::vector<Note> warnings;
};

// Links a scattered ROCm into `folder`, which it makes or updates under a file lock.
absl::StatusOr<Overlay> MakeOverlay(const Prober& prober, const std::string& folder,
                                    const Query& query = {});

}  // namespace isaprobe::doctor

#endif  // ISAPROBE_DOCTOR_H_
