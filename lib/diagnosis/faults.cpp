#include "lib/diagnosis/faults.h"

#include <optional>

#include "absl/algorithm/container.h"
#include "lib/environment/vendor_libraries.h"
#include "lib/frameworks/describe.h"
#include "lib/frameworks/frameworks.h"
#include "lib/frameworks/rules.h"
#include "lib/model/driver_note.h"
#include "lib/verdicts/package_judge.h"

namespace isaprobe::internal {

namespace {

void Add(const std::vector<Finding>& findings, const std::string& package, bool is_certain,
         std::vector<Fault>& faults) {
  for (const Finding& finding : findings) {
    const auto is_same = [&](const Fault& each) { return each.finding.message == finding.message; };
    if (absl::c_none_of(faults, is_same)) faults.push_back({finding, package, is_certain});
  }
}

}  // namespace

void AddFaultsOf(const Inventory& inventory, const PackageFacts& package,
                 const std::vector<Gpu>& gpus, std::vector<Fault>& faults) {
  Add(package.faults, package.name, !package.is_spare, faults);
  for (const KernelFile& file : package.kernels) {
    // With no GPU to judge for, it is not known whether this file is one that counts.
    if (file.fault && gpus.empty()) {
      Add({*file.fault}, package.name, package.kernels.size() == 1, faults);
    }
  }
  for (const Gpu& gpu : gpus) {
    const Verdict verdict = JudgePackage(inventory, package, gpu);
    Add(verdict.failures, package.name, !package.is_spare && !verdict.not_for_this_gpu, faults);
  }
  Add(package.notes, package.name, /*is_certain=*/false, faults);
}

std::vector<Fault> FaultsOf(const Inventory& inventory, const std::vector<Gpu>& gpus) {
  std::vector<Fault> faults;
  Add(inventory.devices.notes, "", inventory.devices.visible.empty(), faults);
  Add(inventory.devices.FailuresToTell(), "", /*is_certain=*/true, faults);
  if (const std::optional<Finding> note = DriverNote(inventory.driver);
      note && SeverityOf(note->code) != Severity::kRoutine) {
    Add({*note}, "", !inventory.driver.cuda, faults);
  }
  for (const Gpu& gpu : gpus) {
    if (const std::optional<Finding> fault = DriverFault(inventory.driver, gpu)) {
      Add({*fault}, "", /*is_certain=*/true, faults);
    }
  }
  for (const Framework& framework : FrameworksOf(inventory)) {
    const absl::StatusOr<const Rules*> rules = RulesNamed(framework.name);
    const bool is_used = !rules.ok() || !(*rules)->may_be_unused;
    Add(framework.faults, framework.name, is_used, faults);
    for (const Gpu& gpu : gpus) {
      if (HasSiblingFor(inventory, framework, gpu)) continue;
      const Verdict verdict = JudgeFramework(inventory, framework, gpu);
      Add(verdict.failures, framework.name, is_used && !verdict.not_for_this_gpu, faults);
    }
    for (const Finding& note : framework.notes) {
      if (note.code != Code::kFrameworkUnverified && note.code != Code::kJaxAllocator) {
        Add({note}, framework.name, /*is_certain=*/false, faults);
      }
    }
  }
  // A vendor's wheel fails along with the package that brought it, which is the one to tell of.
  for (const bool of_vendors : {false, true}) {
    const bool is_told = of_vendors && absl::c_any_of(faults, [](const Fault& each) {
                           return each.is_certain && !each.package.empty();
                         });
    for (const PackageFacts& package : PackagesOf(inventory)) {
      if (RulesOfPackage(package.name) != nullptr || IsVendorWheel(package.name) != of_vendors) {
        continue;
      }
      AddFaultsOf(inventory, package, is_told ? std::vector<Gpu>() : gpus, faults);
    }
  }
  return faults;
}

}  // namespace isaprobe::internal
