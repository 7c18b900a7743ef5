// What an error is explained from, and the explanations that take more than a sentence.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_DIAGNOSIS_EVIDENCE_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_DIAGNOSIS_EVIDENCE_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "isaprobe/plan.h"
#include "isaprobe/version.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/remedy.h"
#include "lib/doctor/commands/diagnosis/clues.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/environment.h"

namespace isaprobe::internal {

struct Evidence {
  const Inventory& inventory;
  const Environment& environment;
  absl::string_view text;  // From PlainErrorText().
  const std::vector<Gpu>& gpus;
  // The GPU that the error names, else the first one of the vendor.
  std::optional<Gpu> nvidia;
  std::optional<Gpu> amd;
  const Clues& clues;
  Installation* installation;  // Null if the machine is not at hand.

  bool Says(absl::string_view phrase) const { return absl::StrContains(text, phrase); }
  std::optional<Version> VersionAfter(absl::string_view lead) const;
  absl::StatusOr<Plan> PlanFor(const Gpu& gpu, const Request& request = {}) const;
};

// A finding, before it is given the code of its error.
struct Explanation {
  std::string message;
  Remedy remedy = {};
};

// The error is another process's, so these are shell commands whoever reads them.
std::string ShellCommand(absl::string_view command, const std::optional<Gpu>& gpu);
std::string UseEnv(const std::optional<Gpu>& gpu);

// How to get `gpu` built here: by pointing the tool at the plan, or else as the refusal says.
Remedy RemedyFromPlan(const Evidence& evidence, const std::optional<Gpu>& gpu,
                      const Request& request = {});

// "; here that fits /usr/bin/ptxas (ptxas 12.0.140)", or "".
std::string Suspects(const Inventory& inventory, absl::FunctionRef<bool(const Program&)> fits);

// For a program with no code for an AMD GPU: the variables that may do instead of another build.
Remedy AmdWorkarounds(const Evidence& evidence);

using Explain = Explanation(const Evidence& evidence);
// In explain_build.cpp.
Explain UnsupportedVersion, TargetNotDefined, UnrecognizedProcessor, PtxBelowTarget,
    WrongArchitecture, NoLibdevice, NoRocmLibrary, BitcodeTooNew, LinkerTooOld, NoLld, NoPtxas,
    SourcesOutOfStep, NoCxxHeaders;
// In explain_limits.cpp.
Explain TooMuchSharedMemory, TooMuchTensorMemory, TooLargeABlock;
// In explain_run.cpp.
Explain UnsupportedToolchain, NoBinary, BadCodeObject, LibraryNotLoaded, SymbolNotFound,
    NoSuchBuild, DriverTooOld, CudnnTooOld, StubLoaded;

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_DIAGNOSIS_EVIDENCE_H_
