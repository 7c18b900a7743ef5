// Explains the errors of loaders, drivers and runtimes.

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "isaprobe/plan.h"
#include "isaprobe/version.h"
#include "lib/core/amd/negotiate/rules.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/rocm_release.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/files.h"
#include "lib/core/system/programs.h"
#include "lib/core/system/search.h"
#include "lib/doctor/commands/diagnosis/error_text.h"
#include "lib/doctor/commands/diagnosis/evidence.h"
#include "lib/doctor/judge/loading/load_findings.h"
#include "lib/doctor/read/python/distributions.h"
#include "lib/doctor/read/records/catalog.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/image.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {
namespace {

// HIP lists what the program holds, and PyTorch's kernels are known.
// With `is_needed`, it is the second of two steps, and no alternative.
Remedy OverrideRemedy(const Evidence& evidence, const GfxTarget& gpu, bool is_needed = false) {
  const Version ours = GfxVersion(gpu.processor).value_or(Version{});
  std::vector<std::string> held;
  for (const std::string& processor : RecordedGfxProcessors()) {
    if (evidence.Says(processor) && !evidence.Says(processor + " - [not found]")) {
      held.push_back(processor);
    }
  }
  for (const Framework& framework : evidence.environment.frameworks) {
    for (const Image& image : framework.kernels) held.push_back(image.gfx.processor);
  }
  for (const Package& package : evidence.environment.packages) {
    for (const Library& file : package.libraries) {
      for (const Image& image : UsualContainer(file.containers)) AddOnce(held, image.gfx.processor);
    }
  }
  if (is_needed && Contains(held, gpu.processor)) return {};
  const bool guessed = Without(held, {gpu.processor, ""}).empty();
  if (guessed) held = {GfxName({ours.major, ours.minor, 0}).value_or("")};
  for (const std::string& relative : Without(held, {gpu.processor})) {
    if (GenericFor(relative).empty() || GenericFor(relative) != GenericFor(gpu.processor)) continue;
    const std::string start = is_needed ? "It has no code for that one either, so also: " : "Or ";
    return {guessed ? "If it holds code for " + relative + ", " : start,
            "HSA_OVERRIDE_GFX_VERSION=",
            GfxVersion(relative)->ToString(),
            " runs the code for ",
            relative,
            ", at the risk of hangs and wrong results"};
  }
  return {};
}

// The copies of a library on this machine, of any release: "libcublasLt.so.12" for
// "libcublasLt.so.11".
std::vector<std::string> ReleasesOf(const Evidence& evidence, const std::string& library) {
  const std::string pattern = library.substr(0, library.find(".so")) + ".so*";
  std::vector<std::string> paths;
  const auto consider = [&](const std::string& path) {
    if (MatchesAny(BaseName(path), pattern)) AddOnce(paths, path);
  };
  for (const Framework& framework : evidence.environment.frameworks) {
    for (const auto& [name, path] : framework.bindings.paths) consider(path);
  }
  for (const Package& package : evidence.environment.packages) {
    for (const auto& [name, path] : package.bindings.paths) consider(path);
  }
  for (const ToolList list : kToolLists) {
    for (const Program& tool : evidence.inventory.Tools(list)) consider(tool.path);
  }
  if (evidence.installation == nullptr) return paths;
  std::vector<std::string> folders = evidence.installation->wheel_folders();
  for (const Vendor vendor : {Vendor::kNvidia, Vendor::kAmd}) {
    for (const Place& root : evidence.installation->session().Installs(vendor)) {
      for (const char* name : {"lib", "lib64"}) folders.push_back(JoinPath(root.path, name));
    }
  }
  for (const Place& prefix : evidence.installation->search().PackagePrefixes()) {
    folders.push_back(JoinPath(prefix.path, "lib"));
  }
  for (const char* folder : {"/usr/" ISAPROBE_MULTIARCH_LIB, "/usr/lib64"}) {
    folders.push_back(evidence.installation->search().System(folder));
  }
  for (const auto& [name, package] : evidence.installation->chosen()) {
    for (const ListedFile& file : package->compiled) consider(file.path);
  }
  for (const std::string& folder : folders) absl::c_for_each(Glob(folder, pattern), consider);
  return paths;
}

// "libcudnn" of "libcudnn_ops.so.9", whose parts are split in another way by each release.
std::string FamilyOf(const std::string& library) {
  return library.substr(0, library.find_first_of("_-."));
}

// The package that carries one part of that release of a library, and so opens the others.
std::string CarrierOf(const Evidence& evidence, const std::string& library) {
  const std::string pattern =
      absl::StrCat(FamilyOf(library), "*.so.", Between(library, ".so.", ""), "*");
  for (const Package& facts : evidence.environment.packages) {
    const Distribution* package =
        evidence.installation != nullptr ? evidence.installation->Find(facts.name) : nullptr;
    if (package == nullptr || IsVendorWheel(facts.name)) continue;
    for (const ListedFile& file : package->compiled) {
      if (MatchesAny(BaseName(file.path), pattern)) return package->Label();
    }
  }
  return "";
}

// The innermost package of the traceback.
std::string Caller(const Evidence& evidence) {
  return evidence.clues.modules.empty() ? "the program" : Printable(evidence.clues.modules.back());
}

}  // namespace

