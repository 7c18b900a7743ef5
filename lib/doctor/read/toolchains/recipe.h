// The commands that a builder would run, as the variables and the files around it decide.

#ifndef ISAPROBE_LIB_DOCTOR_READ_TOOLCHAINS_RECIPE_H_
#define ISAPROBE_LIB_DOCTOR_READ_TOOLCHAINS_RECIPE_H_

#include <string>
#include <vector>

#include "lib/core/model/gpu.h"
#include "lib/core/system/search.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/builders.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/source_build.h"

namespace isaprobe::internal {

struct Recipe {
  SourceBuild build;                        // With what is known before any tool has run.
  std::vector<std::string> compile = {};    // nvcc or hipcc with its flags. Empty if there is none.
  std::vector<std::string> cxx = {};        // The C++ compiler with its flags, if that links.
  bool is_cxx_bare_clang = false;           // $CXX is "clang++" or the like, with no folder.
  std::vector<std::string> libraries = {};  // What follows the inputs of that link.
};

// `search` has the variables that the build would see. `torch` may be null.
Recipe RecipeOf(const Builder& builder, Vendor vendor, Installation& installation, Search& search,
                const Framework* torch);

// The builders that a person who builds from source here would meet.
std::vector<const Builder*> UsualBuilders(Vendor vendor, Search& search, const Framework* torch);

// The torch that is built for this vendor, or null.
const Framework* TorchFor(Vendor vendor, const std::vector<Framework>& frameworks);

// The first on PATH, or "". A name with a slash is taken as it is.
std::string ProgramOnPath(const std::string& name, Search& search);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_TOOLCHAINS_RECIPE_H_
