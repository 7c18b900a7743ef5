#include "lib/doctor/advise/wording.h"

#include <cstddef>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "isaprobe/version.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/remedy.h"
#include "lib/core/support/shell.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/advise/installers.h"
#include "lib/doctor/advise/resolver.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/triton_releases.h"

namespace isaprobe::internal {
namespace {

bool IsPytorchs(const std::string& index) { return MatchesAny(index, "cu[0-9]* rocm[0-9]*"); }

Install InstallFor(const Resolution& resolution) {
  Install install{Install::With::kPip, {}, Install::How::kPlain, resolution.removed};
  for (const Pick& pick : resolution.named) {
    if (pick.entry->conda.empty()) {
      install.items.push_back({pick.name(), "==" + pick.version(), pick.extra});
    } else {
      return {Install::With::kConda, {{pick.entry->conda}}};
    }
  }
  if (resolution.needs_setuptools) install.items.push_back({"setuptools"});
  return install;
}

// JAX's wheels go by one name.
std::set<std::string> NamesOf(const std::set<std::string>& projects) {
  std::set<std::string> names;
  for (const std::string& project : projects) {
    names.insert(MatchesAny(project, "jax-* jaxlib") ? "jax" : project);
  }
  return names;
}

std::string NamesText(const std::set<std::string>& projects) {
  return Printable(absl::StrJoin(NamesOf(projects), " and "));
}

}  // namespace

std::vector<std::string> RequirementsFor(const Resolution& resolution) {
  std::vector<std::string> requirements;
  for (const auto& [name, range, extra] : InstallFor(resolution).items) {
    requirements.push_back(
        absl::StrCat(name, extra.empty() ? "" : absl::StrCat("[", extra, "]"), range));
  }
  return requirements;
}

std::string IndexOf(const Resolution& resolution) {
  for (const Pick& pick : resolution.picks) {
    if (pick.entry != nullptr && !pick.entry->index.empty() && pick.entry->conda.empty()) {
      return pick.entry->index;
    }
  }
  return "";
}

Remedy BareCommandFor(const Resolution& resolution, const Environment& environment) {
  Remedy command = InstallFor(resolution);
  SpeakInstaller(environment, command);
  if (!environment.lock.empty()) return command;
  const std::string index = IndexOf(resolution);
  if (IsPytorchs(index)) {
    if (command.Installs()[0].installer == Install::With::kUv) {
      command.Append(" --torch-backend " + index);
    }
  } else if (!index.empty()) {
    command.Append(" --extra-index-url " + PrintableShellWord(index));
  }
  return command;
}

std::vector<std::string> FurtherSteps(const Resolution& resolution,
                                      const Environment& environment) {
  std::vector<std::string> steps;
  const std::string index = IndexOf(resolution);
  const std::vector<Install> installs = BareCommandFor(resolution, environment).Installs();
  if (IsPytorchs(index) && (installs.empty() || installs[0].installer != Install::With::kUv)) {
    steps.push_back(
        absl::StrCat("These builds are only on PyTorch's own index, so also name its folder ",
                     index, " with --extra-index-url"));
  }
  for (const Pick& pick : resolution.named) {
    if (!pick.entry->needs_path) continue;
    steps.push_back(pick.name() +
                    " does not look in NVIDIA's wheels, so also add each "
                    "site-packages/nvidia/*/lib to LD_LIBRARY_PATH");
  }
  // A locker must find builds for every Python that the project takes.
  if (environment.oldest_python) {
    Version oldest = *environment.oldest_python;
    const auto installs = [&](const Pick& pick) {
      return pick.entry == nullptr || pick.entry->InstallsOn(oldest);
    };
    while (oldest < environment.markers.python && !absl::c_all_of(resolution.picks, installs)) {
      ++oldest.minor;
    }
    if (oldest != environment.oldest_python) {
      steps.push_back(absl::StrCat("First raise requires-python to >=", oldest.ToString()));
    }
  }
  // A new Triton was tried with its own ptxas.
  const Package* triton = environment.Find("triton");
  for (const Pick& pick : resolution.picks) {
    if (pick.name() != "triton" || (triton != nullptr && triton->version == pick.version())) {
      continue;
    }
    for (const char* variable : {kPtxasVariable, kSecondVariable}) {
      if (environment.variables.count(variable) > 0) {
        steps.push_back(absl::StrCat("Also unset ", variable));
      }
    }
  }
  if (!resolution.followers.empty()) {
    steps.push_back(
        Printable(absl::StrCat("Then install or build ", absl::StrJoin(resolution.followers, ", "),
                               " again for those, since what is there is made for the old ones")));
  }
  return steps;
}

Remedy CommandFor(const Resolution& resolution, const Environment& environment) {
  Remedy remedy = BareCommandFor(resolution, environment);
  for (const std::string& step : FurtherSteps(resolution, environment)) remedy.AddSentence(step);
  return remedy;
}

std::string PlaceOf(const Machine& machine) {
  if (machine.gpus.empty()) return "this machine";
  const std::optional<Version> runtime = machine.RuntimeOf(machine.gpus[0]);
  return machine.gpus[0].Name() + (runtime ? "@" + runtime->ToString() : "");
}

std::string ConflictOf(const Wish& wish, const Resolution& failed) {
  const std::optional<Version>& python = wish.machines[0].inventory.host.python;
  const std::string with_python = python ? " with Python " + Release(*python).ToString() : "";
  const auto resolve_for = [&](std::vector<Machine> machines) {
    Wish part = wish;
    part.machines = std::move(machines);
    return part.machines.size() == wish.machines.size() ? failed : Resolve(part);
  };
  for (const Machine& machine : wish.machines) {
    const Resolution alone = resolve_for({machine});
    if (alone.is_found) continue;
    return absl::StrCat("No builds of ", NamesText(alone.conflict), " in the table ",
                        NamesOf(alone.conflict).size() > 1 ? "go together and " : "", "serve ",
                        PlaceOf(machine), with_python, alone.reason.empty() ? "" : ". For one, ",
                        alone.reason);
  }
  for (std::size_t second = 1; second < wish.machines.size(); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      const Resolution both = resolve_for({wish.machines[first], wish.machines[second]});
      if (both.is_found) continue;
      return absl::StrCat("No one build of ", NamesText(both.conflict), " serves both ",
                          PlaceOf(wish.machines[first]), " and ", PlaceOf(wish.machines[second]),
                          with_python, ", so they need an environment each");
    }
  }
  return absl::StrCat("No one build of ", NamesText(failed.conflict), " serves all these machines",
                      with_python);
}

