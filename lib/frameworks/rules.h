// What sets one framework apart. To add one, define this in its file and name it in list.cpp.

#ifndef ISAPROBE_LIB_FRAMEWORKS_RULES_H_
#define ISAPROBE_LIB_FRAMEWORKS_RULES_H_

#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "lib/frameworks/reading.h"
#include "lib/model/framework.h"
#include "lib/model/gpu.h"
#include "lib/model/inventory.h"
#include "lib/model/remedy.h"
#include "lib/verdicts/judgement.h"

namespace isaprobe::internal {

struct Rules {
  const char* name;
  // The next three are lists with spaces between. `packages` and `variables` may have a `*`.
  const char* other_names;  // What else people call it.
  const char* packages;     // Those that install it.
  const char* variables;    // Those through which it can be given other tools.
  const char* signs;        // Words by which an error shows that it had a part, with `|` between.
  // Adds what is installed of it: usually one, or none.
  void (*read)(Environment& environment, std::vector<Framework>& found);
  // For a GPU of a vendor that it serves.
  void (*judge)(Judgement& judgement);
  // The release or build that would work on the GPU, where no other tool helps.
  Remedy (*other_build)(const Inventory& inventory, const Framework& framework, const Gpu& gpu);
  // A Python program that has it compile a kernel; lib/verify/verify_framework.cpp says how.
  const char* trial;
  // Its files may be leftovers that nothing uses, so unless it is asked for, a failure only warns.
  bool may_be_unused = false;
  // It generates code with an LLVM of its own, so an error about the target is cured by another
  // release.
  bool compiles = false;
};

absl::Span<const Rules* const> AllRules();
// By a name that people use, such as "PyTorch". The error lists the names.
absl::StatusOr<const Rules*> RulesNamed(absl::string_view name);
// Those of the framework that this package installs, or null.
const Rules* RulesOfPackage(absl::string_view package);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_FRAMEWORKS_RULES_H_
