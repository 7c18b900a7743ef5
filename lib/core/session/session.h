// Joins probing to negotiation: it probes what each question needs, once.

#ifndef ISAPROBE_LIB_CORE_SESSION_SESSION_H_
#define ISAPROBE_LIB_CORE_SESSION_SESSION_H_

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "isaprobe/plan.h"
#include "isaprobe/prober.h"
#include "lib/core/model/decision.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/system/provider.h"
#include "lib/core/system/python.h"
#include "lib/core/system/search.h"

namespace isaprobe::internal {

// How many of the options that replace the linked LLVM are set.
int NamedLlvms(const Options& options);

// Not thread-safe; Prober adds that. Its errors have yet to be worded.
class Session final : public Surroundings {
 public:
  static absl::StatusOr<std::unique_ptr<Session>> Open(Options options);

  Decision Decide(const Gpu& gpu, const Request& request);
  // The same for a GPU from Devices(), whose notes the plan repeats.
  Decision DecideForDevice(const Gpu& gpu, const Request& request);
  // For `request.gpu`, or if that is empty for the first visible device.
  Decision Decide(const Request& request);

  const DeviceList& Devices();
  // The distinct targets of Devices(), or why there are none.
  absl::StatusOr<std::vector<Gpu>> VisibleGpus() { return Devices().Gpus(); }

  // The driver's CUDA level or ROCm's version, for which no other tool is looked for.
  std::optional<Version> RuntimeOf(Vendor vendor);

  // Examines every candidate; those that are slow to ask only if `thorough`.
  const Inventory& ProbeEverything(bool thorough);
  // The GPUs, the driver, ROCm and the host. Tools are found, but not asked.
  const Inventory& ProbeMachine();
  // The inventory so far, with what lies around its tools.
  const Inventory& WithSurroundings();
  // Only what has been needed so far.
  const Inventory& inventory() const { return inventory_; }
  // What a library above this one has read, which should last as long as these facts do.
  struct Attachment {
    virtual ~Attachment() = default;
  };
  std::unique_ptr<Attachment>& attachment() { return attachment_; }

  // A Session that has these facts and probes nothing, as if they were a snapshot's.
  std::unique_ptr<Session> Over(Inventory inventory) const;
  // A Session with this one's LLVM, driver and GPUs, which must have been probed, and with the
  // software that `options` lead to. It is for use in an ImageScope.
  absl::StatusOr<std::unique_ptr<Session>> Inside(Options options) const;
  // With both back ends, and every processor's features.
  const LlvmFacts& Llvm();

  // Whether the answer for `gpu` rests on a failure that might not happen again.
  // An empty name stands for the visible devices.
  bool HasPassingFailure(const std::string& gpu) const;

  // For a Session that replaces `earlier`: a tool that gave no answer then has only
  // `patience` now, unless there is no plan without it.
  void Succeed(const Session& earlier, absl::Duration patience);
  // A note on each tool that has not given its answer.
  std::vector<Finding> Unanswered() const;

  Audience audience() const { return options_.audience; }
  const Options& options() const override { return options_; }
  bool from_snapshot() const override {
    return !options_.snapshot.empty() || options_.snapshot_text;
  }
  Search& search() override { return search_; }
  const PythonEnvironment& Python() override;
  const std::vector<Place>& Installs(Vendor vendor) override;

 private:
  explicit Session(Options options);

  absl::Status LoadFiles();
  absl::Status ChooseLlvm();
  absl::Status TakeOptions();

  void NeedBackEnd(Vendor vendor);
  // Lists the vendor's candidates. Of the kinds that are slow to ask, only those that `wanted`
  // picks.
  void FindCandidates(Vendor vendor, absl::FunctionRef<bool(const ToolKind&)> wanted);
  void FindWith(const Provider& provider);
  // Unless `fully`, a tool that is seen for the first time may be left `presumed`.
  void Examine(const Wanted& wanted, bool fully);
  void AskTools(const Provider& provider, const std::vector<Program*>& tools, bool fully);
  // Makes the tools that were cut short unexamined again. Returns whether there were any.
  bool EndHurry();

  Options options_;
  Search search_;
  Inventory inventory_;
  std::unique_ptr<Attachment> attachment_;
  std::optional<PythonEnvironment> python_;
  std::map<Vendor, std::vector<Place>> installs_;
  bool llvm_is_linked_ = false;
  std::map<std::string, std::string> hurried_;  // Tools' paths, and their earlier problems.
  absl::Duration patience_;
  // What has been probed, or needs no probing.
  std::set<Vendor> back_ends_read_;
  std::set<const Provider*> kinds_found_;
  bool devices_known_ = false;
  bool host_known_ = false;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SESSION_SESSION_H_
