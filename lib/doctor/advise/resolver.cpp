#include "lib/doctor/advise/resolver.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/remedy.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/strings.h"
#include "lib/doctor/judge/evaluate/evaluate.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/judge/pins/pins.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/catalog.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/foreseen.h"
#include "lib/doctor/read/records/known_frameworks.h"
#include "lib/doctor/read/records/loading.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/python_version.h"
#include "lib/doctor/read/records/requirement.h"
#include "lib/doctor/read/records/triton_releases.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {
namespace {

using Projects = std::set<std::string>;

// A requirement that a pick has put on another project.
struct Demand {
  std::string project;
  Requirement need;
  Projects by;               // Empty if it is the user's own.
  bool is_optional = false;  // It holds only if the project is there at all.
  bool is_declared = false;  // An installer sees it.
};

// A search with backjumping: a dead end names the projects that caused it, and the search returns
// straight to the last of those.
class Resolver {
 public:
  Resolver(const Wish& wish, bool takes_other_indexes, bool heeds_outsiders)
      : wish_(wish),
        catalog_(wish.catalog),
        base_(*wish.machines[0].environment),
        takes_other_indexes_(takes_other_indexes),
        markers_{wish.machines[0].inventory.host.python, "x86_64"} {
    for (const Requirement& need : wish.wanted) {
      demands_.push_back({catalog_.ProjectOf(need.name), need, {}});
    }
    std::multimap<int, const Package*> roots;
    for (const Package& package : base_.packages) {
      const std::string project = catalog_.ProjectOf(package.name);
      if (project.empty()) continue;
      installed_.emplace(project, &package);
      // Frameworks are the last to move, and Triton and JAX's plugins follow theirs.
      const bool leads = MatchesAny(package.name, "torch jax tensorflow");
      if (!IsSupport(package.name)) roots.emplace(leads ? 0 : 1, &package);
    }
    for (const auto& [rank, package] : roots) {
      demands_.push_back({catalog_.ProjectOf(package->name), {}, {}});
    }
    for (const Package& package : base_.packages) {
      if (!heeds_outsiders || !catalog_.ProjectOf(package.name).empty()) continue;
      for (const Requirement& need : PinsOfOutsider(package)) {
        demands_.push_back({catalog_.ProjectOf(need.name), need, {}, /*is_optional=*/true});
      }
    }
  }

  Resolution Run() && {
    if (!Search()) Conclude();
    return std::move(result_);
  }

 private:
  // What a package outside the table takes now. One that is compiled against a framework takes only
  // that release, whatever it says.
  std::vector<Requirement> PinsOfOutsider(const Package& package) const {
    std::vector<Requirement> pins;
    for (const Requirement& need : package.requirements) {
      const Package* other = base_.Find(need.name);
      if (other != nullptr && need.AppliesTo(base_.markers) && need.Accepts(other->version)) {
        pins.push_back({need.name, {}, need.range, ""});
      }
    }
    for (const std::string& name : package.hosts) {
      const Package* host = base_.Find(name);
      if (host != nullptr && name == "torch" && !package.libraries.empty()) {
        pins.push_back({name, {}, "==" + host->version, ""});
      }
    }
    return pins;
  }

  const Package* InstalledOf(const std::string& project, const std::string& name) const {
    for (auto [each, end] = installed_.equal_range(project); each != end; ++each) {
      if (name.empty() || each->second->name == name) return each->second;
    }
    return nullptr;
  }

  // The extra whose plugin is installed is the smaller change, so it comes before a better one.
  std::vector<std::string> ExtrasOf(const CatalogEntry& entry) const {
    std::vector<std::string> extras = entry.extras;
    const auto used = absl::c_find_if(extras, [&](const std::string& extra) {
      return absl::c_any_of(entry.requirements, [&](const Requirement& need) {
        return absl::StrContains(need.marker, extra) && absl::EndsWith(need.name, "-plugin") &&
               base_.Find(need.name) != nullptr;
      });
    });
    if (used != extras.end()) std::rotate(extras.begin(), used, used + 1);
    return extras;
  }

