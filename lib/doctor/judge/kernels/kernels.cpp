#include "lib/doctor/judge/kernels/kernels.h"

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "isaprobe/inspect.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/driver_note.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/nvidia/negotiate/choice.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/judge/kernels/file_verdict.h"
#include "lib/doctor/judge/kernels/loading.h"
#include "lib/doctor/judge/kernels/package_verdict.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/catalog.h"
#include "lib/doctor/read/records/contents.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/image.h"
#include "lib/doctor/read/records/loading.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/switches.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {
namespace {

using CodeResult = doctor::CodeVerdict::Result;

// All of them, unless some of the code is for this GPU: then those that most of it has.
std::string TargetsShown(const Containers& containers, const Gpu& gpu) {
  Container all;
  for (const auto& [container, count] : containers) {
    all.insert(all.end(), container.begin(), container.end());
  }
  const bool is_meant = Load(all, {gpu, std::nullopt}).result != Loading::Result::kNone;
  return TargetsText(is_meant ? UsualContainer(containers) : all);
}

// A package's files with kernels, each judged for one GPU.
struct KernelFiles {
  std::vector<JudgedFile> judged;
  std::vector<const Library*> sources;

  const Library& SourceOf(const JudgedFile* file) const { return *sources[file - judged.data()]; }
};

// The driver passes over the images of the kinds in `ignored`.
KernelFiles JudgeEachFile(const Package& package, const Examined& examined, const Loader& loader,
                          const std::vector<Image::Kind>& ignored = {}) {
  KernelFiles files;
  for (const Library& library : package.libraries) {
    const bool has_fault = examined.kernel_faults.count(library.path) > 0;
    if (examined.left_out.count(library.path) > 0 ||
        (library.containers.empty() && !library.has_unread_code && !has_fault)) {
      continue;
    }
    Contents contents;
    contents.loaded = library.containers;
    if (library.has_unread_code) contents.elsewhere = "another file or form";
    FileVerdict verdict = JudgeFile(contents, loader);
    if (!ignored.empty() && !library.is_loose) {
      contents.loaded.clear();
      for (const auto& [container, count] : library.containers) {
        Container kept = container;
        // An image for no GPU at all keeps the container's place.
        for (Image& image : kept) {
          image.sm.number = Contains(ignored, image.kind) ? 999 : image.sm.number;
        }
        contents.loaded[kept] += count;
      }
      verdict.shown = JudgeFile(contents, loader).shown;
    }
    if (has_fault) verdict.shown.result = CodeResult::kNone;
    verdict.is_meant |= library.containers.empty();
    files.judged.push_back({library.path, std::move(verdict), library.is_loose});
    files.sources.push_back(&library);
  }
  return files;
}

Finding NoKernels(const Package& package, const Library& library, const FileVerdict& judged,
                  const Loader& loader) {
  const std::optional<Version>& better = judged.better_runtime;
  const bool is_nvidia = loader.gpu.sm() != nullptr;
  const std::string stack = is_nvidia ? "CUDA " : "ROCm ";
  Finding finding{
      Code::kNoKernels,
      absl::StrCat(package.Label(), " has no kernels for ", loader.gpu.Name(), ": ",
                   Printable(library.path), " has ", TargetsShown(library.containers, loader.gpu),
                   judged.is_meant ? ", and " + judged.shown.reason : "")};
  // A driver loads the cubins of any release of its own major.
  const bool is_next_major =
      better && is_nvidia && better->major > loader.runtime->major && better->minor == 0;
  if (is_next_major) {
    finding.message =
        absl::StrCat(package.Label(), " has kernels that need a driver for CUDA ", better->major);
  }
  if (better) {
    finding.remedy =
        absl::StrCat("Update to ", is_nvidia ? "a driver for " : "", stack, better->ToString(),
                     " or newer, or install a build of ", Printable(package.name), " for ", stack,
                     is_next_major ? absl::StrCat(loader.runtime->major)
                                   : Release(*loader.runtime).ToString() + " or older");
  }
  return finding;
}

// Returns whether the driver's variables leave the package any code.
bool JudgeJitVariables(const Environment& environment, const Package& package,
                       const Examined& examined, const Loader& loader, Verdict& verdict) {
  std::vector<Image::Kind> ignored;
  std::vector<std::string> names;
  for (const auto& [name, kind] :
       {std::pair(kForcePtxJit, Image::Kind::kCubin), {kDisablePtxJit, Image::Kind::kPtx}}) {
    if (environment.Variable(name) != "1") continue;
    ignored.push_back(kind);
    names.emplace_back(name);
  }
  if (ignored.empty() || loader.gpu.sm() == nullptr || IsVendorWheel(package.name)) return true;
  const KernelFiles files = JudgeEachFile(package, examined, loader, ignored);
  if (OutcomeOf(JudgeFiles(files.judged, {true}, loader).shown.result) != Outcome::kFails) {
    return true;
  }
  verdict.failures.push_back(
      {Code::kSwitchedOff,
       absl::StrCat("with ", absl::StrJoin(names, "=1 and "),
                    "=1 the driver takes none of the kernels of ", package.Label()),
       "Unset " + absl::StrJoin(names, " and ")});
  return false;
}

void JudgeOwnKernels(const Environment& environment, const Package& package,
                     const Examined& examined, const Loader& loader, Verdict& verdict) {
  const std::string label = package.Label();
  const bool is_vendors = IsVendorWheel(package.name);
  const KernelFiles files = JudgeEachFile(package, examined, loader);
  if (files.judged.empty()) {
    verdict.evidence.push_back({Proof::Of::kCode, "it has no kernels of its own"});
    return;
  }
  if (absl::c_none_of(files.judged,
                      [](const JudgedFile& file) { return file.verdict.is_for_vendor; })) {
    verdict.not_for_this_gpu = true;
    verdict.failures.push_back(
        {Code::kFrameworkUnfit,
         absl::StrCat(label, " is built for ", loader.gpu.sm() != nullptr ? "ROCm" : "CUDA")});
    return;
  }
  const auto [shown, decisive] =
      JudgeFiles(files.judged, {true, is_vendors ? package.cuda : std::nullopt}, loader);
  const Library& library = files.SourceOf(decisive);
  if (OutcomeOf(shown.result) == Outcome::kUnknown) {
    verdict.unknowns.push_back({Code::kNotExamined,
                                absl::StrCat(label, " may not load its kernels: ", shown.reason),
                                shown.remedy});
  } else if (OutcomeOf(shown.result) == Outcome::kFails) {
    const auto fault = examined.kernel_faults.find(library.path);
    SayOnce(verdict.failures, fault != examined.kernel_faults.end()
                                  ? fault->second
                                  : NoKernels(package, library, decisive->verdict, loader));
  } else if (JudgeJitVariables(environment, package, examined, loader, verdict)) {
    verdict.evidence.push_back({Proof::Of::kCode, Printable(shown.reason)});
    if (shown.result == CodeResult::kJit && !is_vendors) {
      verdict.warnings.push_back(
          {Code::kRouteJit, absl::StrCat(label, " has no cubins for ", loader.gpu.Name(),
                                         ", so the driver compiles its PTX on first use")});
    }
  }
}

// Some libraries keep their name from one CUDA major to the next, so the system's may be the wrong
// one. Where a name has the major, the package itself is built for that one.
Remedy OlderLibraries(const Bindings& bindings, Version driver) {
  Install wheels{Install::With::kPip, {}};
  std::set<std::string> names;
  for (const OutsideLibrary& library : bindings.outside) {
    const std::string file = BaseName(library.path);
    const std::optional<std::string> name = PipPackageOf(file, driver.major);
    if (name && library.cuda && !LoadsCubinsOf(driver, *library.cuda) && !CudaOfLibrary(file) &&
        names.insert(*name).second) {
      wheels.items.push_back({*name});
    }
  }
  if (names.empty()) return {};
  return {wheels, names.size() == 1 ? ", and put its lib folder" : ", and put their lib folders",
          " first on LD_LIBRARY_PATH"};
}

}  // namespace