Remedy AmdWorkarounds(const Evidence& evidence) {
  std::vector<GfxTarget> gpus;
  for (const VisibleGpu& device : evidence.inventory.devices.visible) {
    if (device.gpu.gfx() != nullptr) gpus.push_back(*device.gpu.gfx());
  }
  if (gpus.empty() && evidence.amd) gpus.push_back(*evidence.amd->gfx());
  const auto first_is = [&](const GfxTarget& gpu) { return gpu.processor == gpus[0].processor; };
  // HIP uses its first GPU, which may be one inside the CPU that nobody meant to use.
  const auto other = absl::c_find_if_not(gpus, first_is);
  if (other == gpus.end() || evidence.inventory.variables.count("HIP_VISIBLE_DEVICES") > 0) {
    return gpus.empty() ? Remedy() : OverrideRemedy(evidence, gpus[0]);
  }
  Remedy remedy("If you meant to use the ", other->processor,
                ", set HIP_VISIBLE_DEVICES=", static_cast<int>(other - gpus.begin()));
  remedy.AddSentence(OverrideRemedy(evidence, *other, /*is_needed=*/true));
  return remedy;
}

Explanation UnsupportedToolchain(const Evidence& evidence) {
  const std::optional<Version>& driver = evidence.inventory.driver.cuda;
  Explanation note{"the driver was given PTX newer than its own CUDA level",
                   "Update the driver, or use a build that has cubins for this GPU"};
  if (!driver) return note;
  const std::string level = Release(*driver).ToString();
  absl::StrAppend(&note.message, ", which is ", level,
                  Suspects(evidence.inventory, [&](const Program& tool) {
                    return tool.kind->vendor == Vendor::kNvidia && Release(tool.version) > *driver;
                  }));
  note.remedy = absl::StrCat("Update the driver, or use a toolkit or a build of ", Caller(evidence),
                             " for CUDA ", level, " or older");
  if (!evidence.nvidia || !evidence.clues.words.empty()) return note;
  Request request;
  request.route = Route::kJit;
  if (const absl::StatusOr<Plan> jit = evidence.PlanFor(*evidence.nvidia, request); jit.ok()) {
    note.remedy.AddSentence(
        absl::StrCat("A compiler of your own must write a cubin, or at most ", jit->llvm.features));
  }
  return note;
}

Explanation NoBinary(const Evidence& evidence) {
  // HIP also says "no kernel image".
  const bool amd = !evidence.nvidia || absl::StrContains(evidence.text, "hiperror") ||
                   absl::StrContains(evidence.text, "hip error");
  std::vector<std::string> ours;
  for (const Gpu& gpu : evidence.gpus) {
    if ((gpu.vendor() == Vendor::kAmd) == amd) ours.push_back(gpu.Name());
  }
  std::vector<std::string> lacking;
  for (const std::string& name : NamesWithoutCode(evidence.text)) {
    if (const absl::StatusOr<Gpu> gpu = ParseGpu(name); gpu.ok()) AddOnce(lacking, gpu->Name());
  }
  const std::string which =
      lacking.empty() ? absl::StrJoin(ours, " or ") : absl::StrJoin(lacking, " and ");
  if (which.empty()) {
    return {"the program holds no code for this GPU", RemedyFromPlan(evidence, {})};
  }
  // A rebuild must not lose the GPUs that did have code.
  for (const std::string& gpu : lacking) AddOnce(ours, gpu);
  Explanation note{
      "the program holds no code for " + which,
      absl::StrCat(
          "Install a build that has it, or rebuild after eval \"$(isa-probe env --arch-only --gpu ",
          absl::StrJoin(ours, ","), ")\"")};
  if (const absl::StatusOr<Gpu> gpu = ParseGpu(lacking.empty() ? ours[0] : lacking[0]);
      gpu.ok() && gpu->gfx() != nullptr) {
    note.remedy.AddSentence(OverrideRemedy(evidence, *gpu->gfx()));
  }
  if (!evidence.environment.packages.empty()) {
    note.message +=
        ". The installed packages show no such fault, so it is most likely code that was built "
        "here or cached";
  }
  return note;
}

