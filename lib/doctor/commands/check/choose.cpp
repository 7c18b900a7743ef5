#include "lib/doctor/commands/check/choose.h"

#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/doctor.h"
#include "isaprobe/prober.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/remedy.h"
#include "lib/core/session/session.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/doctor/advise/resolver.h"
#include "lib/doctor/advise/wording.h"
#include "lib/doctor/judge/kernels/kernels.h"
#include "lib/doctor/read/machines/machines.h"
#include "lib/doctor/read/records/catalog.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/foreseen.h"
#include "lib/doctor/read/records/known_frameworks.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/python_version.h"
#include "lib/doctor/read/records/requirement.h"

namespace isaprobe::internal {
namespace {

absl::StatusOr<Requirement> WantedBy(const std::string& text, const Catalog& catalog) {
  std::optional<Requirement> need = Requirement::Parse(text);
  if (!need || (!need->range.empty() && !MeetsPythonRange("1", need->range))) {
    return Refusal(Code::kBadOption, Quoted(text) + " is not a package's name or a requirement",
                   "Write it as in torch or 'jax<0.11'");
  }
  if (const auto known = FrameworkNamed(need->name); known.ok()) need->name = (*known)->name;
  if (!catalog.ProjectOf(need->name).empty()) return *need;
  std::string nearest = Nearest(need->name, catalog.Names());
  if (!catalog.ProjectOf(need->name + "-gpu").empty()) nearest = need->name + "-gpu";
  return Refusal(Code::kBadOption, Quoted(need->name) + " is not in the table of builds",
                 nearest.empty() ? "Leave it to the installer, or add rows for it with --builds"
                                 : "Did you mean " + nearest + "?");
}

doctor::ChosenSet ChooseFor(const Wish& wish, const Environment& here, Audience audience) {
  doctor::ChosenSet set;
  for (const Machine& machine : wish.machines) AddOnce(set.machines, PlaceOf(machine));
  const auto note = [&](Code code, const std::string& message, const Remedy& remedy = {}) {
    set.notes.push_back(Worded(Finding{code, message, remedy}, audience));
  };
  for (const Machine& machine : wish.machines) {
    if (const std::string& cpu = machine.inventory.host.machine; !cpu.empty() && cpu != "x86_64") {
      note(Code::kNotExamined, "the table of builds has no wheels for " + Printable(cpu));
      return set;
    }
    if (const std::optional<Finding> fault =
            DriverFault(machine.inventory.driver, machine.gpus[0])) {
      note(fault->code, fault->message, fault->remedy);
      return set;
    }
  }
  const Resolution resolution = Resolve(wish);
  if (!resolution.is_found) {
    note(Code::kNoBuild, ConflictOf(wish, resolution),
         "Choose for fewer machines or packages at a time, update the oldest driver, or build from "
         "source");
    return set;
  }
  set.requirements = RequirementsFor(resolution);
  set.index = IndexOf(resolution);
  set.command = BareCommandFor(resolution, here).WordedFor(audience);
  for (const std::string& step : FurtherSteps(resolution, here)) note(Code::kFromTable, step);
  for (const Pick& pick : resolution.named) {
    if (pick.entry->source.empty() || IsSupport(pick.name())) continue;
    note(Code::kFromTable,
         Printable(absl::StrCat("the facts of ", pick.entry->Label(), " are from ",
                                pick.entry->source, ", and not from its files")));
  }
  return set;
}

// An environment of which only the installer is known.
Environment InstallerOf(Session& session) {
  Environment environment;
  const std::string config =
      ReadFile(JoinPath(DirName(DirName(session.Python().interpreter)), "pyvenv.cfg")).value_or("");
  if (absl::StrContains(config, "\nuv = ")) environment.packages.push_back({"", "", "", "uv"});
  return environment;
}

}  // namespace

absl::StatusOr<doctor::Choices> Choose(Session& session, const std::vector<std::string>& packages,
                                       const doctor::Query& query,
                                       const doctor::FleetInput& fleet) {
  if (packages.empty()) {
    return Refusal(Code::kBadOption, "no package is named", "Name some, as in torch torchvision");
  }
  ISAPROBE_ASSIGN_OR_RETURN(std::vector<Machine> machines,
                            MachinesOf(session, query, fleet, Depth::kGpusAndHost));
  const Catalog ours;
  const Catalog& catalog = !machines.empty() && machines[0].catalog ? *machines[0].catalog : ours;
  std::vector<Requirement> wanted;
  for (const std::string& text : packages) {
    ISAPROBE_ASSIGN_OR_RETURN(wanted.emplace_back(), WantedBy(text, catalog));
  }
  std::vector<const Machine*> all;
  for (Machine& machine : machines) {
    machine.gpus_are_named = true;
    all.push_back(&machine);
  }
  const std::vector<Machine> distinct =
      DistinctMachines(all, std::make_shared<Environment>(Environment{Environment::Known::kFacts}));
  if (distinct.empty()) {
    return Refusal(Code::kNoGpu, "there is no GPU to choose for",
                   {"Name one with ", Use{Control::kGpu, "H100@570"}});
  }
  doctor::Choices choices{{}, distinct[0].inventory.host.python};
  for (const Vendor vendor : {Vendor::kNvidia, Vendor::kAmd}) {
    Wish wish{catalog, {}, wanted};
    absl::c_copy_if(distinct, std::back_inserter(wish.machines),
                    [&](const Machine& each) { return each.gpus[0].vendor() == vendor; });
    if (!wish.machines.empty()) {
      choices.sets.push_back(ChooseFor(wish, InstallerOf(session), session.audience()));
    }
  }
  return choices;
}

}  // namespace isaprobe::internal
