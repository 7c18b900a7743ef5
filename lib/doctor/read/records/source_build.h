// What the tools on a machine make of a CUDA or HIP source file.

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_SOURCE_BUILD_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_SOURCE_BUILD_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "isaprobe/version.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/sm_target.h"
#include "lib/doctor/read/records/picked_tool.h"

namespace isaprobe::internal {

// What a compiler or a linker said when it failed.
struct BuildError {
  enum class Kind {
    kOther,
    kNoAnswer,     // It timed out or was killed, so it may well be sound.
    kNoHost,       // The host compiler does not run.
    kHostTooNew,   // `what` is the newest major that the toolkit's headers allow.
    kHostUnfit,    // They refuse it for another reason.
    kStandard,     // The compiler does not know the C++ standard that is asked for.
    kPartsDiffer,  // The toolkit's parts are of different releases.
    kPartMissing,  // `what` is the program or the file.
    kGlibc,        // The toolkit's headers and glibc's declare a function differently.
    kNoCxxLibrary,
    kCxxLibrary,      // The headers of the C++ library are beyond the compiler.
    kHeaderMissing,   // `what` is its name.
    kLibraryMissing,  // `what` is the word after -l.
    kNoDeviceLibs,
    kBitcodeTooNew,
    kDeviceLinker,
  };
  Kind kind = Kind::kOther;
  std::string what = {};
  std::string line = {};  // The tool's own words.
};

struct HostCompiler {
  std::string path = {};
  std::string name = {};  // "gcc" or "clang"; empty if it did not run.
  Version version = {};
  int standard = 0;  // The C++ that it spoke in full, as in 17.
};

// What torch's cpp_extension demands before it runs a compiler.
struct TorchDemands {
  std::string label = {};
  std::optional<Version> runtime = {};
  std::vector<SmTarget> targets = {};  // Those that it can name.
  int newest_sm = 0;                   // A newer GPU gets this one's code, with PTX.
  int first_refused_cxx = 0;           // The major from which it refuses $CXX with this nvcc.
};

struct SourceBuild {
  std::string builder = {};  // A Builder's name.
  std::string label = {};    // For a package, its name and version.
  bool is_hip = false;
  // A package that has its kernels already can do without, and so can one whose user notices
  // that there is no compiler.
  bool is_needed = true;
  int standard = 0;  // The C++ that is asked for, if any.

  PickedTool compiler = {};  // nvcc, or the clang behind hipcc.
  std::string home = {};     // The toolkit's folder.
  HostCompiler host = {};    // nvcc's.
  HostCompiler cxx = {};  // The one that compiles C++ files and links, if that is a separate step.
  std::optional<Version> headers = {};  // The release of CUDA's or HIP's.
  std::optional<Version> glibc = {};
  int libstdcxx = 0;
  std::vector<std::string> include_folders = {};
  std::vector<std::string> library_folders = {};
  std::vector<std::string> absent_headers = {};    // Of those that many sources include.
  std::string versioned_runtime = {};              // A libcudart.so.N that lacks its plain name.
  std::map<std::string, std::string> wheels = {};  // Those that the toolkit is made of.

  std::string gcc_folder = {};  // The GCC installation from which clang takes its C++ library.
  std::string device_libs = {};
  std::vector<std::string> processors = {};  // Those that both clang and the device libraries have.
  int code_object = 0;

  // The targets that a variable names, in place of the GPUs.
  std::string targets_variable = {};
  std::vector<std::string> targets = {};

  std::string unset_variable = {};  // One of the user's, which was left out for this trial.

  std::optional<TorchDemands> torch = {};
  std::optional<BuildError> error = {};
  bool was_compiled = false;  // Otherwise it was only preprocessed and linked.

  Vendor vendor() const { return is_hip ? Vendor::kAmd : Vendor::kNvidia; }
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_SOURCE_BUILD_H_
