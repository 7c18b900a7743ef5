#include "lib/doctor/advise/other_builds.h"

#include <iterator>
#include <optional>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "isaprobe/version.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/judge/compilers/compilers.h"
#include "lib/doctor/judge/kernels/loading.h"
#include "lib/doctor/judge/pins/jax_wheels.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/picked_tool.h"
#include "lib/doctor/read/records/recorded.h"
#include "lib/doctor/read/records/torch_builds.h"
#include "lib/doctor/read/records/triton_releases.h"

namespace isaprobe::internal {
namespace {

// The CUDA major whose compilers serve the GPU and its driver, or 0.
int CudaMajorFor(const Machine& machine, const Gpu& gpu) {
  if (gpu.sm() == nullptr) return 0;
  const int driver = machine.inventory.driver.cuda.value_or(Version{13}).major;
  return driver >= 13 && gpu.sm()->number >= 75 ? 13 : driver >= 12 ? 12 : 0;
}

bool WorksOrLacksRocm(const Machine& machine, const Framework& triton, const Gpu& gpu) {
  const Verdict verdict = JudgeByRules(machine, triton, gpu);
  return verdict.HasNoObjection() || (verdict.failures.empty() && gpu.gfx() != nullptr &&
                                      Contains(SplitOn(kTriedGfx, " "), gpu.gfx()->processor));
}

// The releases that work as they come.
Remedy OtherTriton(const Machine& machine, const Framework& triton, const Gpu& gpu,
                   const std::vector<Peer>& peers) {
  std::vector<const RecordedTriton*> working;
  for (const RecordedTriton& row : kRecordedTritons) {
    Framework other{"triton", "triton", row.version.ToString(), ""};
    other.tools = RecordedTools(row);
    const bool installs =
        machine.inventory.host.python.value_or(Version{4}) >= Version{3, row.python_minor};
    const auto serves = [&](const Peer& peer) {
      return JudgeByRules(*peer.machine, other, peer.gpu).failures.empty();
    };
    if (installs && WorksOrLacksRocm(machine, other, gpu) && absl::c_all_of(peers, serves)) {
      if (!working.empty() && working.back() + 1 != &row) working.clear();
      working.push_back(&row);
    }
  }
  if (working.empty()) {
    return absl::StrCat("No recorded Triton works on ", gpu.Name(), " with this driver and Python");
  }
  const Version first = working.front()->version;
  const std::string from = (first.patch > 0 ? first : Release(first)).ToString();
  const std::string last = working.back()->version.ToString();
  const bool open = working.back() == std::end(kRecordedTritons) - 1;
  Remedy remedy("Install Triton ", from, open ? " or newer" : " to " + last, ": ",
                PipInstall("triton", absl::StrCat(">=", from, open ? "" : ",<=" + last)));
  for (const PickedTool& tool : triton.tools) {
    if (tool.steered && !tool.variable.empty()) remedy.Append(", and unset ").Append(tool.variable);
  }
  // The other release may read it.
  if (machine.environment->Variable(kSecondVariable) &&
      absl::string_view(TritonRow(triton).second_variable) != kSecondVariable) {
    remedy.Append(", and unset ").Append(kSecondVariable);
  }
  return remedy;
}

Remedy OtherTorch(const Machine& machine, const Framework& /*torch*/, const Gpu& gpu,
                  const std::vector<Peer>& peers) {
  if (gpu.sm() == nullptr) {
    return absl::StrCat("Install a ROCm build of torch that has ", gpu.gfx()->processor,
                        ", from PyTorch's or AMD's own index");
  }
  const std::optional<Version>& driver = machine.inventory.driver.cuda;
  if (driver && driver->major < 12) {
    return "Install a cu118 build of torch, 2.7.1 or older, from PyTorch's own index";
  }
  if (machine.inventory.host.machine != "x86_64") {
    return absl::StrCat("Install a build of torch that has ", gpu.Name(),
                        " and fits this driver, from PyTorch's own index or the board's maker");
  }
  std::vector<const TorchBuild*> fitting;
  const std::optional<Version>& python = machine.inventory.host.python;
  for (const TorchBuild& build : kTorchBuilds) {
    const auto serves = [&](const Peer& peer) {
      return Load(CubinsOf(build), {peer.gpu, std::nullopt}).result == Loading::Result::kNative &&
             LoadsCubinsOf(peer.machine->inventory.driver.cuda.value_or(build.cuda), build.cuda);
    };
    if (serves({&machine, gpu}) && absl::c_all_of(peers, serves) &&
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
      PipInstall("torch", fitting.back()->releases, Install::How::kReinstall));
}

Remedy OtherJax(const Machine& machine, const Framework& jax, const Gpu& gpu,
                const std::vector<Peer>& peers) {
  if (jax.vendor == gpu.vendor() &&
      LeadingVersion(jax.version) >= std::end(kRecordedJaxes)[-1].version) {
    return "No recorded JAX does better on " + gpu.Name();
  }
  return InstallJaxFor(machine, gpu, absl::c_any_of(peers, [](const Peer& peer) {
                         return peer.gpu.sm() != nullptr &&
                                CudaMajorFor(*peer.machine, peer.gpu) < 13;
                       }));
}

Remedy OtherTensorflow(const Machine& /*machine*/, const Framework& tensorflow, const Gpu& gpu) {
  if (gpu.sm() == nullptr) return "Install tensorflow-rocm in its place, from AMD's own index";
  if (!tensorflow.cpu_only) {
    return absl::StrCat("Install a build of TensorFlow for ", gpu.Name(),
                        " and this driver, such as NVIDIA's container");
  }
  Install install{Install::With::kPip, {{"tensorflow", "", "and-cuda"}}};
  if (tensorflow.package != "tensorflow") install.removed = {tensorflow.package};
  return install;
}

Remedy OtherNumba(const Machine& machine, const Framework& /*numba*/, const Gpu& gpu) {
  const int major = CudaMajorFor(machine, gpu);
  if (major == 0) return "numba-cuda needs an NVIDIA GPU, and a driver for CUDA 12 or newer";
  return {"In an environment without the other CUDA major, ",
          Install{Install::With::kPip,
                  {{"numba-cuda", "", absl::StrCat("cu", major)}},
                  Install::How::kUpgrade}};
}

Remedy OtherCupy(const Machine& machine, const Framework& cupy, const Gpu& gpu) {
  if (gpu.sm() == nullptr) return "Install a build of CuPy for ROCm";
  const int major = CudaMajorFor(machine, gpu);
  const std::string package = absl::StrCat("cupy-cuda", major == 0 ? 11 : major, "x");
  Install install{
      Install::With::kPip, {{package, "", major == 0 ? "" : "ctk"}}, Install::How::kUpgrade};
  if (package != cupy.package) install.removed = {cupy.package};
  return install;
}

Remedy OtherJulia(const Machine& machine, const Framework& /*julia*/, const Gpu& gpu) {
  const std::vector<Assembler> releases = RecordedCudaReleases();
  for (auto release = releases.rbegin(); release != releases.rend() && gpu.sm() != nullptr;
       ++release) {
    if (Contains(release->targets, gpu.sm()->With(SmSuffix::kBase)) &&
        Release(release->version) <= machine.inventory.driver.cuda.value_or(release->version)) {
      return absl::StrCat("In Julia, choose a ", release->version.major,
                          ".x runtime: CUDA.set_runtime_version!(v\"",
                          Release(release->version).ToString(),
                          "\"). A pip wheel does nothing there");
    }
  }
  return "In Julia, update CUDA.jl";
}

}  // namespace

Remedy OtherBuildOf(const Machine& machine, const Framework& framework, const Gpu& gpu,
                    const std::vector<Peer>& peers) {
  const std::string& name = framework.name;
  if (name == "triton") return OtherTriton(machine, framework, gpu, peers);
  if (name == "torch") return OtherTorch(machine, framework, gpu, peers);
  if (name == "jax") return OtherJax(machine, framework, gpu, peers);
  if (name == "tensorflow") return OtherTensorflow(machine, framework, gpu);
  if (name == "numba-cuda") return OtherNumba(machine, framework, gpu);
  if (name == "cupy") return OtherCupy(machine, framework, gpu);
  return name == "julia" ? OtherJulia(machine, framework, gpu) : Remedy();
}

}  // namespace isaprobe::internal