std::string TargetsText(const Container& images) {
  std::vector<std::string> targets;
  for (const Image& image : std::set<Image>(images.begin(), images.end())) {
    AddOnce(targets, image.TargetName() + (image.kind == Image::Kind::kPtx ? " PTX" : ""));
  }
  return absl::StrJoin(targets, ", ");
}

void JudgeOutsideLibraries(const Machine& machine, const std::string& label,
                           const Bindings& bindings, const Gpu& gpu, Verdict& verdict) {
  const std::optional<Version>& driver = machine.inventory.driver.cuda;
  for (const OutsideLibrary& library : bindings.outside) {
    if (gpu.sm() == nullptr || !verdict.failures.empty()) return;
    const std::string name = BaseName(library.path);
    const std::string loads = absl::StrCat(label, " loads ", Printable(library.path));
    Contents contents;
    contents.loaded = library.containers;
    if (library.cuda && driver && !LoadsCubinsOf(*driver, *library.cuda)) {
      verdict.failures.push_back(
          {Code::kDriverTooOld,
           absl::StrCat(loads, ", which needs a driver for CUDA ", library.cuda->major,
                        ", and this one is for ", driver->ToString()),
           OlderLibraries(bindings, *driver),
           "",
           {name}});
    } else if (!contents.loaded.empty() &&
               JudgeFile(contents, {gpu, std::nullopt}).shown.result == CodeResult::kNone) {
      verdict.failures.push_back(
          {Code::kNoKernels,
           absl::StrCat(loads, ", which has no kernels for ", gpu.Name(), ", but only ",
                        TargetsShown(library.containers, gpu)),
           absl::StrCat("Install a release of ", Printable(name), " that supports ", gpu.Name()),
           "",
           {name}});
    }
  }
}

