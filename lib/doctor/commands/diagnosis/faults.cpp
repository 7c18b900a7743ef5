#include "lib/doctor/commands/diagnosis/faults.h"

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/core/model/codes.h"
#include "lib/core/model/driver_note.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"
#include "lib/core/support/containers.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/judge/evaluate/lines.h"
#include "lib/doctor/judge/verdict/verdict.h"

namespace isaprobe::internal {

std::vector<Fault> FaultsOf(const JudgedMachine& result) {
  const Inventory& inventory = result.machine.inventory;
  std::vector<Fault> faults;
  std::set<Finding::Identity> said;
  const auto add = [&](const Finding& finding, const std::string& package, bool is_certain) {
    if (said.insert(finding.identity()).second) faults.push_back({finding, package, is_certain});
  };
  for (const Finding& note : inventory.devices.notes) {
    add(note, "", inventory.devices.visible.empty());
  }
  for (const Finding& failure : inventory.devices.FailuresToTell()) {
    add(failure, "", /*is_certain=*/true);
  }
  if (const std::optional<Finding> note = DriverNote(inventory.driver);
      note && SeverityOf(note->code) != Severity::kRoutine) {
    add(*note, "", !inventory.driver.cuda);
  }
  // These warnings say how a verdict was reached, and explain no error.
  constexpr Code kRemarks[] = {Code::kFramework,    Code::kFrameworkUnverified,
                               Code::kJaxAllocator, Code::kNotExamined,
                               Code::kAdvisory,     Code::kRouteJit,
                               Code::kHeadersShadow};
  for (const Line& line : LinesOf(result)) {
    if (line.grade == Graded::Grade::kPass || Contains(kRemarks, line.finding.code)) continue;
    add(line.finding, line.package, line.grade == Graded::Grade::kFail);
  }
  return faults;
}

}  // namespace isaprobe::internal
