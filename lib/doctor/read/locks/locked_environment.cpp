#include "lib/doctor/read/locks/locked_environment.h"

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/inventory.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/programs.h"
#include "lib/doctor/read/loader/process.h"
#include "lib/doctor/read/locks/lock_file.h"
#include "lib/doctor/read/packages/bindings.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/catalog.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/foreseen.h"
#include "lib/doctor/read/records/known_frameworks.h"
#include "lib/doctor/read/records/loading.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/python_version.h"
#include "lib/doctor/read/records/requirement.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {
namespace {

bool Takes(const LockFile& lock, Version python) {
  return MeetsPythonRange(Release(python).ToString() + ".99",
                          absl::StrReplaceAll(lock.Pythons(), {{" ", ""}}))
      .value_or(true);
}

std::optional<Version> OldestPythonOf(const LockFile& lock) {
  for (Version python = {3, 8}; !lock.Pythons().empty() && python.minor < 30; ++python.minor) {
    if (Takes(lock, python)) return python;
  }
  return std::nullopt;
}

// The machine's own Python if the lock takes it, and otherwise the oldest that it does.
Version PythonFor(const LockFile& lock, const std::optional<Version>& own) {
  constexpr Version kUsualPython = {3, 12};
  if (own && Takes(lock, *own)) return Release(*own);
  return OldestPythonOf(lock).value_or(kUsualPython);
}

// From "2.8.0+cu126" or "2.1.2+pt28cu126".
std::optional<Version> CudaOfTag(const std::string& version) {
  return absl::StrContains(version, '+') ? FirstVersion(version, R"(\+.*cu(1\d))") : std::nullopt;
}

bool SoundsLikeGpus(const LockedPackage& package) {
  return IsKnownGpuPackage(package.name) || CudaOfTag(package.version) ||
         MatchesAny(package.version, "*+*rocm*") ||
         MatchesAny(package.name,
                    "nvidia-* *-cu1[0-9] *cuda* *rocm* *-gpu flash-att* flashinfer* deepspeed "
                    "ctranslate2 tensorrt* pycuda");
}

// One with compiled code that needs a GPU's libraries, or torch, may well have kernels.
bool MayBeForGpus(const LockedPackage& package) {
  const auto is_for_gpus = [](const std::string& name) {
    return IsVendorWheel(name) || name == "torch" || name == "cuda-toolkit";
  };
  return SoundsLikeGpus(package) ||
         (!package.is_pure && absl::c_any_of(package.dependencies, is_for_gpus));
}

// What its version, its name or its dependencies prove.
std::optional<Version> CudaOf(const LockedPackage& package) {
  if (const std::optional<Version> tagged = CudaOfTag(package.version)) return tagged;
  if (const std::optional<Version> named =
          FirstVersion(package.name, R"(-cu(?:da)?(1\d)(?:x|0)?(?:$|-))")) {
    return named;
  }
  for (const std::string& name : package.dependencies) {
    if (absl::StartsWith(name, "nvidia-cuda-runtime")) return CudaOfWheel(name);
  }
  return CudaOfWheel(package.name);
}

class LockReader {
 public:
  // A Python that was only found may not be the one that the lock is for.
  LockReader(const Catalog& catalog, bool is_python_named, Environment& environment)
      : catalog_(catalog), is_python_named_(is_python_named), environment_(environment) {}

  void Add(LockedPackage package) {
    const std::string build = BuildOfIndex(package.index);
    if (!build.empty() && MatchesAny(package.name, "torch torchvision torchaudio") &&
        !absl::StrContains(package.version, '+')) {
      absl::StrAppend(&package.version, "+", build);
    }
    environment_.others[package.name] = package.version;
    const bool has_table = environment_.markers.machine == "x86_64" && package.oddity.empty();
    const CatalogEntry* entry = has_table ? catalog_.Find(package.name, package.version) : nullptr;
    if (entry != nullptr && is_python_named_ && !entry->InstallsOn(environment_.markers.python)) {
      package.oddity = "has no wheel for Python " + environment_.markers.python->ToString();
      entry = nullptr;
    }
    if (entry != nullptr) {
      entries_.push_back(entry);
      asked_.push_back({package.name, package.extras, "", ""});
    } else if (absl::EndsWith(package.version, "+cpu")) {
      if (package.name == "torch") {
        entries_.push_back(&(cpu_torch_ = {package.name, package.version}));
      }
    } else if (catalog_.ProjectOf(package.name).empty() ? MayBeForGpus(package)
                                                        : !IsInert(package.name)) {
      Package& unknown =
          environment_.packages.emplace_back(Package{package.name, package.version, "", "pip"});
      unknown.facts = Package::Facts::kNotInTable;
      unknown.table_source = package.oddity;
      unknown.cuda = CudaOf(package);
    }
  }

  // An installer adds the newest release of each dependency that a requirements.txt leaves out.
  void AddDependencies() {
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows as it is walked.
    for (std::size_t next = 0; next < asked_.size(); ++next) {
      const Requirement asked = asked_[next];
      const CatalogEntry* entry = catalog_.Find(asked.name, environment_.others[asked.name]);
      for (const Requirement& need :
           entry != nullptr ? entry->requirements : std::vector<Requirement>()) {
        MarkerValues markers = environment_.markers;
        const auto brings_it = [&](const std::string& extra) {
          markers.extra = extra;
          return need.AppliesTo(markers);
        };
        if (brings_it("") || absl::c_any_of(asked.extras, brings_it)) AddDependency(need);
      }
    }
  }

