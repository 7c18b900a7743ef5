#include "lib/doctor/commands/verify/trials.h"

#include <string>
#include <utility>

namespace isaprobe::internal {
namespace {

constexpr char kTritonTrial[] = R"(
import triton, triton.language as tl
from triton.backends.compiler import GPUTarget
passed("import", triton.__file__)
@triton.jit
def kernel(data):
    tl.store(data, tl.sum(tl.load(data + tl.arange(0, 256)), 0))
source = triton.compiler.ASTSource
by_position = triton.__version__.startswith(("3.0.", "3.1."))
target = GPUTarget("cuda", sm, 32) if sm else GPUTarget("hip", gpu, 64 if gpu[3] == "9" else 32)
built = triton.compile(source(kernel, {0 if by_position else "data": "*fp32"}), target=target)
passed("compile", f"{len(built.kernel)} bytes")
if run:
    torch = need("torch")
    data = torch.ones(256, device=torch_device(torch))
    with torch.cuda.device(data.device):
        kernel[(1,)](data)
    ran(data[0].item(), 256)
)";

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

constexpr char kTensorflowTrial[] = R"(
import tensorflow as tf
passed("import", tf.__file__)
if not tf.test.is_built_with_gpu_support():
    sys.exit("it was built for no GPU")
passed("compile", "its kernels come compiled")
if run:
    tf.config.list_physical_devices("GPU") or sys.exit("TensorFlow sees no GPU")
    with tf.device("GPU"):
        ran(float(tf.reduce_sum(tf.ones((16, 16)) @ tf.ones((16, 16)))), 4096)
)";

constexpr char kNumbaTrial[] = R"(
import numba, numpy
from numba import cuda
passed("import", cuda.__file__)
def kernel(data):
    data[cuda.grid(1)] += 1
if not sm:
    sys.exit("numba-cuda serves only NVIDIA GPUs")
ptx, _ = cuda.compile_ptx(kernel, (numba.float32[:],), cc=divmod(sm, 10))
passed("compile", f"{len(ptx)} bytes of PTX")
if run:
    devices = [d for d in cuda.gpus if tuple(d.compute_capability) == divmod(sm, 10)]
    with devices[0] if devices else cannot(f"Numba sees no {gpu}"):
        data = cuda.to_device(numpy.zeros(256, "float32"))
        cuda.jit(kernel)[1, 256](data)
        ran(data.copy_to_host().sum(), 256)
)";

constexpr char kCupyTrial[] = R"(
import cupy
from cupy_backends.cuda.libs import nvrtc
passed("import", cupy.__file__)
source = 'extern "C" __global__ void kernel(float* data) { data[threadIdx.x] += 1; }'
if not sm and not run:
    cannot("CuPy compiles for an AMD GPU only when it has one")
if sm:
    # CuPy's own choice of options asks the device, so this makes the same one.
    newest = max(nvrtc.getSupportedArchs())
    program = nvrtc.createProgram(source, "kernel.cu", [], [])
    try:
        nvrtc.compileProgram(program, [f"-arch=sm_{sm}" if sm <= newest else f"-arch=compute_{newest}"])
    except nvrtc.NVRTCError:
        sys.exit(nvrtc.getProgramLog(program))
passed("compile", "NVRTC %d.%d built a kernel" % nvrtc.getVersion())
if run:
    devices = map(cupy.cuda.Device, range(cupy.cuda.runtime.getDeviceCount()))
    devices = [d for d in devices if not sm or d.compute_capability == str(sm)]
    with devices[0] if devices else cannot(f"CuPy sees no {gpu}"):
        data = cupy.zeros(256, "float32")
        cupy.RawKernel(source, "kernel")((1,), (256,), (data,))
        ran(float(data.sum()), 256)
)";

}  // namespace

const char* TrialOf(const std::string& framework) {
  constexpr std::pair<const char*, const char*> kTrials[] = {
      {"triton", kTritonTrial},         {"jax", kJaxTrial},          {"torch", kTorchTrial},
      {"tensorflow", kTensorflowTrial}, {"numba-cuda", kNumbaTrial}, {"cupy", kCupyTrial}};
  for (const auto& [name, trial] : kTrials) {
    if (framework == name) return trial;
  }
  return nullptr;
}

}  // namespace isaprobe::internal