  const std::vector<Pick>& CandidatesOf(const std::string& project) {
    const auto [known, is_new] = candidates_.try_emplace(project);
    std::vector<Pick>& picks = known->second;
    if (!is_new) return picks;
    const Package* installed = InstalledOf(project, "");
    const bool is_condas = installed != nullptr && installed->installer == "conda";
    const std::vector<const CatalogEntry*>& builds = catalog_.BuildsOf(project);
    const bool has_own_index =
        takes_other_indexes_ && absl::c_any_of(builds, [](const CatalogEntry* each) {
          return !each->index.empty() && each->conda.empty();
        });
    std::vector<Pick> others;
    for (auto [each, end] = installed_.equal_range(project); each != end; ++each) {
      if (base_.known == Environment::Known::kFacts) picks.push_back({nullptr, each->second});
    }
    for (const CatalogEntry* entry : builds) {
      const bool is_offered = is_condas
                                  ? !entry->conda.empty()
                                  : entry->conda.empty() && entry->index.empty() != has_own_index;
      if (!is_offered || !entry->InstallsOn(markers_.python)) continue;
      const Package* same = InstalledOf(project, entry->name);
      std::vector<Pick>& list =
          same != nullptr && catalog_.Find(same->name, same->version) == entry ? picks : others;
      for (const std::string& extra : ExtrasOf(*entry)) list.push_back({entry, nullptr, extra});
      if (entry->extras.empty()) list.push_back({entry});
    }
    absl::c_copy(others, std::back_inserter(picks));
    return picks;
  }

  static bool Meets(const Pick& pick, const Demand& demand) {
    const Requirement& need = demand.need;
    // A user who names a project, such as "xgboost", takes any of its packages.
    const bool takes_any = need.name.empty() || (demand.by.empty() && need.name == demand.project);
    const bool has_extra =
        !demand.by.empty() || absl::c_all_of(need.extras, [&](const std::string& extra) {
          return Contains(SplitOn(pick.extra, ","), extra);
        });
    return (takes_any || need.name == pick.name()) && has_extra && need.Accepts(pick.version());
  }

  static const std::vector<Requirement>& RequirementsOf(const Pick& pick) {
    return pick.entry != nullptr ? pick.entry->requirements : pick.installed->requirements;
  }

  void AddDemand(const Requirement& need, const Projects& by, bool is_optional, bool is_declared) {
    const std::string project = catalog_.ProjectOf(need.name);
    if (project.empty()) return;
    demands_.push_back({project, need, by, is_optional, is_declared});
    if (const auto picked = picked_.find(project); picked != picked_.end()) {
      AddExtras(project, picked->second, need.extras, by, is_optional);
    }
  }

  void AddExtras(const std::string& project, const Pick& pick,
                 const std::vector<std::string>& extras, Projects by, bool is_optional) {
    by.insert(project);
    MarkerValues with_extra = markers_;
    for (const std::string& extra : extras) {
      with_extra.extra = extra;
      for (const Requirement& need : RequirementsOf(pick)) {
        const auto is_known = [&](const Demand& each) {
          return each.by == by && each.need.name == need.name && each.need.extras == need.extras;
        };
        if (absl::StrContains(need.marker, extra) && need.AppliesTo(with_extra) &&
            absl::c_none_of(demands_, is_known)) {
          AddDemand(need, by, is_optional, /*is_declared=*/true);
        }
      }
    }
  }

  // An installed package has done without what is not installed, and conda settles its own.
  void AddDemandsOf(const std::string& project, const Pick& pick) {
    const bool stays = pick.entry == nullptr;
    if (stays && pick.installed->installer == "conda") return;
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows as it is walked.
    for (std::size_t i = 0, count = demands_.size(); i < count; ++i) {
      const Demand demand = demands_[i];
      if (demand.project == project && !demand.by.empty()) {
        AddExtras(project, pick, demand.need.extras, demand.by, demand.is_optional);
      }
    }
    for (const Requirement& need : RequirementsOf(pick)) {
      if (need.AppliesTo(markers_)) {
        AddDemand(need, {project}, stays && base_.Find(need.name) == nullptr, /*is_declared=*/true);
      }
    }
    if (stays) return;
    AddExtras(project, pick, SplitOn(pick.extra, ","), {}, /*is_optional=*/false);
    for (const Requirement& need : pick.entry->works_with) {
      AddDemand(need, {project}, false, /*is_declared=*/false);
    }
  }

