// The one record of a package, whatever installed it.

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_PACKAGE_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_PACKAGE_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "isaprobe/version.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/rocm_release.h"
#include "lib/core/support/unicode.h"
#include "lib/doctor/read/records/image.h"
#include "lib/doctor/read/records/loading.h"
#include "lib/doctor/read/records/picked_tool.h"
#include "lib/doctor/read/records/requirement.h"

namespace isaprobe::internal {

// Whether importing the package comes to a file, as far as its Python source shows.
enum class Reach { kUnseen, kTried, kImported };  // kTried: under an `if` or a `try`.

// A file that is not as its installer left it.
struct FileFault {
  enum class Kind { kMissing, kDamaged, kOverwritten, kUnreadable };
  enum class Role { kCompiled, kSource, kOther };
  Kind kind = Kind::kMissing;
  std::string path = {};
  Role role = Role::kCompiled;
  Reach reach = Reach::kUnseen;
  // The name of the package that overwrote it, or the error that kept it from being read.
  std::string detail = {};
};

// A shared library, or a file of GPU code alone.
struct Library {
  std::string path = {};
  Containers containers = {};
  bool has_kernels = false;
  bool has_unread_code = false;  // Its kernels are in a form that we cannot read.
  bool is_loose = false;         // It is GPU code alone.
  bool is_module = false;        // Python can import it.
  bool links_gpu_code = false;   // It links a vendor's library or the driver, or opens one by name.
  bool leads_to_kernels = false;  // It links another of the package's libraries that has some.
  Reach reach = Reach::kUnseen;
  std::optional<Version> cuda = {};  // The major of the runtime that it links or holds.
  std::optional<LoadFailure> failure = {};
  std::vector<Finding> concluded = {};  // As in Package.
};

// Snapshots from releases before 1.2 hold findings in place of the facts behind them.
struct Concluded {
  std::vector<Finding> faults = {};
  std::vector<Finding> unknowns = {};
  std::vector<Finding> notes = {};
};

struct Package {
  std::string name;  // Lower case, with hyphens.
  std::string version;
  std::string folder = {};     // The one that it is installed in.
  std::string installer = {};  // "pip", "uv" or "conda"; empty for a program outside Python.
  std::string conda_name = {};
  std::vector<std::string> tags = {};  // "cp312-cp312-manylinux_2_28_x86_64"
  std::vector<Requirement> requirements = {};

  // Where these facts come from. Those of a lock file's packages are not from their own files.
  enum class Facts { kRead, kFromTable, kNotInTable };
  Facts facts = Facts::kRead;
  std::string table_source = {};  // What the table has them from, if not from this very build.

  int file_count = 0;  // Of those that its installer listed, or else those that were found.
  int lost_count = 0;
  std::vector<FileFault> file_faults = {};  // The first few of each kind and role.
  // What Python imports in place of its module, if that is in an earlier folder.
  std::string hidden_by = {};
  // Of its unmet requirements, those that it imports whatever happens, and of those the compiled
  // ones.
  std::vector<std::string> imported_needs = {};
  std::vector<std::string> compiled_needs = {};
  // Modules of other GPU packages that it imports whatever happens, and that are not there.
  std::vector<std::string> absent_modules = {};
  // Beside NumPy 2, a module of its that is built for NumPy 1; and whether that stops its import.
  std::string numpy_1_module = {};
  bool needs_numpy_1 = false;

  std::string machine = {};           // The CPU of its libraries: "x86_64".
  bool is_for_other_cpu = false;      // So they could not be tried against the system's.
  bool has_tagged_module = false;     // A module's name says which Python it is for.
  std::optional<Version> glibc = {};  // The oldest that its libraries run with.
  std::optional<Version> cuda = {};   // The CUDA major that it is built for.
  std::string cxx_abi = {};           // Of its largest library, as in LoadFailure.
  int loaded_count = 0;
  // Those that have to do with a GPU, and those that fail to load.
  std::vector<Library> libraries = {};
  // If it has a library for each CUDA release, the name of the one that it will open.
  std::string chosen_build = {};
  // The packages that are imported before it. The first is the one that it extends.
  std::vector<std::string> hosts = {};
  Bindings bindings = {};
  bool is_spare = false;  // It is a vendor's library that nothing here requires or loads.

  // The NVRTC that it compiles with while it runs, and whether it takes only PTX from that.
  std::optional<PickedTool> nvrtc = {};
  bool takes_only_ptx = false;
  // The HIP runtime that it loads, if that is a wheel's, and that one's release.
  HipLibrary hip = {};
  std::optional<Version> rocm = {};
  std::string rocr_without_wsl = {};  // Its own ROCr, if this is WSL and that one lacks support.

  Concluded concluded = {};
  std::vector<std::string> concluded_pinned_by = {};

  std::string Label() const {  // Fit to be shown.
    return Printable(absl::StrCat(name, version.empty() ? "" : " ", version));
  }
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_PACKAGE_H_
