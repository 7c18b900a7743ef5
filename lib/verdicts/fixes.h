// Makes a fix into one command that suits the environment.

#ifndef ISAPROBE_LIB_VERDICTS_FIXES_H_
#define ISAPROBE_LIB_VERDICTS_FIXES_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "lib/model/inventory.h"
#include "lib/model/remedy.h"

namespace isaprobe::internal {

// The requirements that a remedy's pip command names, as they are written there.
std::vector<std::string> RequirementsIn(Remedy remedy);

// For a remedy that moves packages to other releases: adds those that pin them, which must move
// too. `spec_of` gives the requirement with which to name each.
void MoveGroupTogether(const Inventory& inventory,
                       absl::FunctionRef<std::string(const std::string&)> spec_of, Remedy& remedy);

// Turns pip commands into those of the installer that the packages came from.
void SpeakInstaller(const std::vector<PackageFacts>& packages, Remedy& remedy);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_VERDICTS_FIXES_H_