  // A package's own records hold only while the framework that it is part of, or extends, stays
  // too.
  std::optional<std::string> MovedFrom(const Pick& pick) const {
    const KnownFramework* framework = FrameworkOfPackage(pick.name());
    for (const auto& [project, other] : picked_) {
      const bool is_sibling = framework != nullptr && FrameworkOfPackage(other.name()) == framework;
      if (is_sibling && (other.entry == nullptr) != (pick.entry == nullptr)) return project;
      const bool extends = pick.entry == nullptr && !pick.installed->libraries.empty() &&
                           pick.installed->installer != "conda" &&
                           Contains(pick.installed->hosts, other.name());
      if (extends && other.entry != nullptr && !IsInstalled(other)) return project;
    }
    return std::nullopt;
  }

  // The projects that rule out `pick`, which has just been made; or nothing.
  std::optional<Projects> Objection(const std::string& project,
                                    std::size_t first_new_demand) const {
    for (std::size_t i = first_new_demand; i < demands_.size(); ++i) {
      const auto other = picked_.find(demands_[i].project);
      if (other == picked_.end() || Meets(other->second, demands_[i])) continue;
      Projects conflict = demands_[i].by;
      conflict.insert({other->first, project});
      return conflict;
    }
    for (const std::map<std::string, Pick>& failed : failures_) {
      const auto is_picked = [&](const auto& each) {
        const auto now = picked_.find(each.first);
        return now != picked_.end() && now->second.entry == each.second.entry &&
               now->second.installed == each.second.installed &&
               now->second.extra == each.second.extra;
      };
      if (failed.count(project) == 0 || !absl::c_all_of(failed, is_picked)) continue;
      Projects conflict;
      for (const auto& [name, pick] : failed) conflict.insert(name);
      return conflict;
    }
    return std::nullopt;
  }

  // Nothing if the picks so far have been completed to a set that works.
  std::optional<Projects> Search() {
    const auto open = absl::c_find_if(demands_, [&](const Demand& each) {
      return !each.is_optional && picked_.count(each.project) == 0;
    });
    if (open == demands_.end()) return Try();
    const std::string project = open->project;
    Projects conflict = open->by;
    const std::size_t mark = demands_.size();
    for (const Pick& pick : CandidatesOf(project)) {
      const auto unmet = absl::c_find_if(demands_, [&](const Demand& each) {
        return each.project == project && !Meets(pick, each);
      });
      const std::optional<std::string> moved =
          unmet == demands_.end() ? MovedFrom(pick) : std::nullopt;
      if (unmet != demands_.end() || moved) {
        conflict.merge(moved ? Projects{*moved} : Projects(unmet->by));
        continue;
      }
      picked_[project] = pick;
      order_.push_back(project);
      AddDemandsOf(project, pick);
      std::optional<Projects> dead_end = Objection(project, mark);
      if (!dead_end) dead_end = Search();
      if (!dead_end) return std::nullopt;
      picked_.erase(project);
      order_.pop_back();
      demands_.resize(mark);
      if (dead_end->erase(project) == 0) return dead_end;
      conflict.merge(*dead_end);
    }
    if (!IsSupport(project)) result_.conflict.insert(project);
    return conflict;
  }

  bool IsInstalled(const Pick& pick) const {
    const Package* same = base_.Find(pick.name());
    return pick.entry == nullptr || (same != nullptr && same->installer != "conda" &&
                                     catalog_.Find(same->name, same->version) == pick.entry);
  }