std::vector<Machine> DistinctMachines(const std::vector<const Machine*>& machines,
                                      const std::shared_ptr<const Environment>& environment) {
  std::vector<Machine> distinct;
  std::set<std::tuple<std::string, std::optional<Version>, std::optional<Version>, std::string>>
      seen;
  for (const Machine* machine : machines) {
    // GPUs that were found together stay together, since a package may be meant for only one.
    std::vector<std::vector<Gpu>> groups;
    for (const Gpu& gpu : machine->gpus) groups.push_back({gpu});
    if (!machine->gpus_are_named) groups = {machine->gpus};
    for (const std::vector<Gpu>& gpus : groups) {
      const Host& host = machine->inventory.host;
      std::string names;
      for (const Gpu& gpu : gpus) {
        absl::StrAppend(&names, gpu.Name(), "@",
                        machine->RuntimeOf(gpu).value_or(Version{}).ToString(), " ");
      }
      if (!seen.emplace(names, host.glibc, host.python, host.machine).second) continue;
      Machine& one = distinct.emplace_back(
          Machine{machine->inventory, environment, gpus, machine->gpus_are_named, machine->suffix});
      // Only the driver, the runtime and the host bear on a choice, and each trial copies the rest.
      one.inventory.llvm = {};
      one.inventory.snapshot.reset();
    }
  }
  return distinct;
}

}  // namespace isaprobe::internal
