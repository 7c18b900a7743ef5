#include "lib/doctor/advise/advise.h"

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/advise/installers.h"
#include "lib/doctor/advise/other_builds.h"
#include "lib/doctor/advise/tools.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/judge/pins/pins.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"

namespace isaprobe::internal {
namespace {

std::vector<Install::Item> ItemsIn(const Remedy& remedy) {
  const std::vector<Install> installs = remedy.Installs();
  return installs.empty() ? std::vector<Install::Item>() : installs[0].items;
}

class Adviser {
 public:
  Adviser(JudgedMachine& result, std::vector<Peer> peers)
      : result_(result),
        machine_(result.machine),
        environment_(*machine_.environment),
        peers_(std::move(peers)),
        pinners_(Pinners(environment_)) {
    for (const Judged& judged : result.judged) {
      for (const Judged::OnGpu& on : judged.on) {
        const auto has_no_fix = [](const Finding& failure) { return failure.remedy.empty(); };
        if (absl::c_any_of(on.verdict.failures, has_no_fix)) {
          to_move_.emplace(judged.framework, on.gpu);
        }
      }
    }
  }

  void Run() {
    for (Judged& judged : result_.judged) {
      for (Judged::OnGpu& on : judged.on) {
        Remedy remedy;
        for (Finding& failure : on.verdict.failures) {
          if (!failure.remedy.empty()) continue;
          if (remedy.empty()) {
            remedy = judged.framework != nullptr ? ForFramework(*judged.framework, on)
                                                 : ForPackage(*judged.packages[0], on.gpu);
          }
          failure.remedy = remedy;
          if (failure.code == Code::kDriverTooOld) {
            failure.remedy.AddSentence("Or update the driver");
          }
        }
        Speak(on.verdict);
      }
      Speak(judged.anywhere);
    }
    for (Line& line : result_.lines) SpeakInstaller(environment_, line.finding.remedy);
  }

 private:
  void Speak(Verdict& verdict) const {
    for (std::vector<Finding>* findings :
         {&verdict.failures, &verdict.unknowns, &verdict.warnings}) {
      for (Finding& finding : *findings) SpeakInstaller(environment_, finding.remedy);
    }
  }

  // The framework that has this package, if only another tool or release of it would work there.
  const Framework* FrameworkToMove(const std::string& package, const Gpu& gpu) const {
    const Framework* framework = environment_.FrameworkOf(package, gpu.vendor());
    return framework != nullptr && to_move_.count({framework, gpu}) > 0 ? framework : nullptr;
  }

  Remedy ForFramework(const Framework& framework, const Judged::OnGpu& on) {
    const Remedy tool = on.verdict.tool_at_fault
                            ? ToolRemedy(machine_, framework, on.gpu, *on.verdict.tool)
                            : Remedy();
    return tool.empty() ? OtherRelease(framework, on.gpu) : tool;
  }

  Remedy ForPackage(const Package& package, const Gpu& gpu) {
    // What moves a framework that fails here too moves the packages that are built with it.
    for (const Framework& framework : environment_.frameworks) {
      for (const std::string& name : pinners_[package.name]) {
        if (FrameworkToMove(name, gpu) == &framework) return OtherRelease(framework, gpu);
      }
      if (to_move_.count({&framework, gpu}) > 0 &&
          Contains(pinners_[framework.package], package.name)) {
        return OtherRelease(framework, gpu);
      }
    }
    const std::optional<Version>& driver = machine_.inventory.driver.cuda;
    return absl::StrCat("Install a build of ", Printable(package.name), " for ", gpu.Name(),
                        driver && gpu.sm() != nullptr
                            ? absl::StrCat(" and CUDA ", driver->ToString(), " or older")
                            : "",
                        ", from its makers' own index or from source");
  }

  // How to name a package that must move with `moved`.
  Install::Item CompanionOf(const Framework& moved, const std::string& name, const Gpu& gpu) const {
    const Framework* other = environment_.FrameworkOf(name, gpu.vendor());
    if (other != nullptr && other->name != moved.name) {
      // The newest release may be for a CUDA that this driver cannot run.
      const std::vector<Install::Item> items = ItemsIn(OtherBuildOf(machine_, *other, gpu, peers_));
      return items.empty() ? Install::Item{name} : items[0];
    }
    // An extension may not pin its framework, so one that is too new for the driver is told to go
    // back.
    const std::optional<Version>& driver = machine_.inventory.driver.cuda;
    const Package* package = environment_.Find(name);
    const std::optional<Version> version =
        package != nullptr ? LeadingVersion(package->version) : std::nullopt;
    const bool is_too_new =
        version && package->cuda && driver && !LoadsCubinsOf(*driver, *package->cuda);
    return {name, is_too_new ? "<" + Release(*version).ToString() : ""};
  }

  // Another release of `framework`, with all that must move with it. If it is pinned by a framework
  // that fails too, as Triton is by torch, that one's fix is the fix of both.
  Remedy OtherRelease(const Framework& framework, const Gpu& gpu) {
    for (const std::string& name : pinners_[framework.package]) {
      const Framework* pinner = FrameworkToMove(name, gpu);
      if (pinner != nullptr && pinner->name != framework.name &&
          !Contains(pinners_[pinner->package], framework.package)) {
        return OtherRelease(*pinner, gpu);
      }
    }
    Remedy remedy = OtherBuildOf(machine_, framework, gpu, peers_);
    if (!peers_.empty() && remedy.Installs().empty()) {
      remedy = OtherBuildOf(machine_, framework, gpu, {});
      if (!remedy.Installs().empty()) {
        remedy = {"No one release serves all these GPUs and drivers. For this one: ", remedy};
      }
    }
    remedy.ForEachInstall([&](Install& install) {
      std::vector<std::string> names;
      for (const Install::Item& item : install.items) names.push_back(item.name);
      for (std::size_t next = 0; next < names.size(); ++next) {
        for (const std::string& other : Without(pinners_[names[next]], names)) {
          names.push_back(other);
          install.items.push_back(CompanionOf(framework, other, gpu));
        }
      }
    });
    return remedy;
  }

  JudgedMachine& result_;
  const Machine& machine_;
  const Environment& environment_;
  const std::vector<Peer> peers_;
  std::map<std::string, std::vector<std::string>> pinners_;
  std::set<std::pair<const Framework*, Gpu>> to_move_;
};

}  // namespace

void Advise(Evaluation& evaluation) {
  // Each kind of GPU and driver, by the packages that must serve it.
  std::map<const Environment*, std::vector<Peer>> peers;
  for (const JudgedMachine& result : evaluation) {
    const Machine& machine = result.machine;
    std::vector<Peer>& known = peers[machine.environment.get()];
    for (const Gpu& gpu : machine.gpus) {
      const auto is_same = [&](const Peer& peer) {
        return peer.gpu == gpu && peer.machine->RuntimeOf(gpu) == machine.RuntimeOf(gpu);
      };
      if (absl::c_none_of(known, is_same)) known.push_back({&machine, gpu});
    }
  }
  for (JudgedMachine& result : evaluation) {
    const std::vector<Peer>& known = peers[result.machine.environment.get()];
    Adviser(result, known.size() > 1 ? known : std::vector<Peer>()).Run();
  }
}

}  // namespace isaprobe::internal
