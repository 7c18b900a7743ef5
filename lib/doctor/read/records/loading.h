// What glibc's loader would do with a package's libraries. These are facts, not verdicts: whether a
// failure matters is for lib/doctor/judge/loading to say.

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_LOADING_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_LOADING_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "isaprobe/version.h"
#include "lib/doctor/read/records/image.h"

namespace isaprobe::internal {

// Why a dlopen() fails.
struct LoadFailure {
  enum class Kind { kMissing, kDamaged, kUnreadable, kVersion, kSymbol };
  Kind kind = Kind::kMissing;
  // The libraries that are missing; else the one error, version or symbol.
  std::vector<std::string> what = {};
  std::string by = {};  // The file that needs it.
  // The file that should have had the version or the symbol, if one can be told.
  std::string provider = {};
  // The copy of that file which has it, but which LD_LIBRARY_PATH or an earlier load hides.
  std::string hidden = {};

  // The rest is what the reader saw around the failure.
  std::string demangled = {};  // The symbol, as its source spells it.
  std::string provider_package = {};
  std::string path_entry = {};  // The entry of LD_LIBRARY_PATH that supplied `provider`.
  bool is_preloaded = false;    // LD_PRELOAD supplied it.
  // For each missing library that is elsewhere on the machine, its folder.
  std::map<std::string, std::string> copies = {};
  // For each missing name with no number, the numbered file that a wheel has in its place.
  std::map<std::string, std::string> numbered_copies = {};
  std::string other_release = {};  // The system has the first of them, but with another number.
  std::optional<Version> toolkit_cuda = {};  // A toolkit has the first of them for this major.
  std::string cxx_abi = {};                  // Of `by`: "0" or "1", as _GLIBCXX_USE_CXX11_ABI.
  // A function of the package that would load what is missing, but which nothing calls.
  std::string loader_function = {};
  bool is_by_name = false;                 // `by` opens it with dlopen(), and does not link it.
  bool depends_on_working_folder = false;  // A relative entry of LD_LIBRARY_PATH may supply it.
  bool may_load_by_hand = false;  // Python code loads libraries in a way that we cannot follow.
};

// One of NVIDIA's libraries that comes from outside any wheel, as from the system or conda.
struct OutsideLibrary {
  std::string path;
  std::optional<Version> cuda = {};  // The major that it is built for.
  Containers containers = {};        // A sample of its kernels.
};

// A library whose place LD_LIBRARY_PATH has given to another copy.
struct Replacement {
  std::string path;
  std::string path_entry;
  // Set if it is a part of this library, which has a part of another size beside it.
  std::string part_of = {};
};

// The libraries that one process ends up with.
struct Bindings {
  // The paths of the GPU libraries, by name. Snapshots leave them out.
  std::map<std::string, std::string> paths = {};
  std::vector<LoadFailure> failures = {};  // Of needed libraries that are opened by name.
  std::vector<std::string> absent = {};    // Other libraries that it names, which are not there.
  std::vector<OutsideLibrary> outside = {};
  std::vector<Replacement> replaced = {};
  // Libraries that ask for an executable stack, where this glibc gives none.
  std::vector<std::string> executable_stacks = {};
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_LOADING_H_
