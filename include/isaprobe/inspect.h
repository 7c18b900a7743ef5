// Whether compiled GPU code will run on a GPU (CMake: isaprobe::inspect).
//
//   absl::StatusOr<isaprobe::doctor::Inspection> found =
//       isaprobe::doctor::Inspect(prober, {"libtorch_cuda.so"});
//   if (found.ok() && !found->passed()) std::cerr << isaprobe::doctor::ToText(*found);
//
// It reads headers, and never loads or runs a file. docs/inspect.md has the formats, rules and
// limits. Later releases may append fields to these structs and values to these enums.

#ifndef ISAPROBE_INSPECT_H_
#define ISAPROBE_INSPECT_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "isaprobe/doctor.h"
#include "isaprobe/doctor_output.h"
#include "isaprobe/plan.h"
#include "isaprobe/prober.h"
#include "isaprobe/version.h"

namespace isaprobe::doctor {

struct CodeTarget {
  std::string target;  // "sm_90a", "gfx90a:xnack-"
  std::string kind;    // "cubin", "ptx", "lto", "hsaco" or "spirv"
  std::size_t count = 0;
  // Those known: the CUDA majors of cubins, the ISAs of PTX, or the code object versions.
  std::vector<std::string> versions;
};

// A GPU with its driver or ROCm runtime.
struct Platform {
  std::string gpu;
  std::optional<Version> runtime;  // The driver's CUDA level, or ROCm's version, if known.
  std::vector<std::string> nodes;  // Those of a fleet that have it.
};

struct CodeVerdict {
  enum class Result { kNative, kJit, kUnknown, kPartial, kNone };  // From best to worst.
  Result result = Result::kUnknown;
  std::string reason;
  std::string remedy;
};

struct InspectedFile {
  std::string path;     // For a wheel's member, "a.whl/pkg/lib.so".
  std::string package;  // Empty for a file that was named itself.
  std::size_t containers = 0;
  std::vector<CodeTarget> targets;
  std::vector<CodeVerdict> verdicts;  // One for each platform. None if it has no GPU code.
  std::optional<Note> error;          // It is unreadable or damaged.
};

struct InspectedPackage {
  std::string name;
  std::vector<CodeVerdict> verdicts;  // One for each platform.
};

struct Inspection {
  std::vector<Platform> platforms;
  // Those that were named, and those in folders and wheels that have GPU code or an error.
  std::vector<InspectedFile> files;
  std::vector<InspectedPackage> packages;  // Failures first.
  std::size_t files_without_code = 0;
  bool is_of_image = false;  // Then finding no GPU code is no pass.

  // Whether all could be read, and each verdict on a named file or a package is kNative or kJit.
  bool passed() const;
};

struct InspectOptions {
  // As in Query. With no GPU at all, targets are listed and nothing is judged.
  std::vector<std::string> gpus;
  // Judge for these nodes' GPUs, drivers and runtimes, not for the Prober's. Its options
  // `driver` and `rocm_version` still count.
  FleetInput fleet;
  std::function<void(std::size_t done, std::size_t total)> progress;  // Called after each file.
};

// Files, wheels and folders. A fault in one is its `error`, and the others are still read. If the
// Prober has an image, the paths are inside that, and no path means all of its software.
absl::StatusOr<Inspection> Inspect(const Prober& prober, const std::vector<std::string>& paths,
                                   const InspectOptions& options = {});
// The same for one file in memory. `name` stands for its path.
absl::StatusOr<Inspection> InspectBytes(const Prober& prober, absl::string_view bytes,
                                        const std::string& name,
                                        const InspectOptions& options = {});

// As Check(), for the packages of a pylock.toml, a uv.lock or a fully pinned requirements.txt, in
// place of those that are installed. Their facts come from the table of builds.
absl::StatusOr<Checks> CheckLock(const Prober& prober, const std::string& path,
                                 const Query& query = {}, const Requirements& requirements = {});

struct ImageOptions {
  // Of an image for several platforms, the one for these machines' CPU is opened.
  Options machine;
  std::vector<std::string> gpus;
  FleetInput fleet;
  // Called often, with bytes. `total` is 0 for a stream. Returning false cancels the opening.
  std::function<bool(std::uint64_t done, std::uint64_t total)> progress;
};

// Gives the value for Options::image. `path` is an OCI layout, the output of `docker save` or an
// unpacked root, as a folder or a tar; ":TAG" after it chooses among several images. Layers are
// unpacked under $TMPDIR, and removed with the last copy of the result. docs/images.md has more.
absl::StatusOr<ImageRoot> OpenImage(const std::string& path, const ImageOptions& options = {});

std::string ToText(const Inspection& inspection, TextStyle style = {});
std::string ToJson(const Inspection& inspection);
int ExitStatus(const Inspection& inspection);

}  // namespace isaprobe::doctor

#endif  // ISAPROBE_INSPECT_H_
