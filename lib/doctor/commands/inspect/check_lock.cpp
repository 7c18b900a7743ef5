// Judges a lock file. It is here, and not with the rest of the doctor, since it takes a TOML
// library.

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "isaprobe/doctor.h"
#include "isaprobe/inspect.h"
#include "isaprobe/prober.h"
#include "isaprobe/version.h"
#include "lib/core/api/prober_access.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"
#include "lib/core/session/session.h"
#include "lib/core/support/status_macros.h"
#include "lib/doctor/commands/check/check.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/read/locks/lock_file.h"
#include "lib/doctor/read/locks/locked_environment.h"
#include "lib/doctor/read/machines/machines.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/catalog.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/machine.h"

namespace isaprobe::internal {
namespace {

absl::StatusOr<doctor::Checks> CheckLockFile(Session& session, const std::string& path,
                                             const doctor::Query& query,
                                             const doctor::Requirements& requirements) {
  if (requirements.build) {
    return Refusal(Code::kBadOption,
                   "a build from source needs the packages themselves, and not their lock file",
                   "Install them, and check that");
  }
  if (session.options().image) {
    return Refusal(Code::kBadOption, "both an image and a lock file are named",
                   "Check each by itself");
  }
  ISAPROBE_ASSIGN_OR_RETURN(const std::unique_ptr<LockFile> lock, LockFile::Read(path));
  ISAPROBE_ASSIGN_OR_RETURN(const Asked asked, AskedOf(session.options(), query, requirements));
  const bool needs_no_plan = asked.IsEverything() && asked.plans != Asked::Plans::kAlways;
  ISAPROBE_ASSIGN_OR_RETURN(std::vector<Machine> machines,
                            MachinesOf(session, query, requirements.fleet,
                                       needs_no_plan ? Depth::kGpusAndHost : Depth::kTools));
  const Catalog ours;
  Installation here(session, session.search(), {});
  std::map<std::pair<std::optional<Version>, std::string>, std::shared_ptr<Environment>>
      environments;
  for (Machine& machine : machines) {
    Host& host = machine.inventory.host;
    std::shared_ptr<Environment>& environment = environments[{host.python, host.machine}];
    if (environment == nullptr) {
      environment = std::make_shared<Environment>(
          EnvironmentOfLock(*lock, host, machine.catalog ? *machine.catalog : ours, here));
      environment->lock = path == "-" ? "the lock file" : path;
    }
    machine.environment = environment;
    host.python = environment->markers.python;
  }
  return CheckMachines(session, std::move(machines), query, requirements);
}

}  // namespace
}  // namespace isaprobe::internal

namespace isaprobe::doctor {

absl::StatusOr<Checks> CheckLock(const Prober& prober, const std::string& path, const Query& query,
                                 const Requirements& requirements) {
  return internal::AskSession(prober, [&](internal::Session& session) {
    return internal::CheckLockFile(session, path, query, requirements);
  });
}

}  // namespace isaprobe::doctor
