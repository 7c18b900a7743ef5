// A resolution, or the lack of one, as words for a person.

#ifndef ISAPROBE_LIB_DOCTOR_ADVISE_WORDING_H_
#define ISAPROBE_LIB_DOCTOR_ADVISE_WORDING_H_

#include <memory>
#include <string>
#include <vector>

#include "lib/core/model/remedy.h"
#include "lib/doctor/advise/resolver.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/machine.h"

namespace isaprobe::internal {

// One command for the installer that made `environment`, and what else it takes.
Remedy CommandFor(const Resolution& resolution, const Environment& environment);

// The same in parts, for a caller who shows them apart.
Remedy BareCommandFor(const Resolution& resolution, const Environment& environment);
std::vector<std::string> RequirementsFor(const Resolution& resolution);
std::string IndexOf(const Resolution& resolution);
std::vector<std::string> FurtherSteps(const Resolution& resolution, const Environment& environment);

// Which demands conflict, for a wish that `failed` to resolve.
std::string ConflictOf(const Wish& wish, const Resolution& failed);

// One machine for each GPU and driver that differ, with `environment`.
std::vector<Machine> DistinctMachines(const std::vector<const Machine*>& machines,
                                      const std::shared_ptr<const Environment>& environment);

// "sm_75@12.2"
std::string PlaceOf(const Machine& machine);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_ADVISE_WORDING_H_
