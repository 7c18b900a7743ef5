// The table of builds: what can be installed, and what each build has and needs.
// tools/dev/record_catalog.py records it, and docs/choosing.md has the format of a row.

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_CATALOG_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_CATALOG_H_

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "isaprobe/version.h"
#include "lib/core/model/remedy.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/requirement.h"

namespace isaprobe::internal {

struct CatalogEntry {
  std::string name;
  std::string version;
  std::string project = {};  // Packages of one project take each other's place.
  std::string index = {};    // Empty for the default one.
  std::string conda = {};    // For conda-forge's builds, how conda names this one.
  std::string source = {};   // Where the facts are from, if not from this very build.
  std::string python = {};   // A range.
  std::optional<Version> glibc = {};
  std::optional<Version> cuda = {};
  std::optional<Version> rocm = {};
  std::vector<std::string> extras = {};  // Each of these gives it GPU support. The best is first.
  std::vector<Requirement> requirements = {};  // Those on other packages of the table.
  std::vector<Requirement> works_with = {};  // What its symbols demand, and its metadata does not.
  std::vector<std::string> provides = {};    // Libraries that other packages load.
  std::vector<std::string> needs = {};       // Those that its framework opens by name.
  bool needs_path = false;  // It finds NVIDIA's wheels only through LD_LIBRARY_PATH.
  // Each one's `failure` lists the libraries that it takes from elsewhere.
  std::vector<Library> libraries = {};

  bool InstallsOn(const std::optional<Version>& python_version) const;
  std::string Label() const { return name + " " + version; }
};

// It reads a project's rows when they are first asked for, so it is not thread-safe.
class Catalog {
 public:
  Catalog();
  // A site's rows, as {"builds": [...]}. They take the place of ours for the same releases.
  absl::Status AddRows(absl::string_view json);

  // Empty if the table has no package or project of that name.
  std::string ProjectOf(const std::string& name) const;
  std::vector<std::string> Names() const;
  // Newest first.
  const std::vector<const CatalogEntry*>& BuildsOf(const std::string& project) const;
  // The wheel of that version, or null. "2.6.0+cu124" is the default index's, if that is for 12.4.
  const CatalogEntry* Find(const std::string& name, const std::string& version) const;

 private:
  std::map<std::string, std::string> projects_;         // By name.
  std::multimap<std::string, absl::string_view> rows_;  // By project.
  mutable std::deque<CatalogEntry> entries_;
  mutable std::map<std::string, std::vector<const CatalogEntry*>> builds_;
  std::vector<const CatalogEntry*> sites_;
};

// The wheel of NVIDIA's that has the library for this CUDA major: "libcudart.so.12" or "libcudart"
// gives "nvidia-cuda-runtime-cu12". A name is never made from a pattern, since anyone could
// register one that NVIDIA has not.
std::optional<std::string> PipPackageOf(const std::string& library, int cuda);
// A command that installs that wheel, in `range` if one is given; or else a sentence.
Remedy InstallLibrary(const std::string& library, int cuda, absl::string_view range = "",
                      bool upgrade = false);

// From "2.6.0+cu124" or "2.8.0+rocm6.4", for `word` "cu" or "rocm".
std::optional<Version> RuntimeOfVersion(absl::string_view version, absl::string_view word);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_CATALOG_H_
