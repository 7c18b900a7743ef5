#include "lib/doctor/commands/common/toolchain_choice.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "isaprobe/prober.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/session/session.h"
#include "lib/core/support/containers.h"
#include "lib/core/system/image_scope.h"
#include "lib/core/system/search.h"
#include "lib/doctor/judge/builds/fixes.h"
#include "lib/doctor/judge/evaluate/source_builds.h"
#include "lib/doctor/judge/kernels/loading.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/machines/machines.h"
#include "lib/doctor/read/records/builders.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/source_build.h"
#include "lib/doctor/read/toolchains/candidates.h"
#include "lib/doctor/read/toolchains/recipe.h"
#include "lib/doctor/read/toolchains/source_builds.h"

namespace isaprobe::internal {
namespace {

// A snapshot tells where the code will run. It is built here all the same.
std::unique_ptr<Session> LiveSession(Session& session) {
  if (!session.from_snapshot()) return nullptr;
  Options options = session.options();
  options.snapshot.clear();
  options.snapshot_text.reset();
  options.environment = session.search().With("ISA_PROBE_SNAPSHOT", "").environment();
  return Session::Open(std::move(options)).value_or(nullptr);
}

// The part that must change to cure `failure`.
ToolchainPart PartToChange(const Finding& failure, Vendor vendor) {
  if (failure.code == Code::kHostCompiler) return ToolchainPart::kHost;
  if (vendor == Vendor::kNvidia || failure.code == Code::kHeaderMissing ||
      failure.code == Code::kLibraryMissing) {
    return ToolchainPart::kToolkit;
  }
  const bool may_be_bitcode = failure.code == Code::kNoBitcode ||
                              failure.code == Code::kBitcodeTooNew ||
                              failure.code == Code::kToolUnfit;
  return may_be_bitcode ? ToolchainPart::kDeviceLibs : ToolchainPart::kClang;
}

// Counts through the sets as an odometer does, but can skip all those that share a bad part.
class Sets {
 public:
  explicit Sets(std::map<ToolchainPart, std::vector<std::string>> candidates)
      : candidates_(std::move(candidates)),
        is_done_(
            absl::c_any_of(candidates_, [](const auto& part) { return part.second.empty(); })) {}

  bool is_done() const { return is_done_; }

  Toolchain Current() {
    Toolchain toolchain;
    for (const auto& [part, paths] : candidates_) toolchain[part] = paths[at_[part]];
    return toolchain;
  }

  void Change(ToolchainPart bad) {
    for (auto each = candidates_.rbegin(); each != candidates_.rend(); ++each) {
      const auto& [part, paths] = *each;
      if (part <= bad && ++at_[part] < paths.size()) return;
      at_[part] = 0;
    }
    is_done_ = true;
  }