  // Rivals go, and so do the wheels of a CUDA major that nothing is for any more. Some of those
  // share their files with the wheels that replace them.
  std::vector<std::string> Removed() const {
    std::vector<std::string> removed;
    std::set<int> majors;
    for (const auto& [project, pick] : picked_) {
      const std::optional<Version> cuda =
          pick.entry != nullptr ? pick.entry->cuda : pick.installed->cuda;
      if (cuda && !IsSupport(pick.name())) majors.insert(cuda->major);
      for (auto [each, end] = installed_.equal_range(project); each != end; ++each) {
        if (each->second->name != pick.name()) removed.push_back(each->second->name);
      }
    }
    std::set<std::string> orphans;
    std::set<std::string> needed;
    for (const Package& package : base_.packages) {
      if (IsSupport(package.name)) continue;
      const auto pick = picked_.find(catalog_.ProjectOf(package.name));
      const bool stays = pick == picked_.end() ||
                         (pick->second.name() == package.name && IsInstalled(pick->second));
      if (pick == picked_.end() && package.cuda && package.hosts.empty()) {
        majors.insert(package.cuda->major);
      }
      (stays ? needed : orphans).merge(RequiredAmong(base_, package, /*any_extra=*/!stays));
    }
    for (const std::string& name : orphans) {
      const std::optional<Version> cuda = CudaOfWheel(name);
      if (cuda && majors.count(cuda->major) == 0 && base_.Find(name) != nullptr &&
          needed.count(name) == 0 && picked_.count(name) == 0) {
        removed.push_back(name);
      }
    }
    return removed;
  }

  // The picks that a failure of `judged` depends on. A package that has no pick cannot be changed.
  Projects Culprits(const Judged& judged, const Verdict& verdict, const Finding& failure) const {
    std::vector<std::string> names;
    for (const Package* package : judged.packages) {
      names.push_back(package->name);
      const bool is_its_own =
          (failure.code == Code::kNoKernels || failure.code == Code::kDriverTooOld) &&
          package->chosen_build.empty();
      if (!is_its_own) absl::c_copy(package->hosts, std::back_inserter(names));
    }
    if (picked_.count(catalog_.ProjectOf(names.empty() ? "" : names[0])) == 0) return {};
    if (verdict.tool && verdict.tool_at_fault) names.push_back(verdict.tool->path);
    for (const Install& install : failure.remedy.Installs()) {
      for (const Install::Item& item : install.items) names.push_back(item.name);
    }
    Projects culprits;
    for (const std::string& name : names) {
      if (picked_.count(catalog_.ProjectOf(name)) > 0) culprits.insert(catalog_.ProjectOf(name));
    }
    return culprits;
  }

  // What rules out a pick. A build from the table must be known to work.
  const Finding* FaultOf(const Judged& judged, const Verdict& verdict) const {
    const bool is_new = absl::c_any_of(judged.packages, [&](const Package* package) {
      const auto pick = picked_.find(catalog_.ProjectOf(package->name));
      return pick != picked_.end() && pick->second.entry != nullptr;
    });
    if (!is_new && wish_.excused.count(judged.name()) > 0) return nullptr;
    for (const Finding& failure : verdict.failures) {
      if (MayBeCuredByABuild(failure) || (is_new && (failure.code == Code::kWrongPlatform ||
                                                     failure.code == Code::kLibraryMissing))) {
        return &failure;
      }
    }
    return is_new && verdict.failures.empty() && !verdict.unknowns.empty() ? verdict.unknowns.data()
                                                                           : nullptr;
  }

  Evaluation EvaluatePicks() const {
    std::vector<const CatalogEntry*> entries;
    Asked asked;
    for (const auto& [project, pick] : picked_) {
      if (pick.entry != nullptr) entries.push_back(pick.entry);
    }
    for (const Requirement& need : wish_.wanted) {
      if (const KnownFramework* known = FrameworkOfPackage(need.name)) {
        asked.frameworks.emplace_back(known->name);
      }
    }
    // No package brings the system's own libraries, or ROCm's, so they do not decide between
    // builds.
    const Outside outside{[](const std::string& library, Bindings& /*bindings*/) {
                            return !IsNvidiaLibrary(library) &&
                                   !MatchesAny(library, "libtorch* libc10*");
                          },
                          /*wheels_are_on_path=*/true};
    auto environment = std::make_shared<Environment>(
        Foresee(base_.known == Environment::Known::kFacts ? base_ : Environment(), entries,
                Removed(), catalog_, outside));
    environment->others.emplace("setuptools", "");
    std::vector<Machine> machines = wish_.machines;
    for (Machine& machine : machines) machine.environment = environment;
    // Only a request can make it fail, and this one is empty.
    return *Evaluate(std::move(machines), asked);
  }