Explanation BadCodeObject(const Evidence& evidence) {
  const std::optional<Version>& rocm = evidence.inventory.rocm.version;
  const int newest = RocmReleaseOf(rocm).newest_code_object;
  if (newest == kNewestCodeObject) {
    return {
        "the runtime refused the code object: it is damaged, or for another GPU or a newer ROCm",
        "Build it again for this GPU, with the compiler of this ROCm"};
  }
  return {absl::StrCat("the runtime refused the code object; ROCm ", rocm->ToString(),
                       " loads none newer than code object version ", newest,
                       ", and newer LLVMs write ", kNewestCodeObject),
          absl::StrCat("Build for code object version ", newest, " (-mcode-object-version=", newest,
                       "), or install a newer ROCm")};
}

Explanation LibraryNotLoaded(const Evidence& evidence) {
  const std::string library =
      evidence.clues.missing.empty() ? "a library" : evidence.clues.missing.back();
  const std::string message = "the loader did not find " + library;
  if (absl::StartsWith(library, "libcuda.so") || absl::StartsWith(library, "libnvidia-")) {
    const Driver& driver = evidence.inventory.driver;
    if (driver.cuda && !driver.path.empty()) {
      return {absl::StrCat(message, ", though the driver is in ", Printable(DirName(driver.path))),
              "Add that folder to LD_LIBRARY_PATH. A linker also needs the name libcuda.so there"};
    }
    return {message + ", which comes with NVIDIA's driver",
            "Install the driver, or start the container with its GPUs (--gpus all, or --nv)"};
  }
  std::vector<std::string> releases = ReleasesOf(evidence, library);
  // A program may try several names for one library.
  for (const std::string& path : releases) {
    if (!Contains(evidence.clues.missing, BaseName(path))) continue;
    return {absl::StrCat("the loader did not find ", Printable(BaseName(path)), ", which is in ",
                         Printable(DirName(path))),
            absl::StrCat("Add ", Printable(DirName(path)), " to LD_LIBRARY_PATH")};
  }
  if (releases.empty() && IsNvidiaLibrary(library)) {
    releases = ReleasesOf(evidence, FamilyOf(library) + "*.so");
  }
  for (const std::string& path : releases) {
    const std::optional<Version> wanted = CudaOfLibrary(library);
    const std::optional<Version> here = CudaOfLibrary(BaseName(path));
    if (!wanted || !here) continue;
    return {absl::StrCat(message, ": ", Caller(evidence), " is built for CUDA ", wanted->major,
                         ", and this machine has ", Printable(path)),
            absl::StrCat("Install a build of ", Caller(evidence), " for CUDA ", here->major)};
  }
  if (!releases.empty() && IsNvidiaLibrary(library) && absl::StrContains(library, ".so.")) {
    const std::string carrier = CarrierOf(evidence, library);
    const std::string user = carrier.empty() ? Caller(evidence) : carrier;
    Explanation note{absl::StrCat(message, ": ", user, " is built for another release than ",
                                  Printable(releases[0])),
                     absl::StrCat("Install a build of ", user.substr(0, carrier.find(' ')),
                                  " for that release")};
    // cuDNN's wheels are numbered as its libraries are.
    const std::optional<Version> wanted = LeadingVersion(Between(library, ".so.", ""));
    if (wanted && FamilyOf(library) == "libcudnn") {
      note.remedy.AddSentence({"Or ",
                               InstallLibrary(library, 12, absl::StrCat("==", wanted->major, ".*")),
                               ", and add its lib folder to LD_LIBRARY_PATH"});
    }
    return note;
  }
  if (const RocmRuntime& rocm = evidence.inventory.rocm;
      FirstGroup(library, "(?i)^lib(amd|hip|roc|hsa|rccl|miopen)")) {
    if (!rocm.version || rocm.root.empty()) {
      return {message + ", and no ROCm was found",
              "Install the ROCm that the program was built for"};
    }
    return {absl::StrCat(message, "; ROCm here is ", rocm.version->ToString(), ", in ",
                         Printable(rocm.root)),
            absl::StrCat("If the program was built for that major, ", UseEnv(evidence.amd),
                         "; otherwise install a build for it")};
  }
  // These are numbered as CUDA itself is.
  if (const std::optional<int> major = ParseNumber(
          FirstGroup(library,
                     R"((?i)^lib(?:cudart|nvrtc|cublas|cublaslt|nvjitlink|cupti)\.so\.(1[1-9]))")
              .value_or(""))) {
    if (const std::optional<Version>& driver = evidence.inventory.driver.cuda;
        driver && driver->major < *major) {
      return {absl::StrCat(message, ": ", Caller(evidence), " is built for CUDA ", *major,
                           ", which this driver cannot run"),
              absl::StrCat("Install a build of ", Caller(evidence), " for CUDA ", driver->major)};
    }
    for (const Framework& framework : evidence.environment.frameworks) {
      if (framework.vendor != Vendor::kNvidia || !framework.runtime ||
          framework.runtime->major == *major) {
        continue;
      }
      return {absl::StrCat(message, ": ", Caller(evidence), " is built for CUDA ", *major, ", and ",
                           framework.Label(), " for CUDA ", framework.runtime->major),
              absl::StrCat("Install a build of ", Caller(evidence), " for CUDA ",
                           framework.runtime->major)};
    }
    return {absl::StrCat(message, ", which is part of CUDA ", *major),
            {InstallLibrary(library, *major), ", and add its lib folder to LD_LIBRARY_PATH"}};
  }
  if (!releases.empty()) {
    return {absl::StrCat(message, "; this system has only ", Printable(releases.back())),
            kOtherReleaseRemedy};
  }
  if (!FirstGroup(library, "^(lib(?:cu[^r]|cura|nv|nccl|npp|torch|c10)|a library)")) {
    return {message + ", which is no part of CUDA or ROCm", SystemLibraryRemedy(library)};
  }
  return {
      message + ". The number in its name is that of the release that the program was built with",
      "Install that release's library, or a build of the program for the CUDA that is here"};
}

