// Explains the errors of loaders, drivers and runtimes.

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "isaprobe/plan.h"
#include "isaprobe/version.h"
#include "lib/amd/negotiate/rules.h"
#include "lib/diagnosis/error_text.h"
#include "lib/diagnosis/evidence.h"
#include "lib/environment/vendor_libraries.h"
#include "lib/frameworks/libraries.h"
#include "lib/model/framework.h"
#include "lib/model/gfx_target.h"
#include "lib/model/gpu.h"
#include "lib/model/image.h"
#include "lib/model/inventory.h"
#include "lib/model/recorded.h"
#include "lib/model/remedy.h"
#include "lib/model/tool_kind.h"
#include "lib/support/containers.h"
#include "lib/support/paths.h"
#include "lib/support/strings.h"
#include "lib/support/unicode.h"
#include "lib/support/versions.h"
#include "lib/system/programs.h"

namespace isaprobe::internal {
namespace {

// HIP lists what the program holds, and PyTorch's kernels are known.
Remedy OverrideRemedy(const Evidence& evidence, const GfxTarget& gpu) {
  const Version ours = GfxVersion(gpu.processor).value_or(Version{});
  std::vector<std::string> held;
  for (const std::string& processor : RecordedGfxProcessors()) {
    if (evidence.Says(processor) && !evidence.Says(processor + " - [not found]")) {
      held.push_back(processor);
    }
  }
  for (const Framework& framework : FrameworksOf(evidence.inventory)) {
    for (const Image& image : framework.kernels) held.push_back(image.gfx.processor);
  }
  const bool guessed = Without(held, {gpu.processor, ""}).empty();
  if (guessed) held = {GfxName({ours.major, ours.minor, 0}).value_or("")};
  for (const std::string& relative : Without(held, {gpu.processor})) {
    if (GenericFor(relative).empty() || GenericFor(relative) != GenericFor(gpu.processor)) continue;
    return {guessed ? "If it holds code for " + relative + ", " : "Or ",
            "HSA_OVERRIDE_GFX_VERSION=",
            GfxVersion(relative)->ToString(),
            " runs the code for ",
            relative,
            ", at the risk of hangs and wrong results"};
  }
  return {};
}

// Those that the loader could be told of.
std::vector<std::string> FoldersWith(const Inventory& inventory, const std::string& library) {
  std::vector<std::string> folders;
  const auto consider = [&](const std::string& path) {
    if (absl::EqualsIgnoreCase(BaseName(path), library)) AddOnce(folders, Printable(DirName(path)));
  };
  for (const Framework& framework : FrameworksOf(inventory)) {
    for (const auto& [name, path] : framework.libraries) consider(path);
  }
  for (const ToolList list : kToolLists) {
    for (const Program& tool : inventory.Tools(list)) consider(tool.path);
  }
  return folders;
}

}  // namespace

Explanation UnsupportedToolchain(const Evidence& evidence) {
  const Driver& driver = evidence.inventory.driver;
  Explanation note{"the driver was given PTX newer than its own CUDA level",
                   RemedyFromPlan(evidence, evidence.nvidia)};
  Request request;
  request.route = Route::kJit;
  if (driver.cuda) absl::StrAppend(&note.message, ", which is ", driver.cuda->ToString());
  if (!evidence.nvidia) return note;
  if (const absl::StatusOr<Plan> jit = evidence.PlanFor(*evidence.nvidia, request); jit.ok()) {
    note.remedy.Append(absl::StrCat(". For driver JIT, emit at most ", jit->llvm.features,
                                    ", or update the driver"));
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
  note.remedy.AddSentence("`isa-probe inspect` on its folder names the file");
  return note;
}

Explanation BadCodeObject(const Evidence& evidence) {
  const std::optional<Version>& rocm = evidence.inventory.rocm.version;
  const int newest = RuntimeCodeObject(rocm);
  if (newest == kNewestCodeObject) {
    return {
        "the runtime refused the code object: it is damaged, or for another GPU or a newer ROCm",
        "Run `isa-probe inspect` on the file"};
  }
  return {absl::StrCat("the runtime refused the code object; ROCm ", rocm->ToString(),
                       " loads none newer than code object version ", newest,
                       ", and newer LLVMs write ", kNewestCodeObject),
          absl::StrCat("Build for code object version ", newest, " (-mcode-object-version=", newest,
                       "), or install a newer ROCm")};
}

Explanation LibraryNotLoaded(const Evidence& evidence) {
  const std::string library =
      FirstGroup(evidence.text, R"((lib[\w+-]{1,40}\.so[.\d]{0,12})'?:? (?:cannot open|not found))")
          .value_or(FirstGroup(evidence.text, R"((lib[\w+-]{1,40}\.so[.\d]{0,12}))")
                        .value_or("a library"));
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
  if (const std::vector<std::string> folders = FoldersWith(evidence.inventory, library);
      !folders.empty()) {
    return {absl::StrCat(message, ", which is in ", absl::StrJoin(folders, " and ")),
            absl::StrCat("Add ", folders[0], " to LD_LIBRARY_PATH")};
  }
  if (const RocmRuntime& rocm = evidence.inventory.rocm;
      FirstGroup(library, "^lib(amd|hip|roc|hsa|rccl|miopen)")) {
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
                     R"(^lib(?:cudart|nvrtc|cublas|cublaslt|nvjitlink|cupti)\.so\.(1[2-9]))")
              .value_or(""))) {
    return {absl::StrCat(message, ", which is part of CUDA ", *major),
            {Install{Install::With::kPip, PipPackageOf(library, *major)},
             ", and add its lib folder to LD_LIBRARY_PATH"}};
  }
  if (!FirstGroup(library, "^(lib(?:cu[^r]|cura|nv|nccl|npp|torch|c10)|a library)")) {
    return {message + ", which is no part of CUDA or ROCm", "Install the package that has it"};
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
  return {message, Install{Install::With::kPip,
                           absl::StrCat("'nvidia-nvjitlink", needed->major < 13 ? "-cu12" : "",
                                        ">=", needed->ToString(), "'")}};
}

Explanation DriverTooOld(const Evidence& evidence) {
  const Driver& driver = evidence.inventory.driver;
  if (!driver.cuda) {
    return {
        "the CUDA runtime found no driver that is new enough, and there is no working driver here",
        "Install the driver, or start the container with its GPUs (--gpus all, or --nv)"};
  }
  return {absl::StrCat("the program was built with a newer CUDA than this driver's, which is ",
                       driver.cuda->ToString()),
          absl::StrCat("Install its build for CUDA ", Release(*driver.cuda).ToString(),
                       " or older, or update the driver")};
}

}  // namespace isaprobe::internal