  std::optional<Projects> Try() {
    constexpr int kMostTrials = 3000;
    if (++trials_ > kMostTrials) return Projects();
    std::optional<Projects> earliest;
    const auto depth = [&](const Projects& projects) {
      return order_.rend() -
             std::find_if(order_.rbegin(), order_.rend(),
                          [&](const std::string& each) { return projects.count(each) > 0; });
    };
    std::set<Projects> seen;
    const auto note = [&](const Judged& judged, const Verdict& verdict, const std::string& where) {
      const Finding* fault = FaultOf(judged, verdict);
      const Projects culprits = fault != nullptr ? Culprits(judged, verdict, *fault) : Projects();
      if (culprits.empty() || !seen.insert(culprits).second) return;
      std::map<std::string, Pick>& failed = failures_.emplace_back();
      for (const std::string& project : culprits) failed[project] = picked_.at(project);
      if (result_.reason.empty() && !IsSupport(judged.name())) {
        result_.reason = where + fault->message;
      }
      if (!earliest || depth(culprits) < depth(*earliest)) earliest = culprits;
    };
    for (const JudgedMachine& result : EvaluatePicks()) {
      for (const Judged& judged : result.judged) {
        if (judged.counts && judged.on.empty()) note(judged, judged.anywhere, "");
        for (const auto& [gpu, verdict, counts] : judged.on) {
          if (counts) {
            note(judged, verdict, absl::StrCat("on ", gpu.Name(), result.machine.suffix, ", "));
          }
        }
      }
    }
    return earliest;
  }

  // Whether an installer would come to this pick without being told: a package that it installs
  // requires it, and it is what is there already, or else the newest that those take.
  bool IsImplied(const std::string& project, const Projects& installing) {
    const Pick& pick = picked_.at(project);
    std::vector<const Demand*> declared;
    bool is_required = false;
    for (const Demand& demand : demands_) {
      const auto is_seen = [&](const std::string& by) { return installing.count(by) > 0; };
      if (demand.project != project || !demand.is_declared || !absl::c_all_of(demand.by, is_seen)) {
        continue;
      }
      declared.push_back(&demand);
      is_required |= !demand.is_optional;
    }
    for (const Pick& first : is_required ? CandidatesOf(project) : std::vector<Pick>()) {
      if (absl::c_all_of(declared, [&](const Demand* demand) { return Meets(first, *demand); })) {
        return first.name() == pick.name() && first.version() == pick.version();
      }
    }
    return false;
  }

  // Whether the pick is the release that is there, but its files have a fault that the table's
  // lack.
  bool IsBuiltOtherwise(const Pick& pick) const {
    const Package* same = base_.Find(pick.name());
    if (same == nullptr || pick.entry == nullptr || same->facts != Package::Facts::kRead ||
        IsSupport(same->name)) {
      return false;
    }
    return wish_.misbuilt.count(same->name) > 0;
  }

