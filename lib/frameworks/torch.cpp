// PyTorch: its kernels come compiled, for one CUDA or ROCm release.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "isaprobe/version.h"
#include "lib/binaries/loading.h"
#include "lib/environment/python_version.h"
#include "lib/frameworks/reading.h"
#include "lib/frameworks/rules.h"
#include "lib/model/framework.h"
#include "lib/model/gpu.h"
#include "lib/model/image.h"
#include "lib/model/inventory.h"
#include "lib/model/remedy.h"
#include "lib/model/sm_target.h"
#include "lib/support/paths.h"
#include "lib/support/versions.h"
#include "lib/system/programs.h"
#include "lib/system/python.h"
#include "lib/verdicts/judgement.h"

namespace isaprobe::internal {
namespace {

// The x86_64 builds of the default package index, as cuobjdump lists their libtorch_cuda.so.
struct TorchBuild {
  Version cuda;
  const char* releases;
  const char* targets;
  int oldest_python;  // The minor versions for which one of `releases` has a wheel.
  int newest_python;
};
constexpr TorchBuild kTorchBuilds[] = {
    {{12, 1}, ">=2.1,<2.5", "50 60 70 75 80 86 90", 8, 12},
    {{12, 4}, ">=2.5,<2.7", "50 60 70 75 80 86 90", 9, 13},
    {{12, 6}, "==2.7.1", "50 60 70 75 80 86 90", 9, 13},
    {{12, 8}, ">=2.8,<2.11", "70 75 80 86 90 100 120", 9, 14},
    {{13, 0}, ">=2.11,<2.15", "75 80 86 90 100 120", 10, 14},
    {{13, 2}, ">=2.15,<2.17", "75 80 86 90 100 120", 10, 99},
};

// Older releases also try again, but load cuSPARSE before the nvJitLink that it needs.
constexpr Version kFirstThatRetries = {2, 6};

Container CubinsOf(const TorchBuild& build) {
  Container cubins;
  for (const SmTarget target : ParseSmList(build.targets).value_or(std::vector<SmTarget>())) {
    cubins.push_back({Image::Kind::kCubin, target});
  }
  return cubins;
}

// From "2.7.1+cu126", or from the runtime that it requires.
void ReadTorchMetadata(const Environment& environment, Framework& torch) {
  std::string text = torch.version;
  if (const Package* package = environment.Find("torch")) {
    for (const Requirement& need : package->requirements) absl::StrAppend(&text, " ", need.Spec());
  }
  torch.cpu_only = absl::StrContains(torch.version, "+cpu");
  if (const std::optional<std::string> digits = FirstGroup(torch.version, R"(\+cu(\d{3}))")) {
    torch.runtime = ParseVersion(digits->substr(0, 2) + "." + digits->substr(2));
  } else {
    torch.runtime = FirstVersion(
        text, R"((?:\+rocm|(?:cuda-runtime(?:-cu\d+)?|cuda-toolkit)==)(\d{1,2}\.\d{1,2}))");
  }
  if (torch.runtime) {
    torch.vendor = absl::StrContains(torch.version, "+rocm") ? Vendor::kAmd : Vendor::kNvidia;
  }
  for (const TorchBuild& build : kTorchBuilds) {
    if (torch.vendor == Vendor::kNvidia && build.cuda == torch.runtime &&
        MeetsPythonRange(torch.version, build.releases).value_or(false) &&
        environment.session().inventory().host.machine == "x86_64") {
      torch.kernels = CubinsOf(build);
    }
  }
}

void ReadTorchFiles(Framework& torch) {
  const std::string source = ReadSource(JoinPath(torch.folder, "version.py"));
  const std::optional<Version> hip = LeadingVersion(AssignedText(source, "hip"));
  // HIP's version is no longer ROCm's, so newer builds state both.
  const std::optional<Version> rocm = LeadingVersion(AssignedText(source, "rocm"));
  torch.runtime = hip ? rocm.value_or(*hip) : LeadingVersion(AssignedText(source, "cuda"));
  if (source.empty() && IsClosedToUs(JoinPath(torch.folder, "version.py"), torch)) return;
  if (source.empty()) return AddIncomplete(torch.folder + "/version.py is missing or empty", torch);
  torch.cpu_only = !torch.runtime;
  if (torch.cpu_only) return;
  torch.runtime = Release(*torch.runtime);
  torch.vendor = hip ? Vendor::kAmd : Vendor::kNvidia;
  const std::string library =
      JoinPath(torch.folder, hip ? "lib/libtorch_hip.so" : "lib/libtorch_cuda.so");
  const std::string preloader = JoinPath(torch.folder, "lib/libtorch_global_deps.so");
  if (!NeedLibrary(library, torch) || !NeedLibrary(preloader, torch)) return;
  torch.kernel_file = library;
  torch.retries_with_wheels = LeadingVersion(torch.version) >= kFirstThatRetries;
}

void ReadTorch(Environment& environment, std::vector<Framework>& found) {
  std::optional<Framework> torch =
      FindFramework(environment, "torch", {"torch"}, "torch", "version.py");
  if (!torch) return;
  torch->unread ? ReadTorchMetadata(environment, *torch) : ReadTorchFiles(*torch);
  found.push_back(*std::move(torch));
}

void JudgeTorch(Judgement& judgement) {
  const Framework& torch = judgement.framework();
  if (judgement.gpu().sm() != nullptr && torch.runtime &&
      !judgement.CheckDriverFor(*torch.runtime)) {
    return;
  }
  // From PyTorch's own table of what each device needs.
  if (judgement.gpu().sm() != nullptr && judgement.gpu().sm()->number == 87 &&
      torch.runtime >= Version{13, 2}) {
    return judgement.CannotJudge("may run on Orin, which takes sm_80's kernels from CUDA 13.2 on");
  }
  // The general judge has its kernels, unless only its metadata or an older snapshot is at hand.
  if (torch.unread || !judgement.inventory().environment) {
    if (torch.faults.empty() || !torch.kernels.empty()) judgement.CheckKernels(torch.kernels);
  } else if (torch.faults.empty() && torch.kernels.empty()) {
    judgement.CannotJudge("ships kernels whose targets could not be read");
  }
}

Remedy OtherTorch(const Inventory& inventory, const Framework& /*torch*/, const Gpu& gpu) {
  if (gpu.sm() == nullptr) {
    return absl::StrCat("Install a ROCm build of torch that has ", gpu.gfx()->processor,
                        ", from PyTorch's or AMD's own index");
  }
  const std::optional<Version>& driver = inventory.driver.cuda;
  if (driver && driver->major < 12) {
    return "Install a cu118 build of torch, 2.7.1 or older, from PyTorch's own index";
  }
  if (inventory.host.machine != "x86_64") {
    return absl::StrCat("Install a build of torch that has ", gpu.Name(),
                        " and fits this driver, from PyTorch's own index or the board's maker");
  }
  std::vector<const TorchBuild*> fitting;
  const std::optional<Version>& python = inventory.host.python;
  for (const TorchBuild& build : kTorchBuilds) {
    const auto serves = [&](const Peer& peer) {
      return Load(CubinsOf(build), {peer.gpu, std::nullopt}).result == Loading::Result::kNative &&
             LoadsCubinsOf(peer.driver.cuda.value_or(build.cuda), build.cuda);
    };
    if (serves({gpu, inventory.driver}) && absl::c_all_of(inventory.peers, serves) &&
        (!python || python->minor >= build.oldest_python)) {
      fitting.push_back(&build);
    }
  }
  if (fitting.empty()) {
    return absl::StrCat("No usual build of torch fits ", gpu.Name(),
                        " and this driver: use the board's own, or build it after eval "
                        "\"$(isa-probe env --arch-only --gpu ",
                        gpu.Name(), ")\"");
  }
  // Where the newest build fits, so do those from the first that has the GPU.
  const bool open = fitting.back() == std::end(kTorchBuilds) - 1;
  const Version named = (open ? fitting.front() : fitting.back())->cuda;
  Remedy remedy("Install a cu", named.major, named.minor, open ? " or newer" : "",
                " build of torch");
  // That index goes on with builds that the default one has left.
  if (python && python->minor > fitting.back()->newest_python) {
    return remedy.Append(" from PyTorch's own index");
  }
  return remedy.Append(": ").Append(
      Install{Install::With::kPip,
              absl::StrCat("--force-reinstall 'torch", fitting.back()->releases, "'")});
}

constexpr char kTorchTrial[] = R"(
import torch
passed("import", torch.__file__)
# Its kernels come compiled, so with no GPU only its own list of them can be asked.
targets = (getattr(torch._C, "_cuda_getArchFlags", str)() or "").split()
def serves(target):
    kind, _, number = target.rstrip("af").partition("_")
    if not sm or not number:
        return target == gpu
    exact = target.endswith("a") or (kind == "sm" and sm in (53, 62, 72, 87, 101) and not run)
    family = kind == "compute" or int(number) // 10 == sm // 10
    return int(number) == sm if exact else family and int(number) <= sm
if not any(map(serves, targets)):
    sys.exit(f"torch {torch.__version__} was built for {' '.join(targets) or 'no GPU'}")
passed("compile", "it was built for " + " ".join(targets))
if run:
    ones = torch.ones(16, 16, device=torch_device(torch))
    ran((ones @ ones).sum().item(), 4096)
)";

}  // namespace

extern const Rules kTorchRules = {
    "torch",
    /*other_names=*/"pytorch",
    /*packages=*/"torch",
    /*variables=*/"",
    /*signs=*/"torch",
    ReadTorch,
    JudgeTorch,
    OtherTorch,
    kTorchTrial,
};

}  // namespace isaprobe::internal
