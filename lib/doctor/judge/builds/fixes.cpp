#include "lib/doctor/judge/builds/fixes.h"

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "isaprobe/version.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/shell.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/judge/kernels/loading.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/source_build.h"

namespace isaprobe::internal {
namespace {

using Kind = BuildError::Kind;

std::string ThenChoose(const Destinations& destinations) {
  return ", then " + ChooseAgain(destinations);
}

bool Serves(const Assembler& release, const Loader& destination) {
  return Contains(release.targets, *destination.gpu.sm()) &&
         LoadsCubinsOf(destination.runtime.value_or(release.version), release.version);
}

// torch's own release is best, then one whose PTX every driver takes, then the oldest.
std::optional<Version> FittingRelease(const std::optional<Version>& torch,
                                      const Destinations& destinations) {
  std::optional<Version> best;
  for (const Assembler& release : RecordedCudaReleases()) {
    const Version version = Release(release.version);
    const auto serves = [&](const Loader& each) { return Serves(release, each); };
    const auto is_within = [&](const Loader& each) {
      return version <= each.runtime.value_or(version);
    };
    if (version.major != torch.value_or(version).major || !absl::c_all_of(destinations, serves)) {
      continue;
    }
    if (!best || (torch ? version <= *torch : absl::c_all_of(destinations, is_within))) {
      best = version;
    }
  }
  return best;
}

// pip lets the wheels of one toolkit drift apart. The runtime's stays, since frameworks pin it.
Remedy OneReleaseOfWheels(const SourceBuild& build) {
  const auto runtime = build.wheels.find("nvidia-cuda-runtime");
  const Version release =
      Release(runtime != build.wheels.end() ? LeadingVersion(runtime->second).value_or(Version{})
                                            : build.compiler.version);
  Install install{Install::With::kPip, {}};
  for (const char* name : {"nvidia-cuda-nvcc", "nvidia-cuda-crt", "nvidia-nvvm"}) {
    install.items.push_back({name, absl::StrCat("==", release.ToString(), ".*")});
  }
  return install;
}

}  // namespace

Destinations DestinationsOf(const std::vector<Machine>& machines, Vendor vendor) {
  Destinations destinations;
  std::set<std::pair<Gpu, std::optional<Version>>> seen;
  for (const Machine& machine : machines) {
    for (const Gpu& gpu : machine.gpus) {
      if (gpu.vendor() == vendor && seen.emplace(gpu, machine.RuntimeOf(gpu)).second) {
        destinations.push_back({gpu, machine.RuntimeOf(gpu)});
      }
    }
  }
  return destinations;
}

Remedy ToolkitFix(const SourceBuild& build, const Destinations& destinations) {
  const std::optional<Version> torch = build.torch ? build.torch->runtime : std::nullopt;
  if (build.is_hip) {
    return {"Install ", torch ? "ROCm " + torch->ToString() : "a ROCm for these GPUs",
            " with hipcc and HIP's headers", ThenChoose(destinations)};
  }
  const std::optional<Version> release = FittingRelease(torch, destinations);
  if (!release) {
    const std::optional<Version> other = FittingRelease(std::nullopt, destinations);
    return other
               ? absl::StrCat(build.torch->label, " needs a toolkit of CUDA ", torch->major,
                              ", and none serves these GPUs and drivers. Install a torch for CUDA ",
                              other->major, " first")
               : "No one CUDA release serves all these GPUs and drivers, so build for them apart";
  }
  // conda-forge's nvcc starts with CUDA 12. It brings a gcc that suits it.
  if (release->major < 12) {
    return {"Install NVIDIA's CUDA toolkit ", release->ToString(), ThenChoose(destinations)};
  }
  return {CondaInstall("cuda-nvcc", "=" + release->ToString()), ThenChoose(destinations)};
}

Remedy HostFix(const SourceBuild& build, int major, const Destinations& destinations) {
  // Every toolkit from 11.4 on takes gcc 11, which is also the first with all of C++20.
  constexpr int kSafeGcc = 11;
  const int gcc = major > 0 ? major : kSafeGcc;
  if (build.is_hip) return {"Install g++, as with apt install g++", ThenChoose(destinations)};
  return {"Install gcc ", gcc, ", as with ", CondaInstall("gxx", absl::StrCat("=", gcc)),
          ThenChoose(destinations)};
}

Remedy HeaderFix(const SourceBuild& build, const std::string& header,
                 const Destinations& destinations) {
  if (header == "Python.h") return "Install this Python's development package, such as python3-dev";
  if (build.is_hip) {
    return {"Install HIP's headers, as with apt install libamdhip64-dev", ThenChoose(destinations)};
  }
  const std::string release = Release(build.compiler.version).ToString();
  if (!build.wheels.empty()) {
    return Install{Install::With::kPip,
                   {{"cuda-toolkit", absl::StrCat("==", release, ".*"), "nvcc,cccl"}}};
  }
  return {"Complete the toolkit, as with ",
          Install{Install::With::kConda, {{"cuda-libraries-dev"}, {"cuda-version", "=" + release}}},
          ThenChoose(destinations)};
}

Remedy ErrorFix(const SourceBuild& build, const Destinations& destinations) {
  const BuildError& error = *build.error;
  switch (error.kind) {
    case Kind::kNoAnswer:
      return {"Try again, with a longer ", Use{Control::kTimeout}};
    case Kind::kHostTooNew:
      return HostFix(build, ParseNumber(error.what).value_or(0), destinations);
    case Kind::kStandard:
      return build.compiler.version.major < 12 && !build.is_hip ? ToolkitFix(build, destinations)
                                                                : HostFix(build, 0, destinations);
    case Kind::kNoHost:
    case Kind::kHostUnfit:
      return HostFix(build, 0, destinations);
    case Kind::kGlibc:
      return {"Use a gcc that brings an older glibc's headers, as with ",
              Install{Install::With::kConda, {{"gxx", "=11"}, {"sysroot_linux-64", "=2.28"}}},
              ThenChoose(destinations)};
    case Kind::kNoCxxLibrary:
    case Kind::kCxxLibrary: {
      if (!build.is_hip) return HostFix(build, 0, destinations);
      const std::string gcc = BaseName(build.gcc_folder);
      return error.kind == Kind::kNoCxxLibrary && ParseNumber(gcc)
                 ? Remedy("Install that GCC's C++ library, as with apt install libstdc++-", gcc,
                          "-dev")
                 : Remedy("Install an older g++, or a newer ROCm", ThenChoose(destinations));
    }
    case Kind::kPartsDiffer:
    case Kind::kPartMissing:
      return build.wheels.empty() ? ToolkitFix(build, destinations) : OneReleaseOfWheels(build);
    case Kind::kHeaderMissing:
      return HeaderFix(build, error.what, destinations);
    case Kind::kLibraryMissing:
      if (error.what != "cudart" || build.versioned_runtime.empty()) {
        return ToolkitFix(build, destinations);
      }
      return absl::StrCat(
          "pip's toolkit lacks the name that a linker asks for, so add it: ln -s ",
          PrintableShellWord(BaseName(build.versioned_runtime)), " ",
          PrintableShellWord(JoinPath(DirName(build.versioned_runtime), "libcudart.so")),
          ThenChoose(destinations));
    case Kind::kNoDeviceLibs:
    case Kind::kBitcodeTooNew:
      return {"Install the rocm-device-libs that go with clang ", build.compiler.version.major,
              ThenChoose(destinations)};
    case Kind::kDeviceLinker:
      return {"Install lld ", build.compiler.version.major, " beside that clang"};
    case Kind::kOther:
      break;
  }
  return ToolkitFix(build, destinations);
}

std::string ChooseAgain(const Destinations& destinations) {
  std::vector<std::string> gpus;
  for (const auto& [gpu, runtime, hip] : destinations) {
    gpus.push_back(gpu.Name() + (runtime ? "@" + Release(*runtime).ToString() : ""));
  }
  return absl::StrCat("eval \"$(isa-probe env --build", gpus.empty() ? "" : " --gpu ",
                      absl::StrJoin(gpus, ","), ")\"");
}

}  // namespace isaprobe::internal