  void Conclude() {
    result_ = {/*is_found=*/true};
    result_.removed = Removed();
    Projects installing;
    for (const std::string& project : order_) {
      const Pick& pick = picked_.at(project);
      result_.picks.push_back(pick);
      const bool adds_with_extra =
          !pick.extra.empty() && absl::c_any_of(demands_, [&](const Demand& each) {
            const auto other = picked_.find(each.project);
            return each.by.count(project) > 0 && other != picked_.end() &&
                   base_.Find(other->second.name()) == nullptr;
          });
      const bool changes = !IsInstalled(pick) || IsBuiltOtherwise(pick);
      const Package* old = base_.Find(pick.name());
      // An installer takes "2.6.0+cpu" for "2.6.0", and leaves it.
      if (changes && old != nullptr && pick.entry->conda.empty() &&
          MeetsPythonRange(old->version, "==" + pick.version()).value_or(false)) {
        AddOnce(result_.removed, old->name);
      }
      // Naming it brings all that it lacks, also from outside the table.
      const bool lacks_some =
          pick.entry != nullptr && old != nullptr && !IsSupport(old->name) &&
          absl::c_any_of(old->requirements, [&](const Requirement& need) {
            return need.AppliesTo(markers_) && base_.VersionOf(need.name) == nullptr;
          });
      if (changes || adds_with_extra || lacks_some ||
          (pick.entry != nullptr && IsImplied(project, installing))) {
        installing.insert(project);
      }
      if (pick.entry != nullptr && pick.name() == "triton" &&
          base_.others.count("setuptools") == 0 && changes) {
        result_.needs_setuptools =
            TritonHabitsOf({"triton", "triton", pick.version()}).imports_setuptools;
      }
    }
    for (const std::string& project : order_) {
      const Pick& pick = picked_.at(project);
      const bool is_wanted = absl::c_any_of(wish_.wanted, [&](const Requirement& need) {
        return catalog_.ProjectOf(need.name) == project;
      });
      Projects others = installing;
      if (others.erase(project) > 0 &&
          (is_wanted || MatchesAny(pick.name(), "torch jax") || !IsImplied(project, others))) {
        result_.named.push_back(pick);
      }
    }
    for (const Package& package : base_.packages) {
      const auto is_broken = [&](const Requirement& need) {
        const auto pick = picked_.find(catalog_.ProjectOf(need.name));
        return pick != picked_.end() && !IsInstalled(pick->second) &&
               (pick->second.name() != need.name || !need.Accepts(pick->second.version()));
      };
      if (catalog_.ProjectOf(package.name).empty() &&
          absl::c_any_of(PinsOfOutsider(package), is_broken)) {
        result_.followers.push_back(package.name);
      }
    }
  }

  const Wish& wish_;
  const Catalog& catalog_;
  const Environment& base_;
  const bool takes_other_indexes_;
  const MarkerValues markers_;
  std::multimap<std::string, const Package*> installed_;  // By project, as are the next two.
  std::map<std::string, std::vector<Pick>> candidates_;
  std::map<std::string, Pick> picked_;
  std::vector<std::string> order_;  // In which they were picked.
  std::vector<Demand> demands_;
  std::vector<std::map<std::string, Pick>> failures_;  // Each of these sets of picks has failed.
  int trials_ = 0;
  Resolution result_;
};

}  // namespace

Resolution Resolve(const Wish& wish) {
  Resolution first;
  const bool has_outsiders = absl::c_any_of(
      wish.machines[0].environment->packages,
      [&](const Package& package) { return wish.catalog.ProjectOf(package.name).empty(); });
  for (const bool takes_other_indexes : {false, true}) {
    for (const bool heeds_outsiders : {true, false}) {
      if (!heeds_outsiders && !has_outsiders) continue;
      Resolution resolution = Resolver(wish, takes_other_indexes, heeds_outsiders).Run();
      if (resolution.is_found) return resolution;
      if (!takes_other_indexes) first = std::move(resolution);
    }
  }
  return first;
}

bool MayBeCuredByABuild(const Finding& failure) {
  constexpr Code kCodes[] = {Code::kNoKernels,         Code::kDriverTooOld,  Code::kGpuUnsupported,
                             Code::kFrameworkUnfit,    Code::kToolUnfit,     Code::kKnownBug,
                             Code::kPinUnmet,          Code::kSymbolMissing, Code::kNoAssembler,
                             Code::kNoLibdevice,       Code::kJaxVersion,    Code::kJaxNoPlugin,
                             Code::kJaxCudaMajor,      Code::kJaxRocmMajor,  Code::kJaxGpu,
                             Code::kJaxPluginConflict, Code::kLibraryMissing};
  // The system's own libraries come with no package.
  const auto is_of_a_package = [](const std::string& name) {
    return IsNvidiaLibrary(name) || MatchesAny(name, "libtorch* libc10* libbitsandbytes*");
  };
  return Contains(kCodes, failure.code) &&
         (failure.code != Code::kLibraryMissing || absl::c_any_of(failure.names, is_of_a_package));
}

}  // namespace isaprobe::internal
