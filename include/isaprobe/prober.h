// Prober: the one object that an embedder holds.
//
//   isaprobe::Prober prober;
//   const absl::StatusOr<isaprobe::Plan>& plan = prober.PlanFor("sm_90");
//   if (!plan.ok()) return plan.status();  // Names the cause and the fix.
//   target->createTargetMachine(triple, plan->llvm.cpu, plan->llvm.features, ...
//
// A Prober asks only what a request needs, and asks it once. It never prints,
// aborts, forks, starts a thread, sets a variable or a signal handler, or
// initialises CUDA or HSA. Every method is thread-safe, and usable in the child
// after a fork. (Listing NVIDIA devices, or meeting cuda-compat, loads NVML, which keeps
// a thread of its own; set Options::gpus or name the GPU to avoid the first.)
//
// Errors have one of three codes:
//   InvalidArgument     a bad option, GPU name, feature name or snapshot
//   FailedPrecondition  no plan is possible with these tools
//   Unavailable         a tool that was needed could not be asked

#ifndef ISAPROBE_PROBER_H_
#define ISAPROBE_PROBER_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "isaprobe/plan.h"
#include "isaprobe/version.h"

namespace isaprobe {

// An nvPTXCompiler that the embedder links, and that Assemble() then calls.
struct LinkedAssembler {
  Version version;  // From nvPTXCompilerGetVersion.
  // Leave these empty to use the facts recorded for that CUDA release.
  std::optional<Version> newest_ptx_isa;
  std::vector<std::string> targets;  // "sm_90", "sm_90a", ...
};

// An LLVM that the caller knows. What is left unset is taken from the last
// recorded release before it, and the plan has a note that says so. An empty
// list means that the back end is absent.
struct LlvmDescription {
  Version version;  // For "24.0.0git", {24, 0, 0}.
  std::string revision;
  std::optional<std::vector<std::string>> sm;  // "sm_90", "sm_90a", ...
  std::optional<std::vector<Version>> ptx;
  std::optional<std::vector<std::string>> gfx;  // "gfx942", ...
  // Whether xnack and sramecc are module flags rather than subtarget features.
  std::optional<bool> amd_module_flags;
  // Whether the AMD triple names the processor. By default as `amd_module_flags`.
  std::optional<bool> amd_subarch;
};

// Whose names for our options a remedy uses.
enum class Audience {
  kCpp,     // Options::driver
  kPython,  // driver=, which is also the C API's key
  kShell,   // --driver
};

// A container image whose files lie in a folder. doctor::OpenImage() makes one.
struct ImageRoot {
  std::string folder;
  std::string name = {};  // For messages.
  std::map<std::string, std::string> variables = {};
  std::string working_folder = {};
  std::vector<std::string> command = {};     // Its entry point, then that one's arguments.
  std::string user = {};                     // By name or number. Empty for root.
  std::shared_ptr<const void> scratch = {};  // A folder that was unpacked goes with the last copy.
};

// Where the facts come from. The defaults probe this machine. Later releases may
// append fields, so set them by name.
struct Options {
  // An LLVM other than the linked one: asked through its llc, or a recorded
  // major release. Set at most one of these, `llvm_library` and `llvm_description`.
  std::string llc;
  std::optional<int> llvm_release;

  // Exactly this assembler (default: $ISA_PROBE_PTXAS), or a recorded CUDA
  // release. Set at most one.
  std::string ptxas;
  std::optional<Version> cuda_release;
  std::optional<LinkedAssembler> nvptxcompiler;

  // Exactly this AMD bitcode folder (default: $ISA_PROBE_DEVICE_LIBS).
  std::string device_libs;

  // Facts about where the code will run. Each one that is set is not probed.
  std::optional<Version> driver;  // The driver's CUDA level, or a release such as 570.86.15.
  std::optional<Version> rocm_version;
  std::optional<std::vector<std::string>> gpus;

  // More places to look, searched before all others.
  std::vector<std::string> cuda_roots;
  std::vector<std::string> rocm_roots;
  std::vector<std::string> site_packages;

  // Built-in absolute locations are looked for under this folder.
  std::string sysroot;
  // A file from Snapshot() to read instead of probing (default:
  // $ISA_PROBE_SNAPSHOT). The LLVM is still the one chosen above.
  std::string snapshot;
  // A site's own known-bad builds (default: $ISA_PROBE_ADVISORIES).
  std::string advisories;
  // The variables to search by, in place of the process's own, which the tools
  // that we run still inherit.
  std::optional<std::map<std::string, std::string>> environment;
  // The deadline for one tool call.
  absl::Duration timeout = absl::Seconds(10);

  // The LLVM inside this shared library or program, which is read, not loaded.
  std::string llvm_library;
  std::optional<LlvmDescription> llvm_description;

  // The content of a snapshot or of an advisories file, for a caller who has it
  // in memory. The path above is then not read, and only names it in errors.
  std::optional<std::string> snapshot_text;
  std::optional<std::string> advisories_text;
  // With a snapshot and no other LLVM named, plan for its LLVM, not the linked one.
  bool llvm_from_snapshot = false;

  Audience audience = Audience::kCpp;

  // A Python interpreter or environment, whose packages count in place of the active one's.
  std::string python;
  // A site's own rows for the doctor's table of builds. Defaults to $ISA_PROBE_BUILDS.
  std::string builds;
  // The doctor's checks, reports, inspections and snapshots are then of this image, as it would run
  // on this machine. `python` and the paths of tools lie inside it. Plans and builds ignore it.
  std::optional<ImageRoot> image;
};

namespace internal {
class ProberAccess;
}  // namespace internal

class Prober {
 public:
  // Probes nothing. A bad option is reported by the first call that follows.
  Prober();
  explicit Prober(Options options);
  // Plans move with the Prober. The one moved from must not be used.
  Prober(Prober&& other) noexcept;
  Prober& operator=(Prober&& other) noexcept;
  ~Prober();

  // The plan, or the refusal. The reference stays valid, and its value
  // unchanged, for the life of the Prober. Asking again takes no lock and makes
  // no system call. An answer shaped by a failure that may pass, such as a
  // timeout, is worked out again after a second, then at doubling intervals.
  const absl::StatusOr<Plan>& PlanFor(absl::string_view gpu) const ABSL_ATTRIBUTE_LIFETIME_BOUND;
  const absl::StatusOr<Plan>& PlanFor(const Request& request) const ABSL_ATTRIBUTE_LIFETIME_BOUND;

  // The fewest plans whose binaries serve all of `gpus`, for Pack(). None means the
  // visible ones, and `request.gpu` must be empty. With `exact`, each GPU keeps its own
  // target. With `portable` and several NVIDIA GPUs, a last plan is for the newest one's PTX.
  absl::StatusOr<std::vector<Plan>> PlanFewest(const std::vector<std::string>& gpus,
                                               const Request& request = {}) const;

  // The visible GPUs, NVIDIA's first. An empty list means that there are none;
  // an error means that they could not be looked for.
  absl::StatusOr<std::vector<Device>> Devices() const;

  // Every fact that a plan rests on, as one line of JSON. It probes everything, unless the facts
  // come from a snapshot. doctor::TakeSnapshot() adds the installed packages.
  absl::StatusOr<std::string> Snapshot() const;

  // Forgets all facts, for example after a toolkit was installed.
  void Refresh();

 private:
  friend class internal::ProberAccess;
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace isaprobe

#endif  // ISAPROBE_PROBER_H_