// NVIDIA puts the release that added a function into its name: __nvJitLinkComplete_12_4.
Explanation SymbolNotFound(const Evidence& evidence) {
  const std::optional<Version> needed = ParseVersion(absl::StrReplaceAll(
      FirstGroup(evidence.text, R"(nvjitlink\w*?_(\d\d_\d{1,2}))").value_or(""), {{"_", "."}}));
  const std::string older = Suspects(evidence.inventory, [&](const Program& tool) {
    return tool.Is(kNvJitLink) && needed && tool.version.major == needed->major &&
           tool.version < *needed;
  });
  const std::string message =
      needed
          ? absl::StrCat("the nvJitLink that was loaded is older than ", needed->ToString(), older)
          : "a library that was loaded is not of the release that its user was built with";
  if (evidence.inventory.variables.count("LD_LIBRARY_PATH") > 0) {
    return {message + ". LD_LIBRARY_PATH is set, and comes before the copy that pip installed",
            "Take the other copy's folder out of LD_LIBRARY_PATH"};
  }
  if (!needed) {
    return {message, "Reinstall the package that fails, together with those that it requires"};
  }
  return {message, InstallLibrary("libnvJitLink", needed->major, ">=" + needed->ToString())};
}

// bitsandbytes names the library for torch's CUDA release, whether or not it ships one.
Explanation NoSuchBuild(const Evidence& evidence) {
  const auto number_of = [](const std::string& path) {
    return ParseNumber(FirstGroup(BaseName(path), R"(cuda(\d{3}))").value_or("")).value_or(0);
  };
  std::string wanted;
  for (const std::string& file : evidence.clues.files) wanted = number_of(file) > 0 ? file : wanted;
  const std::string folder =
      evidence.installation != nullptr ? evidence.installation->Module("bitsandbytes") : "";
  int nearest = 0;
  for (const std::string& file :
       folder.empty() ? std::vector<std::string>() : Glob(folder, "lib*cuda*.so")) {
    const int number = number_of(file);
    if (number / 10 == number_of(wanted) / 10 && number < number_of(wanted)) {
      nearest = std::max(nearest, number);
    }
  }
  const int asked = number_of(wanted);
  return {absl::StrCat("bitsandbytes ships no library for ",
                       asked > 0 ? absl::StrCat("CUDA ", asked / 10, ".", asked % 10) : "the CUDA",
                       ", which torch is built for"),
          nearest > 0 ? Remedy("Set BNB_CUDA_VERSION=", nearest)
                      : Remedy(PipInstall("bitsandbytes", "", Install::How::kUpgrade))};
}

