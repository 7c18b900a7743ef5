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

struct ReadOnce : Session::Attachment {
  std::shared_ptr<const Environment> environment;
};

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
  auto catalog = std::make_shared<Catalog>();
  const absl::StatusOr<std::string> text = ReadFile(path, kMaxJsonBytes);
  const absl::Status status = text.ok() ? catalog->AddRows(*text) : text.status();
  if (status.ok()) return catalog;
  return Refusal(
      Code::kBadBuilds,
      absl::StrCat(text.ok() ? Printable(path) + " is no table of builds: " : "", status.message()),
      "See docs/choosing.md for the format");
}

absl::StatusOr<Machine> BareMachine(Session& session, bool thorough) {
  Machine machine{session.ProbeEverything(thorough), std::make_shared<Environment>()};
  machine.gpus = machine.inventory.devices.Gpus().value_or(std::vector<Gpu>());
  if (!session.from_snapshot() || !session.options().python.empty())
    machine.inventory.host.python = session.Python().version;
  ISAPROBE_ASSIGN_OR_RETURN(machine.catalog, SiteCatalog(session));
  return machine;
}

}  // namespace

absl::StatusOr<Machine> ThisMachine(Session& session, bool thorough) {
  const Inventory& inventory = session.ProbeEverything(thorough);
  // Beside a snapshot, a named Python gives the packages, and the snapshot only the machine.
  const bool is_stored = session.from_snapshot() && session.options().python.empty();
  auto* kept = static_cast<ReadOnce*>(session.attachment().get());
  if (kept == nullptr || (!is_stored && !IsSettled(*kept->environment))) {
    auto fresh = std::make_unique<ReadOnce>();
    if (is_stored) {
      ISAPROBE_ASSIGN_OR_RETURN(const Machine stored,
                                StoredMachine(inventory, session.options().snapshot));
      fresh->environment = stored.environment;
    } else {
      Installation installation(session, session.search());
      fresh->environment = std::make_shared<Environment>(ReadEnvironment(installation));
    }
    kept = fresh.get();
    session.attachment() = std::move(fresh);
  }
  // Asking again brings the list of the variables that were read up to date.
  ISAPROBE_ASSIGN_OR_RETURN(Machine machine, BareMachine(session, thorough));
  machine.environment = kept->environment;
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
                                                const doctor::FleetInput& fleet,
                                                bool with_packages) {
  ISAPROBE_ASSIGN_OR_RETURN(const std::vector<NamedGpu> named, ParseNamedGpus(query.gpus));
  ISAPROBE_RETURN_IF_ERROR(NamedGpus({}, query.request).status());
  const bool has_fleet = !fleet.paths.empty() || !fleet.texts.empty();
  std::optional<Machine> here;
  if (!has_fleet || !session.options().python.empty()) {
    ISAPROBE_ASSIGN_OR_RETURN(here, (with_packages ? ThisMachine : BareMachine)(
                                        session, AssemblerKind(query.request.route).slow_to_ask));
  }
  std::vector<Machine> machines;
  if (!has_fleet) {
    AddNamed(*here, named, machines);
    return machines;
  }
  ISAPROBE_ASSIGN_OR_RETURN(const std::shared_ptr<const Catalog> catalog, SiteCatalog(session));
  // For each kind of node, the range of `machines` that stands for it.
  std::map<std::string, std::pair<std::size_t, std::size_t>> kinds;
  const auto add_node = [&](const std::string& name, Machine node) {
    if (here) {
      node.environment = here->environment;
      node.inventory.host.python = here->inventory.host.python;
    }
    ApplyOptions(session, node);
    node.catalog = catalog;
    const auto [kind, is_new] =
        kinds.try_emplace(IdentityOf(node, with_packages && !here), machines.size(), 0);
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
  return machines;
}

}  // namespace isaprobe::internal
