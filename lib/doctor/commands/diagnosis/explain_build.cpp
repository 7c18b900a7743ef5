// Explains the errors of compilers, assemblers and linkers.

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "isaprobe/plan.h"
#include "isaprobe/version.h"
#include "lib/core/amd/negotiate/targets.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/nvidia/negotiate/remedy.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/shell.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/files.h"
#include "lib/core/system/programs.h"
#include "lib/core/system/search.h"
#include "lib/doctor/commands/common/query.h"
#include "lib/doctor/commands/diagnosis/evidence.h"
#include "lib/doctor/read/records/catalog.h"

namespace isaprobe::internal {
namespace {

// The name of the kind of tool that spoke. Each of the others quotes the ptxas inside it.
std::string Speaker(const Evidence& evidence) {
  for (const char* name : {"nvjitlink", "nvrtc"}) {
    if (evidence.Says(name)) return name;
  }
  if (evidence.Says("libnvvm") || evidence.Says("nvvm_error")) return kNvvm.name;
  return evidence.Says("nvcc fatal") || evidence.Says("unsupported gpu architecture '")
             ? "nvcc"
             : kPtxas.name;
}

// A bare ptxas is no help to any of these.
Remedy InstallSpeaker(const std::string& kind, Version release) {
  const std::string version = Release(release).ToString();
  if (kind == "nvcc" && release.major < 12) {
    // conda-forge's nvcc starts with CUDA 12.
    return absl::StrCat("Install NVIDIA's CUDA toolkit ", version,
                        ", and put its bin folder first on PATH");
  }
  if (kind == "nvcc") {
    return {"Use the nvcc of CUDA ", version, ": ", CondaInstall("cuda-nvcc", "=" + version)};
  }
  const char* library = kind == kNvJitLink.name ? "libnvJitLink"
                        : kind == kNvrtc.name   ? "libnvrtc"
                                                : "libnvvm";
  return InstallLibrary(library, release.major, absl::StrCat("==", version, ".*"));
}

// The recorded release that fits and that the driver can run: the first, or for a GPU
// that newer ones have dropped the last.
std::optional<Version> ReleaseThat(const Evidence& evidence,
                                   absl::FunctionRef<bool(const Assembler&)> fits) {
  std::optional<Version> found;
  const std::vector<Assembler> releases = RecordedCudaReleases();
  for (const Assembler& release : releases) {
    const bool loads =
        LoadsCubinsOf(evidence.inventory.driver.cuda.value_or(release.version), release.version);
    if (fits(release) && (!found || (loads && !fits(releases.back())))) found = release.version;
  }
  return found;
}

}  // namespace

Explanation UnsupportedVersion(const Evidence& evidence) {
  const std::optional<Version> asked = evidence.VersionAfter("unsupported .version ");
  const std::optional<Version> newest = evidence.VersionAfter("current version is '");
  const std::string kind = Speaker(evidence);
  Explanation note{
      absl::StrCat("the compiler wrote PTX ", asked ? asked->ToString() : "of a version", " that ",
                   kind == kPtxas.name ? "the assembler" : kind, " does not accept",
                   newest ? absl::StrCat(" (it stops at ", newest->ToString(), ")") : "",
                   Suspects(evidence.inventory,
                            [&](const Program& a) {
                              return a.kind->name == kind && !a.ptx.empty() &&
                                     a.ptx.back() == newest;
                            })),
      ""};
  if (kind != kPtxas.name) {
    const std::optional<Version> release =
        ReleaseThat(evidence, [&](const Assembler& a) { return asked && Contains(a.ptx, *asked); });
    note.remedy = release ? InstallSpeaker(kind, *release)
                          : Remedy("Update ", kind, " to the compiler's own CUDA release");
    return note;
  }
  const auto serves = [&](const Assembler& a) {
    const SmTarget* gpu = evidence.nvidia ? evidence.nvidia->sm() : nullptr;
    return a.Usable() && a.Is(kPtxas) && asked && Contains(a.ptx, *asked) &&
           (gpu == nullptr ||
            absl::c_any_of(a.targets, [&](SmTarget arch) { return RunsOn(arch, gpu->number); }));
  };
  const std::vector<Assembler>& installed = evidence.inventory.assemblers;
  const std::vector<Assembler> releases = RecordedCudaReleases();
  if (const auto have = absl::c_find_if(installed, serves);
      have != installed.end() && !have->path.empty()) {
    note.remedy = absl::StrCat("Put ", Printable(DirName(have->path)), " first on PATH, since its ",
                               have->Label(), " accepts it. Or have");
  } else if (const auto release = absl::c_find_if(releases, serves); release != releases.end()) {
    note.remedy = {InstallPtxas(release->version),
                   ", and put its bin folder first on PATH. Or have"};
  } else {
    note.remedy = "Have";
  }
  note.remedy.Append(absl::StrCat(
      " the compiler emit ",
      newest ? absl::StrCat("+ptx", newest->major, newest->minor) : "the plan's PTX ISA"));
  return note;
}

Explanation TargetNotDefined(const Evidence& evidence) {
  const std::optional<Gpu>& gpu = evidence.nvidia;
  const std::string kind = Speaker(evidence);
  Request request;
  request.route = Route::kCubin;
  Explanation note{absl::StrCat("the ", kind == kPtxas.name ? "assembler" : kind,
                                " that ran does not know ", gpu ? gpu->Name() : "the target",
                                Suspects(evidence.inventory,
                                         [&](const Program& tool) {
                                           return tool.kind->name == kind &&
                                                  (!gpu || !Contains(tool.targets, *gpu->sm()));
                                         })),
                   RemedyFromPlan(evidence, gpu, request)};
  if (kind == kPtxas.name || !gpu) return note;
  const std::optional<Version> release =
      ReleaseThat(evidence, [&](const Assembler& a) { return Contains(a.targets, *gpu->sm()); });
  note.remedy =
      release ? InstallSpeaker(kind, *release) : Remedy("No recorded CUDA knows ", gpu->Name());
  for (const Program& tool : evidence.inventory.other_tools) {
    if (tool.kind->name == kind && Contains(tool.targets, *gpu->sm())) {
      note.remedy = absl::StrCat("Use ", Printable(tool.path), ", which knows it");
    }
  }
  if (kind == "nvcc") {
    note.remedy.AddSentence(
        "Or take that target out of the build's list, if no GPU of yours needs it");
  }
  return note;
}

Explanation UnrecognizedProcessor(const Evidence& evidence) {
  std::optional<Gpu> gpu = evidence.nvidia;
  Remedy remedy;
  if (!absl::StrContains(evidence.text, "sm_") && evidence.amd) {
    if (const absl::Status status = evidence.PlanFor(*evidence.amd).status();
        absl::IsInvalidArgument(status)) {
      return {std::string(status.message()), FindingOf(status).remedy};
    }
    gpu = Gpu(GfxTarget{evidence.amd->gfx()->processor});
    remedy = LlvmRemedyFor(gpu->Name());
  } else if (gpu) {
    for (const int major : RecordedLlvmReleases()) {
      if (remedy.empty() && Contains(RecordedLlvm(major)->sm, *gpu->sm())) {
        remedy = {"Use LLVM ", major, " or newer"};
      }
    }
  }
  if (remedy.empty()) remedy = "Update the compiler, so that it has a newer LLVM";
  return {absl::StrCat("the compiler's LLVM does not know ", gpu ? gpu->Name() : "the processor",
                       "; even if it only warned, its output is wrong"),
          remedy};
}

Explanation PtxBelowTarget(const Evidence& evidence) {
  const std::optional<Gpu>& gpu = evidence.nvidia;
  const absl::StatusOr<Plan> plan = gpu ? evidence.PlanFor(*gpu) : absl::NotFoundError("");
  Remedy remedy = "Update the compiler, or have it ask for a newer PTX ISA";
  if (plan.ok()) {
    remedy.Append(absl::StrCat(": ", plan->llvm.cpu, " with ", plan->llvm.features, ", PTX ",
                               plan->nvidia->ptx_isa.ToString(), ", works here"));
  }
  const std::optional<std::string> feature =
      FirstGroup(evidence.text, R"('\+?(ptx\d{2,3})' is not a recognized)");
  if (const std::optional<Version> ptx = ParsePtxFeature(feature.value_or(""))) {
    return {absl::StrCat("the compiler's LLVM does not know PTX ", ptx->ToString(),
                         ", and fell back on an older one"),
            remedy};
  }
  const std::optional<Version> floor = gpu ? PtxFloor(*gpu->sm()) : std::nullopt;
  return {
      absl::StrCat(
          "the PTX ISA that the compiler was asked for is older than the target or an instruction",
          floor ? absl::StrCat(" (", gpu->Name(), " needs ", floor->ToString(), ")") : ""),
      remedy};
}

Explanation WrongArchitecture(const Evidence& evidence) {
  const std::string written =
      FirstGroup(evidence.text, R"((?:ptx|program) with \.target '(sm_\w{2,4})')")
          .value_or("its .target");
  const std::string asked =
      FirstGroup(evidence.text, R"(compiled for architecture '(sm_\w{2,4})')").value_or("another");
  return {absl::StrCat("the PTX is for ", written, ", but the assembler was asked for ", asked),
          absl::StrCat("Assemble for ", written, ", or have the compiler write PTX for ", asked)};
}

Explanation NoLibdevice(const Evidence& evidence) {
  std::string cause = "no usable libdevice.10.bc is installed";
  for (const Libdevice& file : evidence.inventory.libdevices) {
    if (!file.Usable()) continue;
    if (absl::EndsWith(DirName(file.path), "/nvvm/libdevice") ||
        absl::StrContains(file.path, "/nvidia-cuda-toolkit/")) {
      return {"the tool did not look where libdevice is: " + Printable(file.path),
              UseEnv(evidence.nvidia)};
    }
    cause = absl::StrCat("XLA and clang look only in nvvm/libdevice, and this machine has just ",
                         Printable(file.path));
  }
  // The package brings a ptxas too, whose cubins the driver must load.
  const int driver = evidence.inventory.driver.cuda.value_or(Version{12}).major;
  const bool dropped = evidence.nvidia && evidence.nvidia->sm()->number < 75;
  Install install = PipInstall(driver < 12 ? "nvidia-cuda-nvcc-cu11" : "nvidia-cuda-nvcc-cu12");
  if (driver > 12 && !dropped) install.items = {{"nvidia-cuda-nvcc"}, {"nvidia-nvvm"}};
  return {cause, {install, ", then ", UseEnv({})}};
}

Explanation NoRocmLibrary(const Evidence& evidence) {
  std::vector<std::string> folders;
  for (const DeviceLibs& libs : evidence.inventory.device_libs) {
    folders.push_back(Printable(libs.path));
  }
  if (folders.empty()) {
    return {"no ROCm device libraries are installed",
            {CondaInstall("rocm-device-libs"), ", then ", UseEnv({})}};
  }
  const absl::StatusOr<Plan> plan =
      evidence.PlanFor(evidence.amd.value_or(Gpu(GfxTarget{"gfx90a"})));
  const std::string message =
      "the tool found no whole set of device libraries for its target; this machine has " +
      absl::StrJoin(folders, ", ");
  if (!plan.ok()) return {message, FindingOf(plan.status()).remedy};
  return {message,
          "Set HIP_DEVICE_LIB_PATH=" +
              PrintableShellWord(BitcodeForClang(evidence.inventory, DirName(plan->bitcode[0])))};
}

Explanation BitcodeTooNew(const Evidence& evidence) {
  const std::optional<Version> producer = evidence.VersionAfter("producer: 'llvm");
  const Version reader =
      evidence.VersionAfter("reader: 'llvm ").value_or(evidence.inventory.llvm.version);
  Explanation note{absl::StrCat("LLVM ", reader.ToString(), " was given bitcode from ",
                                producer ? "LLVM " + producer->ToString() : "a newer LLVM"),
                   ""};
  for (const DeviceLibs& libs : evidence.inventory.device_libs) {
    if (!libs.Usable() || libs.files.empty()) continue;
    if (libs.producer.major > reader.major) {
      absl::StrAppend(&note.message, "; ", Printable(libs.path), " is from LLVM ",
                      libs.producer.ToString());
    } else if (note.remedy.empty()) {
      note.remedy = "Set HIP_DEVICE_LIB_PATH=" + PrintableShellWord(libs.path);
    }
  }
  if (note.remedy.empty()) {
    note.remedy = absl::StrCat("Use a newer LLVM, or device libraries built with LLVM ",
                               reader.major, " or older");
  }
  return note;
}

// "newer than toolkit (124 vs 122)"
Explanation LinkerTooOld(const Evidence& evidence) {
  const auto release = [&](const char* pattern) {
    const int number = ParseNumber(FirstGroup(evidence.text, pattern).value_or("")).value_or(0);
    return Version{number / 10, number % 10};
  };
  const Version input = release(R"(than toolkit \((\d{2,3}) vs)");
  const Version linker = release(R"(than toolkit \(\d{2,3} vs (\d{2,3}))");
  Explanation note{
      absl::StrCat("the linker is older than the CUDA that built its input",
                   input.major > 0
                       ? absl::StrCat(" (", linker.ToString(), " against ", input.ToString(), ")")
                       : "",
                   Suspects(evidence.inventory,
                            [&](const Program& tool) {
                              return tool.Is(kNvlink) && Release(tool.version) == linker;
                            })),
      "Link with the toolkit that built the input"};
  if (input.major > 0) {
    note.remedy.Append(": ").Append(CondaInstall("cuda-nvcc-tools", "=" + input.ToString()));
  }
  for (const Program& tool : evidence.inventory.nvlinks) {
    if (tool.Usable() && tool.version.major == input.major && tool.version >= input) {
      note.remedy = "Link with " + Printable(tool.path);
    }
  }
  return note;
}

Explanation NoLld(const Evidence& evidence) {
  for (const Program& lld : evidence.inventory.llds) {
    if (!lld.Usable()) continue;
    return {
        "the tool did not look where ld.lld is: " + Printable(lld.path),
        absl::StrCat("Put ", Printable(DirName(lld.path)), " on PATH, and ", UseEnv(evidence.amd))};
  }
  return {"no usable ld.lld is installed",
          {CondaInstall("lld"), ", or set ROCM_PATH to a ROCm that has one"}};
}

Explanation NoPtxas(const Evidence& evidence) {
  const std::string here =
      Suspects(evidence.inventory, [](const Program& tool) { return tool.Is(kPtxas); });
  if (!here.empty()) {
    return {"the tool did not look where ptxas is" + here, UseEnv(evidence.nvidia)};
  }
  // The newest that knows the GPU, and whose cubins the driver loads.
  const std::optional<Version>& driver = evidence.inventory.driver.cuda;
  Version fitting = RecordedCudaReleases().back().version;
  for (const Assembler& release : RecordedCudaReleases()) {
    const bool knows =
        !evidence.nvidia || Contains(release.targets, evidence.nvidia->sm()->With(SmSuffix::kBase));
    if (knows && LoadsCubinsOf(driver.value_or(Version{12}), release.version)) {
      fitting = release.version;
    }
  }
  return {"no usable ptxas is installed", InstallPtxas(fitting)};
}

// clang takes its C++ library from the newest GCC, of which only the C compiler may be installed.
Explanation NoCxxHeaders(const Evidence& evidence) {
  int newest = 0;
  if (evidence.installation != nullptr) {
    Search& search = evidence.installation->search();
    for (const std::string& folder : Glob(search.System("/usr/lib/gcc"), "*/*")) {
      newest = std::max(newest, ParseNumber(BaseName(folder)).value_or(0));
    }
    if (Stat(search.System(absl::StrCat("/usr/include/c++/", newest))).Exists()) newest = 0;
  }
  if (newest == 0) {
    return {"clang found no C++ library, which it takes from the newest GCC",
            "Install that GCC's g++, or name another with --gcc-install-dir"};
  }
  return {
      absl::StrCat("clang takes its C++ library from GCC ", newest, ", whose headers are missing"),
      absl::StrCat("Install g++ ", newest, ", as with apt install libstdc++-", newest, "-dev")};
}

Explanation SourcesOutOfStep(const Evidence& evidence) {
  std::vector<std::string> folders;
  for (const HeaderSet& headers : evidence.inventory.host.headers) {
    folders.push_back(Printable(headers.path));
  }
  return {absl::StrCat("code such as Triton's or XLA's was compiled against the headers of another "
                       "LLVM or MLIR than it is written for",
                       folders.empty() ? "" : "; here such headers are also in ",
                       absl::StrJoin(folders, ", ")),
          "Build with the LLVM and Triton commits that the project pins, and keep other headers "
          "off the include path. `isa-probe pins` compares them, given the checkouts"};
}

}  // namespace isaprobe::internal