  const std::vector<const CatalogEntry*>& entries() const { return entries_; }

 private:
  // The table lists such a package only for the pins on it.
  bool IsInert(const std::string& name) const {
    return IsSupport(name) &&
           absl::c_all_of(catalog_.BuildsOf(catalog_.ProjectOf(name)),
                          [](const CatalogEntry* each) {
                            return each->libraries.empty() && each->requirements.empty() &&
                                   each->provides.empty() && !IsVendorWheel(each->name);
                          });
  }

  void AddDependency(const Requirement& need) {
    if (!followed_.insert(need.Text()).second) return;
    asked_.push_back(need);
    for (const CatalogEntry* entry : catalog_.BuildsOf(catalog_.ProjectOf(need.name))) {
      if (entry->name == need.name && entry->index.empty() && need.Accepts(entry->version) &&
          entry->InstallsOn(environment_.markers.python) &&
          environment_.others.emplace(need.name, entry->version).second) {
        entries_.push_back(entry);
      }
    }
    if (environment_.others.count(need.name) == 0) asked_.pop_back();
  }

  const Catalog& catalog_;
  const bool is_python_named_;
  Environment& environment_;
  std::vector<const CatalogEntry*> entries_;
  std::vector<Requirement> asked_;
  std::set<std::string> followed_;
  CatalogEntry cpu_torch_;
};

// Some packages that the table lacks come in pairs, whose names tell more than either alone.
void NotePairs(Environment& environment) {
  for (Package& package : environment.packages) {
    // A package that brings a build for each CUDA major picks one while it runs.
    const std::string twin = absl::StrReplaceAll(package.name, {{"-cu13", "-cu12"}});
    if (twin != package.name && !IsVendorWheel(twin) && environment.others.count(twin) > 0) {
      package.cuda.reset();
    }
  }
  for (const auto& [name, version] : environment.others) {
    const std::size_t end =
        MatchesAny(name, "*-gpu *-gpu-cu1[0-9]") ? name.rfind("-gpu") : name.size();
    for (const std::string& other : {name.substr(0, end), name.substr(0, end) + "-cpu"}) {
      const bool is_for_gpus = end < name.size() || MatchesAny(name, "xgboost tensorflow");
      if (!is_for_gpus || other == name || environment.others.count(other) == 0) continue;
      environment.concluded.unknowns.push_back(
          {Code::kFileOverwritten,
           Printable(absl::StrCat(name, " and ", other,
                                  " have the same files, so the one that is installed last wins")),
           Printable(absl::StrCat("Keep ", other,
                                  " out of the lock, as with uv's override-dependencies"))});
    }
  }
}

}  // namespace

Environment EnvironmentOfLock(const LockFile& lock, const Host& host, const Catalog& catalog,
                              Installation& here) {
  Environment environment;
  environment.markers = {PythonFor(lock, host.python),
                         host.machine.empty() ? "x86_64" : host.machine};
  const Locked locked = lock.For(environment.markers);
  environment.oldest_python = OldestPythonOf(lock);
  const bool is_python_named = !here.session().options().python.empty();
  LockReader reader(catalog, is_python_named, environment);
  for (const LockedPackage& package : locked.packages) reader.Add(package);
  NotePairs(environment);
  if (!locked.lists_dependencies) {
    reader.AddDependencies();
    // `pip freeze` leaves it out.
    if (const Package* tools = is_python_named ? here.Find("setuptools") : nullptr) {
      environment.others.emplace(tools->name, tools->version);
    }
  }
  std::set<std::string> optional;
  for (const std::string& name : locked.optional) {
    if (!IsSupport(name) && environment.others.count(name) == 0 &&
        (SoundsLikeGpus({name, ""}) || !catalog.ProjectOf(name).empty())) {
      optional.insert(name);
    }
  }
  if (!optional.empty()) {
    environment.concluded.unknowns.push_back(
        {Code::kNotExamined,
         Printable(absl::StrCat("only an extra, a group or another member installs ",
                                absl::StrJoin(optional, ", "), ", which was not judged")),
         "Export the ones that you use, as with `uv export --extra NAME -o pylock.toml`, and check "
         "that"});
  }
  const Outside outside{[&](const std::string& name, Bindings& bindings) {
    Process process = here.NewProcess();
    const std::string path = process.Find(name);
    if (path.empty() || process.Open(path, {})) return false;
    NoteBinding(here, *process.loaded().at(path), process, /*is_needed=*/true, bindings);
    return true;
  }};
  Environment foreseen = Foresee(std::move(environment), reader.entries(), {}, catalog, outside);
  // A vendor's wheel counts if anything requires it, as in an installed environment. What a package
  // that the table lacks requires is not known.
  std::set<std::string> used;
  bool is_any_unknown = false;
  for (const Package& package : foreseen.packages) {
    if (IsSupport(package.name)) continue;
    is_any_unknown |= package.facts == Package::Facts::kNotInTable;
    used.merge(RequiredBy(package, /*any_extra=*/true, foreseen.markers,
                          [&](const std::string& name) { return foreseen.Find(name); }));
  }
  for (Package& package : foreseen.packages) {
    package.is_spare =
        IsVendorWheel(package.name) && !is_any_unknown && used.count(package.name) == 0;
  }
  return foreseen;
}

}  // namespace isaprobe::internal
