#include "lib/doctor/judge/loading/files.h"

#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/remedy.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/judge/pins/pins.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/known_frameworks.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/python_version.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {
namespace {

using Role = FileFault::Role;

// The packages that are not a vendor's, and need `name`. An extra counts only where there is
// compiled code to use it.
std::vector<std::string> UsersOf(const Environment& environment, const std::string& name) {
  std::vector<std::string> users;
  for (const Package& each : environment.packages) {
    if (!IsVendorWheel(each.name) &&
        RequiredAmong(environment, each, !each.machine.empty()).count(name) > 0) {
      users.push_back(each.Label());
    }
  }
  return users;
}

// Uninstalling either package deletes the files that they share, so the other is installed again.
Install KeepOnly(const Package& kept, const Package& other) {
  return {Install::With::kPip,
          {{kept.name, "==" + kept.version}},
          Install::How::kReinstallAlone,
          {other.name}};
}

// Of two packages that share files, the one that others need stays.
Finding Overwritten(const Environment& environment, const Package& loser, const FileFault& fault) {
  const std::string* version = environment.VersionOf(fault.detail);
  const Package winner{fault.detail, version != nullptr ? *version : ""};
  Finding finding{Code::kFileOverwritten,
                  absl::StrCat(winner.Label(), " has overwritten the files of ", loser.Label(),
                               ", such as ", Printable(fault.path))};
  const std::vector<std::string> losers = UsersOf(environment, loser.name);
  const std::vector<std::string> winners = UsersOf(environment, winner.name);
  if (winners.empty() || losers == winners) {
    finding.remedy = KeepOnly(loser, winner);
  } else if (losers.empty()) {
    finding.remedy = KeepOnly(winner, loser);
  } else {
    finding.remedy =
        absl::StrCat("Install builds of ", losers[0], " and ", winners[0],
                     " that need the same one of the two, or keep them in two environments");
  }
  return finding;
}

// The worst of the faults: an overwritten file explains any other.
const FileFault* Gravest(const Package& package) {
  const FileFault* gravest = nullptr;
  const auto rank = [](const FileFault& fault) {
    return std::tuple(fault.kind == FileFault::Kind::kOverwritten,
                      fault.role == Role::kCompiled || fault.reach == Reach::kImported,
                      fault.role != Role::kOther, fault.reach);
  };
  for (const FileFault& fault : package.file_faults) {
    if (fault.kind != FileFault::Kind::kUnreadable &&
        (gravest == nullptr || rank(fault) > rank(*gravest))) {
      gravest = &fault;
    }
  }
  return gravest;
}

}  // namespace

bool IsDisplaced(const Environment& environment, const Package& package) {
  const FileFault* fault = Gravest(package);
  return fault != nullptr && fault->kind == FileFault::Kind::kOverwritten &&
         IsVendorWheel(package.name) && UsersOf(environment, package.name).empty() &&
         !UsersOf(environment, fault->detail).empty();
}

void JudgeFilesOf(const Environment& environment, const Package& package, Verdict& verdict) {
  if (package.facts == Package::Facts::kNotInTable) {
    return verdict.unknowns.push_back(
        {Code::kNotExamined,
         absl::StrCat(package.Label(), package.table_source.empty()
                                           ? " is not in the table of builds"
                                           : " " + Printable(package.table_source)),
         "Install it and check that, or add a row for it with --builds"});
  }
  if (package.facts == Package::Facts::kFromTable) {
    return verdict.evidence.push_back(
        {Proof::Of::kFiles,
         absl::StrCat(
             "its files were not read; the table of builds has its facts from ",
             package.table_source.empty() ? "this build" : Printable(package.table_source))});
  }
  for (const FileFault& fault : package.file_faults) {
    if (fault.kind == FileFault::Kind::kUnreadable) {
      SayOnce(verdict.unknowns, Unreadable(fault.detail));
    }
  }
  if (!package.hidden_by.empty()) {
    verdict.unknowns.push_back({Code::kNotExamined,
                                absl::StrCat("Python imports ", Printable(package.hidden_by),
                                             " in place of ", package.Label()),
                                "Take that folder off PYTHONPATH, or build the package there"});
  }
  // Some wheels are renamed after they are built, so a tag counts only if a module bears it too.
  if (const std::optional<Version>& python = environment.markers.python;
      python && package.has_tagged_module &&
      FrameworkOfPackage(package.name) != FrameworkOfPackage("jax") &&
      !TagsFitPython(package.tags, *python)) {
    verdict.failures.push_back({Code::kWrongPlatform,
                                absl::StrCat(package.Label(), " is built for ",
                                             Printable(absl::StrJoin(package.tags, ", ")),
                                             ", but Python is ", Release(*python).ToString()),
                                NotInstalledWhole(package, "").remedy});
  }
  const FileFault* fault = Gravest(package);
  if (fault == nullptr) {
    verdict.evidence.push_back(
        {Proof::Of::kFiles, CountOf(package.file_count, "file is", "files are") + " in place"});
    return;
  }
  if (fault->kind == FileFault::Kind::kOverwritten) {
    verdict.failures.insert(verdict.failures.begin(), Overwritten(environment, package, *fault));
    return;
  }
  Finding finding = NotInstalledWhole(
      package,
      absl::StrCat(
          fault->path,
          fault->kind == FileFault::Kind::kMissing ? " is missing" : " is cut short or damaged",
          package.lost_count > 1 ? absl::StrCat(", as are ", package.lost_count - 1, " more")
                                 : ""));
  finding.names = {BaseName(fault->path)};
  if (fault->role == Role::kCompiled || fault->reach == Reach::kImported) {
    verdict.failures.insert(verdict.failures.begin(), std::move(finding));
  } else if (fault->role == Role::kSource) {
    // Only running it would show whether that module is ever imported.
    verdict.unknowns.push_back(std::move(finding));
  } else {
    verdict.warnings.push_back(std::move(finding));
    verdict.evidence.push_back(
        {Proof::Of::kFiles, "none of its missing files is code that it runs"});
  }
}

}  // namespace isaprobe::internal