 private:
  const std::map<ToolchainPart, std::vector<std::string>> candidates_;
  std::map<ToolchainPart, std::size_t> at_;
  bool is_done_;
};

// A fault of the toolkit comes first, since no host compiler cures it.
ToolchainPart PartToChange(const Verdict& verdict, Vendor vendor) {
  ToolchainPart part = ToolchainPart::kHost;
  for (const Finding& failure : verdict.failures) {
    part = std::min(part, PartToChange(failure, vendor));
  }
  return part;
}

// How near a set that fails has come. One that lacks only a file, or a host compiler, is nearest.
int Nearness(const Verdict& verdict) {
  const auto is_small = [](const Finding& failure) {
    return failure.code == Code::kHostCompiler || failure.code == Code::kLibraryMissing ||
           failure.code == Code::kHeaderMissing || failure.code == Code::kHeadersUnfit;
  };
  return absl::c_all_of(verdict.failures, is_small)
             ? 2
             : static_cast<int>(FindFinding(verdict.failures, Code::kNoCompiler) == nullptr);
}

Variables TargetLists(const Destinations& destinations) {
  std::vector<std::string> torch;
  std::vector<std::string> cmake;
  for (const Loader& destination : destinations) {
    const SmTarget* sm = destination.gpu.sm();
    if (sm == nullptr) {
      AddOnce(torch, destination.gpu.gfx()->processor);
      continue;
    }
    AddOnce(cmake, std::string(absl::StripPrefix(sm->Name(), "sm_")));
    AddOnce(torch, absl::StrCat(sm->Generation(), ".", sm->number % 10,
                                sm->suffix == SmSuffix::kArch ? "a" : ""));
  }
  if (torch.empty()) return {};
  if (cmake.empty()) return {{"PYTORCH_ROCM_ARCH", absl::StrJoin(torch, ";")}};
  return {{"TORCH_CUDA_ARCH_LIST", absl::StrJoin(torch, ";")},
          {"CUDAARCHS", absl::StrJoin(cmake, ";")}};
}

std::shared_ptr<const Environment> EnvironmentHere(Session& session) {
  const absl::StatusOr<Machine> here = ThisMachine(session);
  return here.ok() ? here->environment : std::make_shared<Environment>();
}

}  // namespace

ToolchainChooser::ToolchainChooser(Session& session, const std::vector<Machine>& machines)
    : machines_(machines),
      live_(LiveSession(session)),
      session_(live_ ? *live_ : session),
      environment_(EnvironmentHere(session_)),
      installation_(session_, session_.search()) {}

std::vector<SourceBuild> ToolchainChooser::CurrentBuilds(Vendor vendor) {
  const auto [entry, is_new] = current_.try_emplace(vendor);
  if (!is_new) return entry->second;
  const std::vector<Framework>& frameworks = environment_->frameworks;
  for (const Builder* builder :
       UsualBuilders(vendor, session_.search(), TorchFor(vendor, frameworks))) {
    entry->second.push_back(
        ReadSourceBuild(*builder, vendor, installation_, session_.search(), frameworks));
  }
  return entry->second;
}

Verdict ToolchainChooser::Judge(const std::vector<SourceBuild>& builds) const {
  const BuildsJudge judge(machines_);
  Verdict verdict;
  for (const SourceBuild& build : builds) {
    for (const Machine& machine : machines_) {
      verdict.Add(judge.Anywhere(machine, build));
      for (const Gpu& gpu : machine.gpus) {
        if (gpu.vendor() == build.vendor()) verdict.Add(judge.On(machine, build, gpu));
      }
    }
  }
  return verdict;
}

ToolchainChoice ToolchainChooser::Try(Vendor vendor, Variables variables) {
  ToolchainChoice choice{std::move(variables)};
  Search search = session_.search();
  for (const auto& [name, value] : choice.variables) search = search.With(name, value);
  const std::vector<Framework>& frameworks = environment_->frameworks;
  for (const Builder* builder : UsualBuilders(vendor, search, TorchFor(vendor, frameworks))) {
    choice.builds.push_back(ReadSourceBuild(*builder, vendor, installation_, search, frameworks));
    choice.verdict = Judge(choice.builds);
    if (!choice.verdict.failures.empty()) return choice;
  }
  for (SourceBuild& build : ReadPackageBuilds(installation_, search, *environment_)) {
    if (build.vendor() == vendor) choice.builds.push_back(std::move(build));
  }
  choice.verdict = Judge(choice.builds);
  return choice;
}

ToolchainChoice ToolchainChooser::Choose(Vendor vendor) {
  const Variables lists = TargetLists(DestinationsOf(machines_, vendor));
  const std::vector<SourceBuild> current = CurrentBuilds(vendor);
  std::optional<ToolchainChoice> nearest;
  for (Sets sets(ToolchainCandidates(installation_, current[0])); !sets.is_done();) {
    Variables variables = VariablesFor(sets.Current(), vendor, session_.search());
    absl::c_copy(lists, std::back_inserter(variables));
    ToolchainChoice choice = Try(vendor, variables);
    if (PartToChange(choice.verdict, vendor) == ToolchainPart::kToolkit ||
        choice.verdict.failures.empty()) {
      const Variables help = HelpingVariables(choice.builds, installation_);
      absl::c_copy(help, std::back_inserter(variables));
      if (!help.empty()) choice = Try(vendor, variables);
    }
    if (choice.verdict.failures.empty()) return choice;
    sets.Change(PartToChange(choice.verdict, vendor));
    if (!nearest || Nearness(choice.verdict) > Nearness(nearest->verdict)) {
      nearest = std::move(choice);
    }
  }
  // With no candidate for some part, the build as it stands says what is missing.
  return nearest ? *std::move(nearest) : Try(vendor, lists);
}

std::optional<SourceBuild> ToolchainChooser::WithoutAVariable(Vendor vendor) {
  for (const char* name :
       {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "CUDAFLAGS", "HIPFLAGS",
        "HIPCC_COMPILE_FLAGS_APPEND", "CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH"}) {
    if (session_.search().Variable(name).value_or("").empty()) continue;
    ToolchainChoice choice = Try(vendor, {{name, ""}});
    if (!choice.verdict.HasNoObjection()) continue;
    choice.builds[0].unset_variable = name;
    return choice.builds[0];
  }
  return std::nullopt;
}

std::vector<Vendor> VendorsToBuildFor(Session& session, const std::vector<Machine>& machines) {
  std::vector<Vendor> vendors;
  for (const Machine& machine : machines) {
    for (const Gpu& gpu : machine.gpus) AddOnce(vendors, gpu.vendor());
  }
  if (!vendors.empty() || machines.empty()) return vendors;
  for (const Vendor vendor : {Vendor::kNvidia, Vendor::kAmd}) {
    if (TorchFor(vendor, machines[0].environment->frameworks) != nullptr) return {vendor};
  }
  Search& search = session.search();
  const bool has_hip = !ProgramOnPath("hipcc", search).empty() || search.Variable("ROCM_PATH");
  return {has_hip && ProgramOnPath("nvcc", search).empty() ? Vendor::kAmd : Vendor::kNvidia};
}

void AddSourceBuilds(Session& session, const std::vector<Vendor>& asked,
                     std::vector<Machine>& machines) {
  const bool is_here =
      !machines.empty() && machines[0].nodes.empty() && !session.from_snapshot() && !IsInImage();
  if (asked.empty() && (!is_here || machines[0].environment->builds.empty())) return;
  ToolchainChooser chooser(session, machines);
  std::vector<SourceBuild> usual;
  std::vector<SourceBuild> working;
  for (const Vendor vendor : {Vendor::kNvidia, Vendor::kAmd}) {
    std::vector<SourceBuild> builds =
        Contains(asked, vendor) ? chooser.CurrentBuilds(vendor) : std::vector<SourceBuild>();
    absl::c_copy(builds, std::back_inserter(usual));
    for (const SourceBuild& build : machines[0].environment->builds) {
      if (is_here && build.vendor() == vendor && build.is_needed) builds.push_back(build);
    }
    if (chooser.Judge(builds).failures.empty()) continue;
    const ToolchainChoice choice = chooser.Choose(vendor);
    if (choice.verdict.HasNoObjection()) {
      working.push_back(choice.builds[0]);
    } else if (std::optional<SourceBuild> build = chooser.WithoutAVariable(vendor)) {
      working.push_back(*std::move(build));
    }
  }
  for (Machine& machine : machines) {
    machine.builds = usual;
    machine.working_builds = working;
  }
}

}  // namespace isaprobe::internal
