// JAX: a plugin holds XLA and its LLVM, and takes its assembler and the runtime from around it.

#include <cstddef>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "isaprobe/version.h"
#include "lib/binaries/usual.h"
#include "lib/environment/python_version.h"
#include "lib/frameworks/jax_releases.h"
#include "lib/frameworks/jax_wheels.h"
#include "lib/frameworks/libraries.h"
#include "lib/frameworks/reading.h"
#include "lib/frameworks/recorded.h"
#include "lib/frameworks/rules.h"
#include "lib/frameworks/xla_assembler.h"
#include "lib/model/codes.h"
#include "lib/model/finding.h"
#include "lib/model/framework.h"
#include "lib/model/gpu.h"
#include "lib/model/image.h"
#include "lib/model/inventory.h"
#include "lib/model/remedy.h"
#include "lib/model/sm_target.h"
#include "lib/support/containers.h"
#include "lib/support/paths.h"
#include "lib/support/strings.h"
#include "lib/support/unicode.h"
#include "lib/support/versions.h"
#include "lib/system/files.h"
#include "lib/system/programs.h"
#include "lib/system/python.h"
#include "lib/system/search.h"
#include "lib/verdicts/judgement.h"

namespace isaprobe::internal {
namespace {

// What the plugin refuses to start without, by CUDA major.
constexpr std::pair<int, const char*> kJaxLibraries[] = {
    {12,
     "libcudart.so.12 libcublas.so.12 libcupti.so.12 libcusparse.so.12 libcufft.so.11 "
     "libcudnn.so.9"},
    {13,
     "libcudart.so.13 libcublas.so.13 libcupti.so.13 libcusparse.so.12 libcufft.so.12 "
     "libcudnn.so.9"}};

// The releases that AMD tests, and the XLA_PYTHON_CLIENT_ALLOCATOR of each test, from the
// workflows of the repository ROCm/TheRock.
constexpr std::pair<const char*, const char*> kTestedOnRocm[] = {
    {"0.9.1", "platform"}, {"0.10.0", "platform"}, {"0.10.2", "default"}};

bool PredatesRecords(const Framework& jax) {
  return LeadingVersion(jax.version) < kRecordedJaxes[0].version;
}

// XLA refuses a cuDNN that is older than the one it was built with, wherever that is from.
void CheckCudnn(const Package& plugin, const std::string& path, Framework& jax) {
  const std::optional<Version> found = FirstVersion(RealPath(path), R"(\.so\.(\d+\.\d+)[.\d]*$)");
  std::optional<Version> needed;
  for (const Requirement& need : plugin.requirements) {
    if (absl::StartsWith(need.name, "nvidia-cudnn")) {
      needed = FirstVersion(need.range, R"(>=(\d+\.\d+))");
    }
  }
  if (!found || !needed || *found >= *needed) return;
  jax.faults.push_back(
      {Code::kFrameworkUnfit,
       absl::StrCat(PackageLabel(jax), " needs cuDNN ", needed->ToString(), ", but loads ",
                    Printable(RealPath(path))),
       Install{Install::With::kPip, absl::StrCat("'nvidia-cudnn-cu", jax.runtime->major,
                                                 ">=", needed->ToString(), "'")}});
}

void ReadJaxCuda(Environment& environment, const std::string& plugin, Framework& jax) {
  LibraryLoad load(environment, jax);
  if (PredatesRecords(jax)) return AddXlaAssembler(environment, load, plugin, jax);

  const auto* row = absl::c_find_if(
      kJaxLibraries, [&](const auto& each) { return each.first == jax.runtime->major; });
  if (row == std::end(kJaxLibraries)) {
    jax.unknowns.push_back({Code::kNotExamined,
                            absl::StrCat(PackageLabel(jax), " is for CUDA ", jax.runtime->major,
                                         ", whose libraries we do not know"),
                            {Use{Control::kVerifyFramework, jax.name}, " tries it"}});
    return;
  }
  for (const std::string& name : SplitOn(row->second, " ")) {
    const std::string copy = HabitsOf(jax).prefers_pip ? environment.WheelCopy(name) : "";
    copy.empty() ? load.OpenByName(name, plugin) : load.Open(copy);
  }
  AddXlaAssembler(environment, load, plugin, jax);
  const std::string extra =
      absl::StrCat("'jax[cuda", jax.runtime->major, "]==", PythonRelease(jax.version), "'");
  load.Finish();
  for (Finding& fault : jax.faults) {
    if (fault.code == Code::kLibraryMissing && jax.libraries.empty()) {
      fault.remedy = Install{Install::With::kPip, extra};
    }
  }
  const Package* package =
      environment.Find(absl::StrCat("jax-cuda", jax.runtime->major, "-plugin"));
  if (package == nullptr) return;
  const auto cudnn = jax.libraries.find("libcudnn.so.9");
  if (cudnn == jax.libraries.end()) return;
  CheckCudnn(*package, cudnn->second, jax);
  if (cudnn->second != environment.WheelCopy(cudnn->first)) return;
  // The name of pip's cuDNN has no minor version, so its metadata tells.
  for (auto& [name, unmet] : UnmetNvidiaPins(environment, *package)) {
    (absl::StartsWith(name, "nvidia-cudnn") ? jax.faults : jax.notes).push_back(std::move(unmet));
  }
}

void ReadJaxRocm(Environment& environment, const std::string& /*plugin*/, Framework& jax) {
  for (const auto& [release, allocator] : kTestedOnRocm) {
    if (PythonRelease(jax.version) != release) continue;
    const std::optional<std::string> set =
        environment.search().Variable("XLA_PYTHON_CLIENT_ALLOCATOR");
    jax.notes.push_back(
        {Code::kJaxAllocator,
         absl::StrCat("AMD tests JAX ", release, " with XLA_PYTHON_CLIENT_ALLOCATOR=", allocator,
                      set ? "; here it is " + Quoted(*set) : "")});
  }
}

void ReadJax(Environment& environment, std::vector<Framework>& found) {
  std::optional<Framework> base = FindFramework(environment, "jax", {"jax"}, "jax", "version.py");
  if (!base) return;
  if (const Package* jaxlib = environment.Find("jaxlib");
      jaxlib != nullptr && !base->unread && environment.HasLostModule(*jaxlib, "jaxlib")) {
    AddIncomplete(JoinPath(jaxlib->Site(), "jaxlib/__init__.py") + " is missing", *base, jaxlib);
  }
  const std::size_t before = found.size();
  // The two vendors' plugins can serve side by side.
  for (const auto& [vendor, word] : {std::pair(Vendor::kNvidia, "cuda"), {Vendor::kAmd, "rocm"}}) {
    const std::string prefix = absl::StrCat("jax-", word);
    const auto package = absl::c_find_if(environment.packages(), [&](const Package& each) {
      return absl::StartsWith(each.name, prefix);
    });
    const std::string folder = environment.Module(absl::StrCat("jax_plugins/xla_", word, "*"));
    if (package == environment.packages().end() && folder.empty()) continue;
    Framework& jax = found.emplace_back(*base);
    jax.vendor = vendor;
    const std::string name = folder.empty() ? package->name : BaseName(folder);
    const int major = ParseNumber(FirstGroup(name, R"((\d{1,2}))").value_or("")).value_or(0);
    jax.runtime = Version{major == 60 ? 6 : major};
    jax.unread |= folder.empty() || major == 0;
    const std::string plugin = JoinPath(folder, absl::StrCat("xla_", word, "_plugin.so"));
    const Package* owner = environment.Find(absl::StrCat(prefix, major, "-pjrt"));
    if (jax.unread || !NeedLibrary(plugin, jax, owner)) continue;
    jax.kernels = UsualContainer(SampleContainers(plugin).value_or(Containers()));
    jax.kernel_file = plugin;
    ReadLlvm(environment, plugin, /*lists=*/false, jax);
    if (LeadingVersion(jax.version) > std::end(kRecordedJaxes)[-1].version) AddUnverified(jax);
    (vendor == Vendor::kNvidia ? ReadJaxCuda : ReadJaxRocm)(environment, plugin, jax);
  }
  if (found.size() > before) return;
  // conda-forge's jaxlib, and an old one, has GPU support inside.
  base->cpu_only = environment.Module("jaxlib/cuda/*.so").empty() &&
                   environment.Module("jaxlib/rocm/*.so").empty();
  found.push_back(*std::move(base));
}

void JudgeJax(Judgement& judgement) {
  const Framework& jax = judgement.framework();
  if (!jax.vendor) return judgement.CannotJudge("has its GPU support in jaxlib, which is not read");
  for (Graded& line :
       CheckJaxWheels(judgement.inventory(), {judgement.gpu()}, /*required=*/false)) {
    if (line.grade != Graded::Grade::kFail) continue;
    judgement.verdict().failures.push_back(std::move(line.finding));
  }
  // With the wrong plugin, its tools are beside the point.
  if (judgement.verdict().failures.size() > jax.faults.size()) return;
  if (PredatesRecords(jax)) judgement.CannotJudge("is older than any release that is recorded");
  if (judgement.gpu().gfx() != nullptr && !jax.kernel_file.empty()) {
    judgement.CheckKernels(jax.kernels);
  }
  if (judgement.gpu().sm() == nullptr || jax.tools.empty()) return;
  const SmTarget gpu = judgement.gpu().sm()->With(SmSuffix::kBase);
  judgement.verdict().tool = jax.tools[0];
  const Version version = LeadingVersion(jax.version).value_or(Version{});
  const RecordedJax* row = nullptr;
  for (const RecordedJax& each : kRecordedJaxes) {
    if (each.cuda == jax.runtime.value_or(Version{}).major &&
        (row == nullptr || each.version <= version)) {
      row = &each;
    }
  }
  if (row == nullptr || !Contains(*ParseSmList(kTriedSm), gpu) ||
      Contains(*ParseSmList(row->failing), gpu)) {
    if (row != nullptr && row->version == version && Contains(*ParseSmList(kTriedSm), gpu)) {
      return judgement.Fail(Code::kGpuUnsupported, "cannot compile for " + gpu.Name());
    }
    judgement.CannotJudge("has not been tried on " + gpu.Name());
  }
  if (!CheckXlaAssembler(judgement)) return;
  if (judgement.CheckKernels(jax.kernels) || !IsTegra(gpu.number)) return;
  judgement.verdict().failures.back().remedy = absl::StrCat(
      "Use a build for Jetson, or build JAX with `build/build.py build "
      "--cuda_compute_capabilities=",
      gpu.Name(), "`; its .bazelrc overrides the variables of `isa-probe env`");
}

Remedy OtherJax(const Inventory& inventory, const Framework& jax, const Gpu& gpu) {
  if (jax.vendor == gpu.vendor() &&
      LeadingVersion(jax.version) >= std::end(kRecordedJaxes)[-1].version) {
    return "No recorded JAX does better on " + gpu.Name();
  }
  return InstallJaxFor(inventory, gpu);
}

constexpr char kJaxTrial[] = R"py(
if not run:
    os.environ["JAX_SKIP_CUDA_CONSTRAINTS_CHECK"] = "1"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
import jax, jax.numpy as jnp
passed("import", jax.__file__)
if run:
    kind = f"{sm // 10}.{sm % 10}" if sm else gpu
    devices = [d for d in jax.devices("gpu") if str(d.compute_capability).startswith(kind)]
    device = devices[0] if devices else cannot(f"JAX sees no {gpu}")
elif not sm:
    cannot("JAX compiles for an AMD GPU only when it has one")
else:
    from jax.experimental import topologies
    limits = """threads_per_block_limit: 1024 threads_per_warp: 32 shared_memory_per_block: 49152
        shared_memory_per_core: 65536 shared_memory_per_block_optin: 65536 core_count: 64
        threads_per_core_limit: 1024 fpus_per_core: 64 block_dim_limit_x: 2147483647
        block_dim_limit_y: 65535 block_dim_limit_z: 65535 memory_bandwidth: 1000000000000
        l2_cache_size: 4194304 clock_rate_ghz: 1 device_memory_size: 8000000000
        registers_per_core_limit: 65536 registers_per_block_limit: 65536"""
    capability = "cuda_compute_capability { major: %d minor: %d }" % divmod(sm, 10)
    config = 'gpu_device_info { %s %s } platform_name: "CUDA"' % (limits, capability)
    topology = topologies.get_topology_desc(platform="cuda", target_config=config, topology="1x1x1")
    device = topology.devices[0]
    # Before 0.5, the name "gpu" is resolved by looking for one.
    jax._src.xla_bridge.canonicalize_platform = lambda name: "cuda" if name == "gpu" else name
shape = jax.ShapeDtypeStruct((256,), "float32", sharding=jax.sharding.SingleDeviceSharding(device))
built = jax.jit(jnp.cos).lower(shape).compile()
passed("compile", "XLA built jnp.cos")
if run:
    ran(float(built(jnp.zeros(256, "float32", device=device)).sum()), 256)
)py";

}  // namespace

extern const Rules kJaxRules = {
    "jax",
    /*other_names=*/"",
    /*packages=*/"jax jaxlib jax-cuda* jax-rocm*",
    /*variables=*/"CUDA_ROOT XLA_FLAGS",
    /*signs=*/"jax|xla|pjrt",
    ReadJax,
    JudgeJax,
    OtherJax,
    kJaxTrial,
    /*may_be_unused=*/false,
    /*compiles=*/true,
};

}  // namespace isaprobe::internal