Explanation CudnnTooOld(const Evidence& evidence) {
  const std::optional<Version> loaded = evidence.VersionAfter("loaded runtime cudnn library: ");
  const std::optional<Version> wanted = evidence.VersionAfter("was compiled with: ");
  Explanation note{"the cuDNN that was loaded is not the one that the framework was built with",
                   "Install that one, and take other copies out of LD_LIBRARY_PATH"};
  if (!loaded || !wanted) return note;
  absl::StrAppend(&note.message, " (", loaded->ToString(), " against ", wanted->ToString(), ")");
  const std::vector<std::string> copies = ReleasesOf(evidence, "libcudnn.so");
  if (!copies.empty()) absl::StrAppend(&note.message, "; here it is ", Printable(copies[0]));
  int cuda = std::min(12, evidence.inventory.driver.cuda.value_or(Version{12}).major);
  for (const Framework& framework : evidence.environment.frameworks) {
    if (framework.vendor == Vendor::kNvidia && framework.runtime) cuda = framework.runtime->major;
  }
  note.remedy = {
      InstallLibrary("libcudnn", cuda,
                     absl::StrCat(">=", Release(*wanted).ToString(), ",<", wanted->major + 1)),
      ", and take other copies out of LD_LIBRARY_PATH"};
  return note;
}

// Some programs open libcuda.so, and so get the stub even where libcuda.so.1 is the driver.
Explanation StubLoaded(const Evidence& evidence) {
  const std::string message = "the toolkit's link-time stub was loaded in place of the driver";
  for (const Place& folder : evidence.installation != nullptr
                                 ? evidence.installation->search().Folders("LD_LIBRARY_PATH")
                                 : std::vector<Place>()) {
    if (BaseName(folder.path) != "stubs") continue;
    return {message, absl::StrCat("Take ", Printable(folder.path), " out of LD_LIBRARY_PATH")};
  }
  return {message, "Take the stubs folder out of that program's LD_LIBRARY_PATH"};
}

Explanation DriverTooOld(const Evidence& evidence) {
  const Driver& driver = evidence.inventory.driver;
  if (!driver.cuda) {
    return {
        "the CUDA runtime found no driver that is new enough, and there is no working driver here",
        "Install the driver, or start the container with its GPUs (--gpus all, or --nv)"};
  }
  const std::vector<Package>& packages = evidence.environment.packages;
  const auto is_older = [&](const Package& each) {
    return each.cuda && each.cuda->major < driver.cuda->major;
  };
  if (const auto old = absl::c_find_if(packages, is_older);
      old != packages.end() && evidence.Says("not supported in the installed")) {
    return {absl::StrCat(old->Label(), " is for CUDA ", old->cuda->major,
                         ", and may ask for a function in a form that a driver for CUDA ",
                         driver.cuda->ToString(), " has dropped"),
            PipInstall(old->name, "", Install::How::kUpgrade)};
  }
  return {absl::StrCat("the program was built with a newer CUDA than this driver's, which is ",
                       driver.cuda->ToString()),
          absl::StrCat("Install its build for CUDA ", Release(*driver.cuda).ToString(),
                       " or older, or update the driver")};
}

}  // namespace isaprobe::internal
