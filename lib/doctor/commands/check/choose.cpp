#include "lib/doctor/commands/check/choose.h"

#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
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
#include "lib/core/system/programs.h"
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

// The table knows only the extras that give GPU support. The others are passed on to the installer.
using OtherExtras = std::map<std::string, std::vector<std::string>>;  // By project.

absl::Status SortExtras(const Catalog& catalog, Requirement& need, OtherExtras& others) {
  const std::string project = catalog.ProjectOf(need.name);
  std::vector<std::string> known;
  for (const CatalogEntry* entry : catalog.BuildsOf(project)) {
    for (const std::string& extra : SplitOn(absl::StrJoin(entry->extras, ","), ",")) {
      AddOnce(known, extra);
    }
  }
  for (const std::string& typed : std::exchange(need.extras, {})) {
    const std::string extra = NormalPackageName(typed);
    if (Contains(known, extra)) {
      need.extras.push_back(extra);
    } else if (known.empty() || !MatchesAny(extra, "*cuda* *rocm* tpu")) {
      others[project].push_back(extra);
    } else if (extra != "cuda") {  // That one leaves the release open.
      return Refusal(
          Code::kBadOption,
          absl::StrCat("the table of builds has no extra ", Quoted(typed), " of ", need.name),
          "Leave it out, or name one of " + absl::StrJoin(known, ", "));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Requirement> WantedBy(const std::string& text, const Catalog& catalog) {
  std::optional<Requirement> need = Requirement::Parse(text);
  if (!need || FirstGroup(text, R"((\w\s+\w))") ||
      (!need->range.empty() && !MeetsPythonRange("1", need->range))) {
    return Refusal(Code::kBadOption, Quoted(text) + " is not a package's name or a requirement",
                   "Write each as a word of its own, as in torch 'jax<0.11'");
  }
  if (const auto known = FrameworkNamed(need->name); known.ok()) need->name = (*known)->name;
  if (const std::string project = catalog.ProjectOf(need->name); !project.empty()) {
    const auto& builds = catalog.BuildsOf(project);
    if (absl::c_any_of(builds,
                       [&](const CatalogEntry* each) { return need->Accepts(each->version); })) {
      return *need;
    }
    return Refusal(Code::kNoBuild,
                   absl::StrCat("the table of builds has no ", Printable(need->Spec())),
                   Printable(absl::StrCat("Its newest is ", builds[0]->Label(),
                                          ". Widen the range, or add rows with --builds")));
  }
  std::string nearest = Nearest(need->name, catalog.Names());
  if (!catalog.ProjectOf(need->name + "-gpu").empty()) nearest = need->name + "-gpu";
  return Refusal(Code::kBadOption, Quoted(need->name) + " is not in the table of builds",
                 nearest.empty() ? "Leave it to the installer, or add rows for it with --builds"
                                 : "Did you mean " + nearest + "?");
}

doctor::ChosenSet ChooseFor(const Wish& wish, const OtherExtras& others, const Environment& here,
                            Audience audience) {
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
  Resolution resolution = Resolve(wish);
  if (!resolution.is_found) {
    note(Code::kNoBuild, ConflictOf(wish, resolution),
         "Choose for fewer machines or packages at a time, update the oldest driver, or build from "
         "source");
    return set;
  }
  for (Pick& pick : resolution.named) {
    const auto extras = others.find(wish.catalog.ProjectOf(pick.name()));
    if (extras == others.end()) continue;
    absl::StrAppend(&pick.extra, pick.extra.empty() ? "" : ",", absl::StrJoin(extras->second, ","));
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
  OtherExtras others;
  for (const std::string& text : packages) {
    ISAPROBE_ASSIGN_OR_RETURN(wanted.emplace_back(), WantedBy(text, catalog));
    ISAPROBE_RETURN_IF_ERROR(SortExtras(catalog, wanted.back(), others));
    // JAX's plugins come only with an extra of jax itself.
    if (wanted.back().name == "jaxlib") wanted.push_back({"jax", {}, "", ""});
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
      choices.sets.push_back(ChooseFor(wish, others, InstallerOf(session), session.audience()));
    }
  }
  return choices;
}

}  // namespace isaprobe::internal
