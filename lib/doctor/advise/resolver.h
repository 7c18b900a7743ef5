// Searches the table of builds for a set that passes on every machine. Each set is tried by
// evaluating the records that it would give.

#ifndef ISAPROBE_LIB_DOCTOR_ADVISE_RESOLVER_H_
#define ISAPROBE_LIB_DOCTOR_ADVISE_RESOLVER_H_

#include <set>
#include <string>
#include <vector>

#include "lib/core/model/finding.h"
#include "lib/doctor/read/records/catalog.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/requirement.h"

namespace isaprobe::internal {

// What a project is to be: a build from the table, or else the package as it is installed.
struct Pick {
  const CatalogEntry* entry = nullptr;
  const Package* installed = nullptr;
  std::string extra = {};  // "cuda12", or several with commas between.

  const std::string& name() const { return entry != nullptr ? entry->name : installed->name; }
  const std::string& version() const {
    return entry != nullptr ? entry->version : installed->version;
  }
};

struct Wish {
  const Catalog& catalog;
  // All have the one environment that is to be changed, which is empty for a new one.
  std::vector<Machine> machines;
  std::vector<Requirement> wanted = {};  // Beside what is installed.
  // Installed packages whose faults are cured in another way, and so may stay.
  std::set<std::string> excused = {};
  // Those whose own files are at fault, so that the same release from the table would differ.
  std::set<std::string> misbuilt = {};
};

struct Resolution {
  bool is_found = false;
  std::vector<Pick> picks = {};  // Those that were wanted come first.
  // What to tell an installer: it would not come to these by itself.
  std::vector<Pick> named = {};
  std::vector<std::string> removed = {};
  // Packages outside the table that are made for a release which goes, and must follow.
  std::vector<std::string> followers = {};
  bool needs_setuptools = false;

  // If none is found: the projects that rule each other out, and why the newest build failed.
  std::set<std::string> conflict = {};
  std::string reason = {};
};

// What is installed stays if it can, and otherwise the newest build that works is taken. The
// makers' own indexes are tried only if the default one has no set.
Resolution Resolve(const Wish& wish);

// Whether another build of some package may cure this.
bool MayBeCuredByABuild(const Finding& failure);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_ADVISE_RESOLVER_H_
