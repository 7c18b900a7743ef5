#include "lib/doctor/read/machines/machines.h"

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/doctor.h"
#include "isaprobe/prober.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/session/gpu_lists.h"
#include "lib/core/session/session.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/json_scanner.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/core/system/image_scope.h"
#include "lib/doctor/read/machines/in_image.h"
#include "lib/doctor/read/machines/read_environment.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/catalog.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/named_gpus.h"
#include "lib/doctor/read/records/picked_tool.h"
#include "lib/doctor/read/records/source_build.h"
#include "lib/doctor/read/snapshots/identity.h"
#include "lib/doctor/read/snapshots/nodes.h"
#include "lib/doctor/read/snapshots/stored_records.h"

namespace isaprobe::internal {
namespace {

// A tool that gave no answer is asked again the next time.
bool IsSettled(const Environment& environment) {
  const auto is_cut_short = [](const SourceBuild& build) {
    return build.compiler.interrupted ||
           (build.error && build.error->kind == BuildError::Kind::kNoAnswer);
  };
  return absl::c_none_of(environment.builds, is_cut_short) &&
         absl::c_none_of(environment.frameworks, [](const Framework& framework) {
           return absl::c_any_of(framework.tools,
                                 [](const PickedTool& tool) { return tool.interrupted; });
         });
}

// Those that are named with the same driver are one machine.
void AddNamed(const Machine& base, const std::vector<NamedGpu>& named,
              std::vector<Machine>& machines) {
  if (named.empty()) machines.push_back(base);
  std::map<std::tuple<std::optional<Version>, bool, bool>, std::size_t> known;
  for (const NamedGpu& each : named) {
    const auto [entry, is_new] = known.try_emplace(
        {each.runtime, each.runtime && each.gpu.sm() != nullptr, each.has_arm_cpu},
        machines.size());
    if (is_new) {
      Machine& machine = machines.emplace_back(base);
      each.ApplyTo(machine.inventory);
      machine.gpus.clear();
      machine.gpus_are_named = true;
      if (each.runtime) machine.suffix = "@" + each.Level()->ToString();
    }
    machines[entry->second].gpus.push_back(each.gpu);
    for (const std::string& name : each.names) {
      machines[entry->second].products.emplace(each.gpu.Name(), name);
    }
  }
}

// Null if the site adds nothing.
absl::StatusOr<std::shared_ptr<const Catalog>> SiteCatalog(Session& session) {
  const std::string& option = session.options().builds;
  const auto& variables = session.search().environment();
  const auto variable = variables.find("ISA_PROBE_BUILDS");
  const std::string path(absl::StripAsciiWhitespace(
      option.empty() && variable != variables.end() ? variable->second : option));
  if (path.empty()) return nullptr;
  const ImageScope outside("");
  auto catalog = std::make_shared<Catalog>();
  const absl::StatusOr<std::string> text = ReadFile(path, kMaxJsonBytes);
  const absl::Status status = text.ok() ? catalog->AddRows(*text) : text.status();
  if (status.ok()) return catalog;
  return Refusal(
      Code::kBadBuilds,
      absl::StrCat(text.ok() ? Printable(path) + " is no table of builds: " : "", status.message()),
      "See docs/choosing.md for the format");
}

absl::StatusOr<Machine> BareMachine(Session& session, const Inventory& inventory) {
  Machine machine{inventory, std::make_shared<Environment>()};
  machine.gpus = machine.inventory.devices.Gpus().value_or(std::vector<Gpu>());
  Host& host = machine.inventory.host;
  if (!session.from_snapshot() || !session.options().python.empty()) {
    host.python = session.Python().version;
  }
  if (const ImageVisit* image = KeptWith(session).image) {
    host = {image->host.name, image->host.machine, image->host.glibc, host.python, host.headers};
  }
  ISAPROBE_ASSIGN_OR_RETURN(machine.catalog, SiteCatalog(session));
  return machine;
}

// A container takes only the CPU, the GPUs and the driver from its node.
Inventory RunningOn(Inventory image, const Inventory& node) {
  image.driver = node.driver;
  image.devices = node.devices;
  image.host.name = node.host.name;
  image.host.machine = node.host.machine;
  return image;
}

// If an image has several environments to judge, each machine stands there once for each.
absl::StatusOr<std::vector<Machine>> WithEachPython(const ImageVisit* image,
                                                    std::vector<Machine> machines) {
  if (image == nullptr || image->pythons.size() < 2 || machines.empty()) return machines;
  std::vector<Machine> all;
  for (const std::string& python : image->pythons) {
    auto environment = std::make_shared<Environment>(*machines[0].environment);
    std::optional<Version> version = machines[0].inventory.host.python;
    if (!all.empty()) {
      ISAPROBE_ASSIGN_OR_RETURN(const std::unique_ptr<Session> session, image->SessionFor(python));
      session->ProbeEverything(/*thorough=*/false);
      *environment = image->Read(*session, /*is_first=*/false);
      version = session->Python().version;
    }
    environment->image->unread_pythons.clear();
    for (Machine machine : machines) {
      machine.environment = environment;
      machine.inventory.host.python = version;
      absl::StrAppend(&machine.suffix, " in ", Printable(environment->image->python));
      all.push_back(std::move(machine));
    }
  }
  return all;
}

}  // namespace

absl::StatusOr<Machine> ThisMachine(Session& session, bool thorough) {
  const Inventory& inventory = session.ProbeEverything(thorough);
  // Beside a snapshot, a named Python gives the packages, and the snapshot only the machine.
  const bool is_stored = session.from_snapshot() && session.options().python.empty();
  ReadOnce& kept = KeptWith(session);
  if (kept.image != nullptr) {
    if (kept.environment == nullptr) {
      kept.environment =
          std::make_shared<Environment>(kept.image->Read(session, /*is_first=*/true));
    }
  } else if (is_stored && kept.environment == nullptr) {
    ISAPROBE_ASSIGN_OR_RETURN(const Machine stored,
                              StoredMachine(inventory, session.options().snapshot));
    kept.environment = stored.environment;
  } else if (!is_stored && (kept.environment == nullptr || !IsSettled(*kept.environment))) {
    Installation installation(session, session.search());
    kept.environment = std::make_shared<Environment>(ReadEnvironment(installation));
  }
  // Asking again brings the list of the variables that were read up to date.
  ISAPROBE_ASSIGN_OR_RETURN(Machine machine,
                            BareMachine(session, session.ProbeEverything(thorough)));
  machine.environment = kept.environment;
  return machine;
}

void ApplyOptions(Session& session, Machine& node) {
  const Options& options = session.options();
  if (NamedLlvms(options) > 0) node.inventory.llvm = session.Llvm();
  if (options.driver) node.inventory.driver = session.inventory().driver;
  if (options.rocm_version) node.inventory.rocm = session.inventory().rocm;
  for (const Advisory& advisory : session.inventory().site_advisories) {
    AddOnce(node.inventory.site_advisories, advisory);
  }
}

absl::StatusOr<std::vector<Machine>> MachinesOf(Session& session, const doctor::Query& query,
                                                const doctor::FleetInput& fleet, Depth depth) {
  ISAPROBE_ASSIGN_OR_RETURN(const std::vector<NamedGpu> named, ParseNamedGpus(query.gpus));
  ISAPROBE_RETURN_IF_ERROR(NamedGpus({}, query.request).status());
  const bool has_fleet = !fleet.paths.empty() || !fleet.texts.empty();
  std::optional<Machine> here;
  const ImageVisit* image = KeptWith(session).image;
  if (!has_fleet || !session.options().python.empty() || image != nullptr) {
    const bool thorough = AssemblerKind(query.request.route).slow_to_ask;
    ISAPROBE_ASSIGN_OR_RETURN(
        here, depth == Depth::kPackages
                  ? ThisMachine(session, thorough)
                  : BareMachine(session, depth == Depth::kTools ? session.ProbeEverything(thorough)
                                                                : session.ProbeMachine()));
  }
  std::vector<Machine> machines;
  if (!has_fleet) {
    AddNamed(*here, named, machines);
    return WithEachPython(image, std::move(machines));
  }
  ISAPROBE_ASSIGN_OR_RETURN(const std::shared_ptr<const Catalog> catalog, SiteCatalog(session));
  // For each kind of node, the range of `machines` that stands for it.
  std::map<std::string, std::pair<std::size_t, std::size_t>> kinds;
  const auto add_node = [&](const std::string& name, Machine node) {
    if (image != nullptr) node.inventory = RunningOn(here->inventory, node.inventory);
    if (here) {
      node.environment = here->environment;
      node.inventory.host.python = here->inventory.host.python;
    }
    ApplyOptions(session, node);
    node.catalog = catalog;
    const auto [kind, is_new] =
        kinds.try_emplace(IdentityOf(node, depth == Depth::kPackages && !here), machines.size(), 0);
    auto& [first, end] = kind->second;
    if (is_new) {
      const std::optional<Version> runtime =
          node.gpus.empty() ? node.inventory.driver.cuda : node.RuntimeOf(node.gpus[0]);
      node.suffix = runtime ? "@" + runtime->ToString() : "";
      AddNamed(node, named, machines);
      end = machines.size();
    }
    for (std::size_t i = first; i < end; ++i) machines[i].nodes.push_back(name);
  };
  ISAPROBE_RETURN_IF_ERROR(ForEachNode(fleet, add_node));
  return WithEachPython(image, std::move(machines));
}

}  // namespace isaprobe::internal
