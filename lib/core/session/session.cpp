#include "lib/core/session/session.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <variant>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/subprocess.h"
#include "lib/core/amd/probe/device_libs.h"
#include "lib/core/amd/probe/devices.h"
#include "lib/core/amd/probe/discovery.h"
#include "lib/core/elf/library_search.h"
#include "lib/core/llvm/subtargets.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/remedy.h"
#include "lib/core/nvidia/negotiate/choice.h"
#include "lib/core/nvidia/probe/discovery.h"
#include "lib/core/nvidia/probe/driver.h"
#include "lib/core/nvidia/probe/libdevice.h"
#include "lib/core/session/around.h"
#include "lib/core/session/host.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/programs.h"
#include "lib/core/vendors/negotiate.h"
#include "lib/core/vendors/providers.h"

namespace isaprobe::internal {

Decision Session::Decide(const Request& request) {
  if (request.gpu.empty()) {
    const absl::StatusOr<std::vector<Gpu>> gpus = VisibleGpus();
    return gpus.ok() ? DecideForDevice(gpus->front(), request) : Decision{gpus.status(), {}, {}};
  }
  const absl::StatusOr<Gpu> gpu = ParseGpu(request.gpu);
  return gpu.ok() ? Decide(*gpu, request) : Decision{gpu.status(), {}, {}};
}

Decision Session::Decide(const Gpu& gpu, const Request& request) {
  NeedBackEnd(gpu.vendor());
  FindCandidates(gpu.vendor(),
                 [&](const ToolKind& kind) { return &kind == &AssemblerKind(request.route); });
  // Only the device itself can show that such a name is no slip.
  if (gpu.sm() != nullptr && UnknownToDriver(inventory_.driver, *gpu.sm())) Devices();
  if (gpu.gfx() != nullptr && llvm_is_linked_) {
    for (const std::string& name : {gpu.gfx()->processor, GenericFor(gpu.gfx()->processor)}) {
      AddLinkedGfxFeatures(name, inventory_.llvm);
    }
    // Any processor's feature is a valid name to require.
    if (!request.require.empty()) Llvm();
  }
  // A snapshot's files may not even be on this machine.
  if (from_snapshot()) return NegotiateAsIs(inventory_, gpu, request);
  while (true) {
    Negotiation negotiation = Negotiate(inventory_, gpu, request);
    if (auto* decision = std::get_if<Decision>(&negotiation)) {
      if (!absl::IsUnavailable(decision->plan.status()) || !EndHurry()) return std::move(*decision);
    } else {
      Examine(std::get<Wanted>(negotiation), /*fully=*/false);
    }
  }
}

Decision Session::DecideForDevice(const Gpu& gpu, const Request& request) {
  Decision decision = Decide(gpu, request);
  for (const std::vector<Finding>& notes : {Devices().notes, Devices().FailuresToTell()}) {
    decision.notes.insert(decision.notes.end(), notes.begin(), notes.end());
  }
  return decision;
}

const DeviceList& Session::Devices() {
  if (!std::exchange(devices_known_, true)) {
    FindWith(ProviderOf(kDriverJit));
    AddNvidiaDevices(inventory_.driver, search_, inventory_.devices);
    AddAmdDevices([this] { return Installs(Vendor::kAmd); }, options_.timeout, search_,
                  inventory_.devices);
  }
  return inventory_.devices;
}

const Inventory& Session::ProbeEverything(bool thorough) {
  Llvm();
  if (from_snapshot()) return inventory_;
  for (const Vendor vendor : {Vendor::kNvidia, Vendor::kAmd}) {
    FindCandidates(vendor, [&](const ToolKind& /*kind*/) { return thorough; });
  }
  Devices();
  EndHurry();
  Wanted unasked;
  for (const Candidate* candidate : inventory_.Candidates()) {
    if (!candidate->asked) unasked.candidates.insert(candidate);
  }
  for (const Assembler& assembler : inventory_.assemblers) {
    if (assembler.presumed) unasked.candidates.insert(&assembler);
  }
  Examine(unasked, /*fully=*/true);
  if (!std::exchange(host_known_, true)) {
    const LlvmFacts& llvm = inventory_.llvm;
    for (DeviceLibs& libs : inventory_.device_libs) {
      if (libs.producer.major > llvm.version.major && llvm.AtHand() && !libs.tried_with) {
        TryDeviceLibs(llvm, options_.timeout, libs);
      }
    }
    std::vector<Place> roots = Installs(Vendor::kAmd);
    absl::c_copy(Installs(Vendor::kNvidia), std::back_inserter(roots));
    inventory_.host = ProbeHost(Python(), roots, search_);
  }
  inventory_.variables = search_.variables_read();
  return WithSurroundings();
}

const Inventory& Session::ProbeMachine() {
  Llvm();
  if (from_snapshot()) return inventory_;
  Devices();
  RuntimeOf(Vendor::kAmd);
  EndHurry();
  if (!host_known_) inventory_.host = ProbeHost(Python(), {}, search_);
  return inventory_;
}

std::optional<Version> Session::RuntimeOf(Vendor vendor) {
  if (vendor == Vendor::kAmd) {
    Installs(vendor);
    return inventory_.rocm.version;
  }
  FindWith(ProviderOf(kDriverJit));
  return inventory_.driver.cuda;
}

const Inventory& Session::WithSurroundings() {
  if (!from_snapshot()) NoteWhatIsAround(search_, inventory_);
  return inventory_;
}

std::unique_ptr<Session> Session::Over(Inventory inventory) const {
  Options options = options_;
  options.snapshot_text.emplace();
  std::unique_ptr<Session> session(new Session(std::move(options)));
  session->inventory_ = std::move(inventory);
  session->devices_known_ = true;
  return session;
}

const LlvmFacts& Session::Llvm() {
  NeedBackEnd(Vendor::kNvidia);
  NeedBackEnd(Vendor::kAmd);
  for (const std::string& processor : inventory_.llvm.gfx) {
    if (llvm_is_linked_) AddLinkedGfxFeatures(processor, inventory_.llvm);
  }
  return inventory_.llvm;
}

bool Session::HasPassingFailure(const std::string& gpu) const {
  const auto may_pass = [](const Candidate& candidate) { return candidate.may_pass; };
  std::set<Vendor> failed;
  for (const ToolList list : kToolLists) {
    for (const Program& tool : inventory_.Tools(list)) {
      if (tool.may_pass) failed.insert(tool.kind->vendor);
    }
  }
  if (absl::c_any_of(inventory_.libdevices, may_pass) ||
      inventory_.driver.kind == Driver::Kind::kBroken) {
    failed.insert(Vendor::kNvidia);
  }
  if (absl::c_any_of(inventory_.device_libs, may_pass)) failed.insert(Vendor::kAmd);
  if (from_snapshot()) return false;
  if (gpu.empty()) return !failed.empty() || !inventory_.devices.failures.empty();
  const absl::StatusOr<Gpu> named = ParseGpu(gpu);
  return named.ok() && failed.count(named->vendor()) > 0;
}

const PythonEnvironment& Session::Python() {
  if (!python_) python_ = FindPython(options_, search_);
  return *python_;
}

const std::vector<Place>& Session::Installs(Vendor vendor) {
  const auto [installs, is_new] = installs_.try_emplace(vendor);
  if (is_new && !from_snapshot()) {
    installs->second = (vendor == Vendor::kNvidia ? DiscoverCuda : DiscoverRocm)(
        options_, Python(), search_, inventory_);
  }
  return installs->second;
}

void Session::NeedBackEnd(Vendor vendor) {
  if (!llvm_is_linked_ || !back_ends_read_.insert(vendor).second) return;
  (vendor == Vendor::kNvidia ? AddLinkedNvptx : AddLinkedAmdgpu)(inventory_.llvm);
}

void Session::FindCandidates(Vendor vendor, absl::FunctionRef<bool(const ToolKind&)> wanted) {
  Installs(vendor);
  for (const Provider* provider : Providers()) {
    const ToolKind& kind = provider->kind();
    if (kind.vendor == vendor && (!kind.slow_to_ask || wanted(kind))) FindWith(*provider);
  }
}

void Session::FindWith(const Provider& provider) {
  if (!from_snapshot() && kinds_found_.insert(&provider).second) provider.Find(*this, inventory_);
}

void Session::Succeed(const Session& earlier, absl::Duration patience) {
  patience_ = std::min(patience, options_.timeout);
  for (const ToolList list : kToolLists) {
    for (const Program& tool : earlier.inventory_.Tools(list)) {
      if (tool.interrupted) hurried_[tool.path] = tool.problem;
    }
  }
}

std::vector<Finding> Session::Unanswered() const {
  std::vector<Finding> notes;
  for (const ToolList list : kToolLists) {
    for (const Program& tool : inventory_.Tools(list)) {
      if (tool.interrupted) {
        notes.push_back({Code::kToolFailed, tool.problem, AskAgainRemedy(tool)});
      }
    }
  }
  return notes;
}

void Session::AskTools(const Provider& provider, const std::vector<Program*>& tools, bool fully) {
  std::vector<Program*> usual;
  std::vector<Program*> hurried;
  std::vector<Program*> presumed;
  for (Program* tool : tools) {
    (tool->presumed ? presumed : hurried_.count(tool->path) > 0 ? hurried : usual).push_back(tool);
  }
  provider.Confirm(presumed, options_.timeout);
  (provider.*(fully ? &Provider::Ask : &Provider::Glance))(usual, inventory_.llvm,
                                                           options_.timeout);
  provider.Ask(hurried, inventory_.llvm, patience_);
  for (Program* tool : hurried) {
    if (tool->interrupted) tool->problem = hurried_[tool->path];
  }
  // lld's version is read from its file, which does not show that it starts. It links libraries of
  // the system that it was built on. If one seems to be missing, the loader has the last word.
  for (Program* tool : tools) {
    if (!tool->Is(kLld) || !tool->Usable()) continue;
    const std::string missing = MissingLibraryOf(tool->path, search_);
    if (!missing.empty() &&
        !RunTool(Question({tool->path, "--version"}, options_.timeout)).status.ok()) {
      tool->problem = absl::StrCat(Printable(tool->path), " cannot start: it ", missing);
    }
  }
}

bool Session::EndHurry() {
  bool any = false;
  for (const ToolList list : kToolLists) {
    for (Program& tool : inventory_.Tools(list)) {
      if (!tool.interrupted || hurried_.count(tool.path) == 0) continue;
      tool.asked = tool.interrupted = tool.may_pass = false;
      any = true;
    }
  }
  hurried_.clear();
  return any;
}

void Session::Examine(const Wanted& wanted, bool fully) {
  const auto is_wanted = [&](const Candidate& candidate) {
    return wanted.candidates.count(&candidate) > 0;
  };
  for (const Provider* provider : Providers()) {
    std::vector<Program*> tools;
    for (Program& tool : inventory_.Tools(provider->kind().list)) {
      if (tool.Is(provider->kind()) && is_wanted(tool)) tools.push_back(&tool);
    }
    AskTools(*provider, tools, fully);
  }
  for (Libdevice& file : inventory_.libdevices) {
    if (is_wanted(file)) ExamineLibdevice(file);
  }
  for (DeviceLibs& libs : inventory_.device_libs) {
    if (is_wanted(libs)) ExamineDeviceLibs(libs);
    if (&libs == wanted.trial) TryDeviceLibs(inventory_.llvm, options_.timeout, libs);
  }
}

}  // namespace isaprobe::internal
