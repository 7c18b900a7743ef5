// What is judged: GPUs, with their driver, tools and packages. One machine is a fleet of one.

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_MACHINE_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_MACHINE_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "isaprobe/version.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/doctor/read/records/catalog.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/source_build.h"

namespace isaprobe::internal {

struct Machine {
  Inventory inventory;
  std::shared_ptr<const Environment> environment;  // Never null. Several machines may share one.
  std::vector<Gpu> gpus = {};
  // A GPU that was named stands for a machine of its own. Those that were found share one, where
  // a package may be meant for only one of them.
  bool gpus_are_named = false;
  std::string suffix = {};              // What tells its GPUs from another machine's: "@12.2".
  std::vector<std::string> nodes = {};  // Those of a fleet that it stands for.
  // Those that were asked about, with the tools of the machine that is asking.
  std::vector<SourceBuild> builds = {};
  // If a build fails, one that works with other tools which are at hand, for each vendor.
  std::vector<SourceBuild> working_builds = {};
  // For each target of `gpus`, the words that it was named with, as "T4" for "sm_75".
  std::multimap<std::string, std::string> products = {};
  std::shared_ptr<const Catalog> catalog = {};  // Null unless a site has added rows.

  // The driver's CUDA level, or ROCm's release.
  std::optional<Version> RuntimeOf(const Gpu& gpu) const {
    return gpu.sm() != nullptr ? inventory.driver.cuda : inventory.rocm.version;
  }
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_MACHINE_H_