void JudgeKernels(const Machine& machine, const Package& package, const Examined& examined,
                  const Gpu& gpu, Verdict& verdict) {
  const Inventory& inventory = machine.inventory;
  const std::string label = package.Label();
  const Host& host = inventory.host;
  if (!package.machine.empty() && !host.machine.empty() && package.machine != host.machine) {
    verdict.failures.push_back(
        {Code::kWrongPlatform,
         Printable(absl::StrCat(label, " is built for ", package.machine, ", but the CPU is ",
                                host.machine)),
         Printable(
             absl::StrCat("Install it on that machine, or with its wheels for ", host.machine))});
    return;
  }
  if (package.glibc && host.glibc && *host.glibc < *package.glibc) {
    verdict.failures.push_back(
        {Code::kWrongPlatform,
         absl::StrCat(label, " needs glibc ", package.glibc->ToString(), ", but the machine has ",
                      host.glibc->ToString()),
         "Install a build for an older manylinux, or use a container with a newer glibc"});
  }
  const std::optional<Version>& driver = inventory.driver.cuda;
  const bool has_fault = !examined.kernel_faults.empty();
  if (gpu.sm() != nullptr && package.cuda && driver && !LoadsCubinsOf(*driver, *package.cuda) &&
      !has_fault) {
    SayOnce(verdict.failures, {Code::kDriverTooOld,
                               absl::StrCat(label, " needs a driver for CUDA ", package.cuda->major,
                                            ", and this one is for ", driver->ToString())});
    return;
  }
  if (package.facts == Package::Facts::kNotInTable) {
    const bool is_dropped = gpu.sm() != nullptr && package.cuda &&
                            !ReleaseServes(*package.cuda, {gpu, std::nullopt}) &&
                            ReleaseServes(Version{package.cuda->major - 1}, {gpu, std::nullopt});
    if (!is_dropped) return;
    return verdict.failures.push_back(
        {Code::kNoKernels, absl::StrCat(label, " is for CUDA ", package.cuda->major,
                                        ", which has dropped ", gpu.Name())});
  }
  // A driver that cannot run the GPU at all is told of once, and not for each file.
  const bool has_driver = gpu.sm() != nullptr && !DriverFault(inventory.driver, gpu);
  Loader loader{gpu, has_driver ? driver : std::nullopt};
  if (gpu.gfx() != nullptr) {
    const bool has_own = !package.hip.path.empty();
    loader = {gpu, has_own ? package.rocm : inventory.rocm.version,
              has_own ? package.hip : inventory.rocm.hip};
  }
  // Their users link them, but call them only on the GPUs that they were ever made for.
  if (MatchesAny(package.name, "nvidia-cusparselt* nvidia-nvshmem*") && gpu.sm() != nullptr &&
      gpu.sm()->number < 80) {
    verdict.evidence.push_back({Proof::Of::kCode, "nothing calls it on a GPU before sm_80"});
    return;
  }
  JudgeOwnKernels(*machine.environment, package, examined, loader, verdict);
  JudgeOutsideLibraries(machine, label, package.bindings, gpu, verdict);
}

std::optional<Finding> DriverFault(const Driver& driver, const Gpu& gpu) {
  if (gpu.sm() == nullptr) return std::nullopt;
  if (driver.kind == Driver::Kind::kMismatch || driver.kind == Driver::Kind::kStub ||
      driver.kind == Driver::Kind::kBroken) {
    return DriverNote(driver);
  }
  return driver.cuda ? DriverAgeFault(*driver.cuda, *gpu.sm()) : std::nullopt;
}

}  // namespace isaprobe::internal
